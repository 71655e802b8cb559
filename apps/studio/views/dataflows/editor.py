"""The dataflow editor, and what it asks about the saved draft."""

from contextlib import suppress
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.errors import Refused
from apps.executors.job import ResultSet
from apps.projects.models import Role
from apps.studio.flow_checks import FlowDraft
from apps.studio.following import load_shelves
from apps.studio.models import Task
from apps.studio.specs import Kind
from apps.studio.views.ide.loading import listed, load_task, refusing


def load_of_kind(
    request: HttpRequest, project: str, pk: int, kind: Kind, role: Role = Role.VIEWER
) -> Task:
    task = load_task(request, project, pk, role)
    if task.kind != kind:
        raise Http404
    return task


def as_grid(result: ResultSet) -> HttpResponse:
    return JsonResponse({"columns": result.columns, "types": result.types, "rows": result.rows})


def choices_for(task: Task) -> dict[str, Any]:
    """What both editors list."""
    datasets = load_shelves(task.project_id).datasets
    return {
        "datasets": [
            each.model_dump(include={"name", "source", "description"}) for each in datasets
        ],
        "variables": [variable.model_dump() for variable in task.settings.outputs],
    }


def _draft(request: HttpRequest, project: str, pk: int, role: Role) -> FlowDraft:
    return FlowDraft(load_of_kind(request, project, pk, Kind.DATAFLOW, role))


@require_GET
def editor(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_of_kind(request, project, pk, Kind.DATAFLOW)
    return render(request, "dataflows/editor.html", {"project": task.project, "task": task})


@require_GET
def outline(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """Each step's columns and problems, and the SQL of one. The source is not asked."""
    draft, sql = _draft(request, project, pk, Role.VIEWER), ""
    steps = [
        {"name": name, "columns": [*draft.graph.columns(name).items()], "problems": listed(faults)}
        for name, faults in draft.graph.faults.items()
    ]
    with suppress(Refused):
        sql = draft.sql(request.GET.get("step", ""))
    return JsonResponse({"steps": steps, "sql": sql, **choices_for(draft.task)})


@require_GET
@refusing
def check(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    complaints = _draft(request, project, pk, Role.DEVELOPER).complaints()
    return JsonResponse({"problems": [*zip(complaints, listed(complaints.values()), strict=True)]})


@require_GET
@refusing
def columns(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    draft = _draft(request, project, pk, Role.DEVELOPER)
    return as_grid(draft.offered_columns(request.GET.get("step", "")))


@require_GET
@refusing
def sample(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return as_grid(_draft(request, project, pk, Role.DEVELOPER).sample(request.GET.get("step", "")))
