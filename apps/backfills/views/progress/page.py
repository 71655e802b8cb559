"""A backfill's page, and the list behind a cell that holds several instances."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import F
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.backfills import feeding, services
from apps.backfills.models import JOINT, Backfill
from apps.backfills.progress import progress, unsuccessful
from apps.backfills.views.progress import standing
from apps.backfills.views.progress.calendar import date_in
from apps.backfills.views.progress.heat_map import HeatMap
from apps.backfills.views.progress.loading import load_backfill, revision_of, visible_tasks
from apps.projects.access import signed_in
from apps.runs.models import ENDED, Instance, State
from apps.runs.views.history.live import is_unchanged, paced, unchanged
from apps.runs.views.operations.links import first_line
from apps.runs.views.operations.pages import render_live
from apps.runs.views.operations.reasons import reasons_for

FAILURES = 3
LISTED = 100


def _failures(backfill: Backfill, readable: dict[int, str]) -> list[dict[str, Any]]:
    failed = unsuccessful(backfill, State.FAILED).filter(project__in=readable)
    rows = failed.order_by("run__step__business_date", "pk").values(
        "pk",
        "name",
        "project",
        day=F("run__step__business_date"),
        period=F("run__step__period"),
        error=Left("attempt__error", 400),
    )
    return [
        {
            **row,
            "project": readable[row["project"]],
            "error": first_line(row["error"]),
            "is_joint": row["period"] == JOINT,
        }
        for row in rows[:FAILURES]
    ]


@require_GET
@paced
def backfill(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    found = load_backfill(request, project, pk)
    if is_unchanged(request, revision := revision_of(found)):
        return unchanged()
    reasons = reasons_for(request)
    groups, counted, readable = list(found.groups.all()), progress(found), reasons.links.readable
    tab = request.GET.get("tab") if request.GET.get("tab") in ("added", "graph") else "dates"
    heat_map = HeatMap(request, found, groups, readable, added=tab == "added")
    has_more = feeding.has_more(found)
    context = {
        "project": found.project,
        "backfill": found,
        "asked": found.blueprint.request,
        "given": [f"{name}={value}" for name, value in found.blueprint.request.values.items()],
        "progress": counted,
        "counts": standing.in_order(counted.counts),
        "why": standing.why(found, counted, groups, reasons),
        "groups": standing.group_standings(found, groups, counted, heat_map.page_with),
        "failures": _failures(found, readable) if counted.failed else [],
        "may_control": not found.stopped and services.may_control(signed_in(request), found),
        "may_pause": has_more and not found.paused,
        "may_stop": has_more or found.state not in ENDED,
        "added_count": len(found.blueprint.added_slots),
        "tab": tab,
        "map": heat_map,
        "every": 5 if found.state == State.SUCCEEDED else 1,
    }
    return render_live(request, "backfill", context, "backfills/progress", revision)


@require_GET
def backfill_task(request: HttpRequest, project: str, pk: int, task_id: int) -> HttpResponse:
    """A task's instances, on one `date` or on all, the most telling first."""
    found, readable = load_backfill(request, project, pk), reasons_for(request).links.readable
    if (name := visible_tasks(found, readable).get(task_id)) is None:
        raise Http404
    steps = found.steps.filter(workflow=found.blueprint.selected[task_id])
    if "date" in request.GET:
        day = date_in(request.GET["date"])
        is_joint = found.blueprint.is_joint(task_id, day)
        name = f"{name} · {day}"
        steps = steps.filter(period=JOINT) if is_joint else steps.filter(business_date=day)
    instances = Instance.objects.filter(run__in=steps.values("run"), task=task_id)
    ordered = instances.order_by(standing.MOST_TELLING_FIRST, "run__plan_time")
    paginator = Paginator(ordered.select_related("run", "project"), LISTED)
    page = paginator.get_page(request.GET.get("page"))
    context = {"project": found.project, "heading": name, "page": page}
    template = "_cell" if "HX-Request" in request.headers else "cell"
    return render(request, f"backfills/progress/{template}.html", context)
