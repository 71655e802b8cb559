"""A dataset task's editor."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.errors import refuse_errors
from apps.projects.models import Role
from apps.studio.flow_checks import Sampling
from apps.studio.specs import Kind
from apps.studio.views.dataflows.editor import as_grid, choices_for, load_of_kind
from apps.studio.views.ide.loading import refusing
from apps.tables.datasets.reading import Reading


@require_GET
def editor(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_of_kind(request, project, pk, Kind.DATASET)
    return render(request, "datasets/editor.html", {"project": task.project, "task": task})


@require_GET
def outline(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return JsonResponse(choices_for(load_of_kind(request, project, pk, Kind.DATASET)))


@require_GET
@refusing
def sample(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    draft = Sampling(load_of_kind(request, project, pk, Kind.DATASET, Role.DEVELOPER))
    reading = draft.settings.dataset or Reading()
    refuse_errors(reading.problems(draft.setting))
    return as_grid(draft.rows(reading.script(draft.setting)))
