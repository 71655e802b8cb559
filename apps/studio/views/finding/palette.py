"""What Ctrl-K shows."""

import json
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from apps.projects.access import load_project, signed_in
from apps.projects.models import Project, User
from apps.studio.views.finding.drafts import find_lines, find_tasks, find_workflows
from apps.studio.views.finding.index import contents_of
from apps.studio.views.finding.matching import Hit, fold, marked
from apps.studio.views.finding.pages import find_pages
from apps.studio.views.finding.runs import find_runs
from apps.studio.views.finding.tables import find_tables

LONGEST_QUERY = 200
MOST_WORDS = 20
# How many are shown of each sort, and of the one sort that a prefix asks for.
FEW, MANY = 6, 50
TASKS, TABLES, RUNS, CODE = PREFIXES = (">", "@", "#", "/")


@require_GET
def find(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    typed = request.GET.get("q", "")[:LONGEST_QUERY].replace("\0", "")
    text = fold(typed).strip()
    prefix = text[0] if text.startswith(PREFIXES) else ""
    phrase = text.removeprefix(prefix).strip()
    words = phrase.split()[:MOST_WORDS]
    limit = MANY if prefix else FEW
    groups = [
        {
            "title": title,
            "hits": [_shown(hit, [phrase] if hit.is_code else words) for hit in hits[:limit]],
            "has_more": len(hits) > limit,
            "narrowed": f"{sort}{typed.strip()}" if sort and not prefix else "",
        }
        if phrase or prefix
        else {"title": title, "hits": [_shown(hit, []) for hit in hits]}
        for sort, title, hits in _search(
            signed_in(request), found, prefix, phrase, words, limit + 1
        )
        if hits
    ]
    return render(request, "finding/_hits.html", {"groups": groups})


def _search(
    user: User, project: Project, prefix: str, phrase: str, words: list[str], limit: int
) -> list[tuple[str, str, list[Hit]]]:
    if not prefix and not phrase:
        return [("", _("Pages"), find_pages(user, project, words, limit))]
    contents = contents_of(project)
    sorts: list[tuple[str, str, Callable[[], list[Hit]]]] = [
        (TASKS, _("Tasks"), lambda: find_tasks(project, contents, words, limit)),
        (TASKS, _("Workflows"), lambda: find_workflows(project, contents, words, limit)),
        ("", _("Pages"), lambda: find_pages(user, project, words, limit)),
        (TABLES, _("Tables"), lambda: find_tables(project, words, limit)),
        (RUNS, _("Runs"), lambda: find_runs(project, contents, words, limit)),
        (CODE, _("Code"), lambda: find_lines(project, contents, phrase, limit) if phrase else []),
    ]
    groups = [(sort, title, look()) for sort, title, look in sorts if prefix in ("", sort)]
    # Enter takes the first hit, so a sort that holds exactly what was typed comes first.
    return sorted(groups, key=lambda group: not any(_is(hit, phrase) for hit in group[2][:1]))


def _is(hit: Hit, phrase: str) -> bool:
    title = fold(hit.title)
    return not hit.is_code and (title == phrase or title.startswith(f"#{phrase} "))


def _shown(hit: Hit, words: list[str]) -> dict[str, object]:
    return {"hit": hit, "pieces": marked(hit.title, words), "arguments": json.dumps(hit.arguments)}
