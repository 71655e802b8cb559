"""A logical table's editor: its frame, what it chooses from, its checks and its sample rows."""

from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, Field

from apps.params.context import business_date
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.studio.following import Defined, load_shelves
from apps.studio.models import Task
from apps.studio.plans import load_plan
from apps.studio.table_checks import check_table, sample_rows
from apps.studio.table_history import SubmittedTable
from apps.studio.views.ide.loading import body_of, listed, refusing
from apps.studio.views.settings.upstreams import dependencies
from apps.studio.views.tables.loading import load_table_task

SAMPLE_ROWS = 100


class Sample(BaseModel):
    day: date = Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))


@require_GET
def table_editor(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_table_task(request, project, pk)
    day = business_date(timezone.now(), task.workflow.settings.timezone)
    return render(
        request, "tables/editor.html", {"project": task.project, "task": task, "day": day}
    )


@require_GET
def surroundings(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """The project's shared objects and other logical tables, and how this one stands among them."""
    task = load_table_task(request, project, pk)
    defined, shelves = Defined(task.project_id), load_shelves(task.project_id)
    settings = task.settings
    tables = [
        {"name": table.name, "columns": [(c.name, c.type, c.description) for c in table.columns]}
        for other, each in defined.settings.items()
        if (table := each.table) and other != task and each.source_id == settings.source_id
    ]
    context = {"project": task.project, "task": task, **_standing(request, task, defined)}
    return JsonResponse(
        {
            "tables": tables,
            "atomicMetrics": [each.model_dump() for each in shelves.atomic_metrics],
            "businessFilters": [each.model_dump() for each in shelves.business_filters],
            "standing": render_to_string("tables/_standing.html", context, request),
        }
    )


def _standing(request: HttpRequest, task: Task, defined: Defined) -> dict[str, Any]:
    settings, home = task.settings, task.submitted_in
    waited_for = {edge.task_id for edge in settings.after}
    makers = (defined.maker(task, settings.source_id, n) for n in settings.library.logical_tables)
    plan = load_plan(home.version_id) if home and home.version_id else None
    node = plan.nodes.get(task.pk) if plan else None
    return {
        "dependencies": dependencies(signed_in(request), task, settings.after),
        "unscheduled": [maker for maker in makers if maker and maker.pk not in waited_for],
        "stale": len(SubmittedTable(plan, task.pk).stale())
        if plan and node and node.settings.table
        else 0,
    }


@require_POST
@refusing
def check(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_table_task(request, project, pk, Role.DEVELOPER)
    return JsonResponse({"problems": listed(check_table(task, development=True))})


@require_POST
@refusing
def sample(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_table_task(request, project, pk, Role.DEVELOPER)
    result = sample_rows(task, body_of(request, Sample).day, SAMPLE_ROWS)
    return JsonResponse({"columns": result.columns, "types": result.types, "rows": result.rows})
