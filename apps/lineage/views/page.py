"""The lineage page, and its search."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRefresh

from apps.lineage.graph import MOST_DRAWN, Excerpt, Lineage
from apps.lineage.loading import Piece, TableKey, Vertex, load_pieces
from apps.lineage.models import LONGEST_NAME
from apps.lineage.names import spell
from apps.lineage.selectors import matching_tables, search_words
from apps.lineage.tracing import catch_up
from apps.lineage.views.drawing import cards_of, drawing_of
from apps.projects.access import load_project, signed_in
from apps.projects.models import Project
from apps.sources.models import DataSource
from apps.studio.models import Task
from apps.studio.tables import Part

DEPTHS = (1, 2, 3, 5, 10)
DEFAULT_DEPTH = 2
MOST_LISTED = 50
LARGEST_ID = 2**63 - 1


class Asked(forms.Form):
    """What cannot be read counts as not given."""

    task = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
    source = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
    table = forms.CharField(max_length=LONGEST_NAME)
    depth = forms.IntegerField(min_value=1, max_value=max(DEPTHS))
    q = forms.CharField()


def _asked(request: HttpRequest) -> dict[str, Any]:
    form = Asked(request.GET)
    form.full_clean()
    return {"depth": DEFAULT_DEPTH, "q": ""} | form.cleaned_data


@require_GET
def lineage_page(request: HttpRequest, project: str) -> HttpResponse:
    found, asked = load_project(request.user, project), _asked(request)
    readable = _readable(request)
    lineage = Lineage(load_pieces(readable))
    focus = _focus(asked, found, readable, lineage)
    if focus is None:
        excerpt = lineage.of_project(found.pk)
    else:
        excerpt = lineage.around(focus, asked["depth"]) if focus in lineage else Excerpt([])
    sides = _sides(lineage, focus) if focus else {}
    listed = [vertex for side in sides.values() for vertex in side[:MOST_LISTED]]
    named = {*excerpt.vertices, *listed, *([focus] if focus else [])}
    cards = cards_of(named, found, asked["depth"])
    context = {
        "project": found,
        "focus": focus and cards[focus],
        "sides": [
            (heading, [cards[vertex] for vertex in side[:MOST_LISTED]], len(side))
            for heading, side in sides.items()
        ],
        "drawing": drawing_of(lineage, excerpt.vertices, cards, focus),
        "is_cut": excerpt.is_cut,
        "is_whole": lineage.is_whole,
        "most_drawn": MOST_DRAWN,
        "depths": DEPTHS,
    }
    context |= _matches(found, lineage.pieces[found.pk], asked)
    return render(request, "lineage/page.html", context)


@require_GET
def lineage_rest(request: HttpRequest, project: str) -> HttpResponse:
    """A page that was drawn before all SQL was read waits here, and is then loaded again."""
    load_project(request.user, project)
    catch_up(_readable(request))
    return HttpResponseClientRefresh()


@require_GET
def lineage_search(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    matches = _matches(found, load_pieces([found.pk])[found.pk], _asked(request))
    return render(request, "lineage/_matches.html", matches)


def _readable(request: HttpRequest) -> list[int]:
    return list(Project.objects.open_to(signed_in(request)).values_list("pk", flat=True))


def _focus(
    asked: dict[str, Any], project: Project, readable: list[int], lineage: Lineage
) -> Vertex | None:
    if "task" in asked:
        return get_object_or_404(Task.objects.only("pk"), pk=asked["task"], project__in=readable).pk
    if "source" not in asked or "table" not in asked:
        return None
    if (table := TableKey(asked["source"], asked["table"])) in lineage:
        return table
    # The catalog names a table with its schema.
    source = get_object_or_404(DataSource.objects.usable_in(project.pk), pk=table.source_id)
    name = tuple(Part(text, quoted=True) for text in table.name.split("."))
    return TableKey(source.pk, spell(name, source, {}) or table.name)


def _sides(lineage: Lineage, focus: Vertex) -> dict[str, list[Vertex]]:
    above, below = lineage.upstream(focus), lineage.downstream(focus)
    if isinstance(focus, TableKey):
        return {_("Written by"): above, _("Read by"): below}
    return {_("Reads"): above, _("Writes"): below}


def _matches(project: Project, piece: Piece, asked: dict[str, Any]) -> dict[str, Any]:
    text = asked["q"]
    tables = matching_tables(piece, text, MOST_LISTED + 1)
    tasks = project.tasks.order_by("name")
    for word in search_words(text):
        tasks = tasks.filter(name__icontains=word)
    named = tasks.values_list("pk", flat=True)
    task_ids = [pk for pk in named if pk in piece.upstream or pk in piece.downstream]
    groups: dict[str, Sequence[Vertex]] = {
        _("Tables"): sorted(tables[:MOST_LISTED], key=lambda table: table.name),
        _("Tasks"): task_ids[:MOST_LISTED],
    }
    cards = cards_of([*chain(*groups.values())], project, asked["depth"])
    return {
        "q": text,
        "depth": asked["depth"],
        "matches": {
            name: [cards[each] for each in group] for name, group in groups.items() if group
        },
        "has_more": max(len(tables), len(task_ids)) > MOST_LISTED,
    }
