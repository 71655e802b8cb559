"""A run's graph: its shape, which changes only with its version, and its polled states."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from django.views.decorators.http import require_GET

from apps.projects.access import signed_in
from apps.projects.templatetags.ui import STATE_ICONS, duration
from apps.runs.models import State
from apps.runs.views.charts.polling import POLL_EVERY
from apps.runs.views.history.live import paced
from apps.runs.views.history.loading import load_run
from apps.studio.views.canvas.drawing import Drawing
from apps.studio.world import Outline


@require_GET
def run_graph(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk)
    return render(request, "canvas/run_graph.html", {"project": run.project, "run": run})


@require_GET
def run_shape(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk)
    drawing = Drawing(Outline(run.workflow, run.plan.settings, run.plan.nodes), signed_in(request))
    if run.waits_for_slots:
        drawing.add_slot_edges()
    return JsonResponse(drawing.as_json() | {"version": run.version_id})


@require_GET
@paced
def run_states(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run, now = load_run(request, project, pk), timezone.now()
    fields = "name", "task", "state", "dry_run", "marked", "cause", "started_at", "finished_at"
    rows = {row.id: row for row in run.instances.values_list("id", *fields, named=True)}
    tasks = {}
    for row in rows.values():
        detail = ""
        if row.state == State.BLOCKED and row.cause in rows and row.cause != row.id:
            detail = pgettext("blocked", "by {name}").format(name=rows[row.cause].name)
        elif row.marked or row.dry_run:
            detail = pgettext("succeeded", "marked") if row.marked else _("dry")
        elif row.started_at and (row.finished_at or row.state == State.RUNNING):
            detail = duration((row.finished_at or now) - row.started_at)
        tasks[row.task] = {"instance": row.id, "state": row.state, "detail": detail}
    return JsonResponse(
        {
            "state": run.state,
            "version": run.version_id,
            "poll": POLL_EVERY.get(run.state),
            "icons": STATE_ICONS,
            "tasks": tasks,
        }
    )
