"""Finding tasks, workflows and lines of code."""

from collections.abc import Iterator, Sequence
from itertools import islice

from django.urls import reverse

from apps.projects.models import Project
from apps.studio.specs import Kind
from apps.studio.views.finding.index import Contents, Draft, Home
from apps.studio.views.finding.matching import Hit, best, fold
from apps.studio.views.ide.kinds import LOOKS

LINES_A_TASK = 3
# How much of a line is shown, and how much of that comes before the match.
SHOWN, LEAD = 160, 30


def find_tasks(project: Project, contents: Contents, words: Sequence[str], limit: int) -> list[Hit]:
    studio = reverse("studio", args=[project.name])
    return [
        Hit(
            LOOKS[Kind(draft.kind)].icon,
            draft.name,
            f"{studio}?task={pk}",
            _where(home),
            event="open-task",
            arguments={"id": pk},
        )
        for pk, draft, home in best(words, contents.tasks, limit)
    ]


def _where(home: Home, *inner: str) -> str:
    return " / ".join(
        filter(None, [*home.folder.split("/"), "" if home.solo else home.name, *inner])
    )


def find_workflows(
    project: Project, contents: Contents, words: Sequence[str], limit: int
) -> list[Hit]:
    named = ((h.folded_name, h.folded_path, h) for h in contents.homes if not h.solo)
    studio = reverse("studio", args=[project.name])
    return [
        Hit(
            "workflow",
            home.name,
            f"{studio}?workflow={home.pk}",
            home.folder.replace("/", " / "),
            event="open-workflow",
            arguments={"id": home.pk},
        )
        for home in best(words, named, limit)
    ]


def find_lines(project: Project, contents: Contents, phrase: str, limit: int) -> list[Hit]:
    found = list(islice(_matching_lines(contents, phrase.encode()), limit))
    tasks = project.tasks.filter(pk__in={pk for pk, *_ in found})
    scripts = {pk: script.split("\n") for pk, script in tasks.values_list("pk", "script")}
    studio = reverse("studio", args=[project.name])
    return [
        Hit(
            "text-search",
            _around(scripts[pk][line - 1], phrase),
            f"{studio}?task={pk}&line={line}",
            f"{_where(home, draft.name)}:{line}",
            is_code=True,
            event="open-task",
            arguments={"id": pk, "line": line},
        )
        for pk, draft, home, line in found
        # Somebody may have shortened the script just now.
        if line <= len(scripts.get(pk, ()))
    ]


def _matching_lines(contents: Contents, phrase: bytes) -> Iterator[tuple[int, Draft, Home, int]]:
    for _name, _path, (pk, draft, home) in contents.tasks:
        if phrase not in draft.folded_script:
            continue
        script, start = draft.folded_script, 0
        for _ in range(LINES_A_TASK):
            if (at := script.find(phrase, start)) < 0:
                break
            yield pk, draft, home, script.count(b"\n", 0, at) + 1
            start = script.find(b"\n", at) + 1 or len(script)


def _around(line: str, phrase: str) -> str:
    line = line.strip()
    start = fold(line).find(phrase) - LEAD
    return f"…{line[start : start + SHOWN]}" if start > LEAD else line[:SHOWN]
