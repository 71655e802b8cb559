"""Pause, resume, stop and rerun. Each first says what it touches."""

from collections.abc import Callable
from typing import NamedTuple

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from apps.backfills import services
from apps.backfills.progress import Progress, progress
from apps.backfills.views.progress.loading import load_backfill
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.projects.views.responses import close_modal, posted, refusals_in, render_modal, toast
from apps.runs.models import UNSTARTED, State
from apps.runs.views.operations.links import counted


def _instances(now: Progress, *states: str) -> str:
    return counted(sum(now.counts.get(state, 0) for state in states), "instance")


def _pausing(now: Progress) -> str:
    under_way = _instances(now, State.RUNNING, *UNSTARTED)
    return (
        f"Dates that have begun go on to their end ({under_way}). "
        f"The others ({counted(now.unmade, 'instance')}) wait until it is resumed."
    )


def _resuming(now: Progress) -> str:
    return f"Each group goes on with its next date: {counted(now.unmade, 'instance')} in all."


def _stopping(now: Progress) -> str:
    unstarted = now.total - now.ended - now.counts.get(State.RUNNING, 0)
    return (
        f"This ends {_instances(now, State.RUNNING)} running now, and "
        f"{counted(unstarted, 'instance')} will never start. What has succeeded stays. "
        "A stopped backfill cannot be resumed."
    )


def _rerunning(now: Progress) -> str:
    return (
        f"This runs {_instances(now, State.FAILED, State.STOPPED)} that failed or stopped again, "
        "with the same versions and values, and then whatever had to wait. To run a fixed script, "
        "open the failed cell and choose Rerun, or start a new backfill."
    )


class Control(NamedTuple):
    service: Callable[..., object]
    effect: Callable[[Progress], str]
    label: str
    outcome: str


CONTROLS = {
    "pause": Control(services.pause, _pausing, "Pause", "Paused. No other date begins."),
    "resume": Control(services.resume, _resuming, "Resume", "Resumed."),
    "stop": Control(services.stop, _stopping, "Stop", "Stopped. Nothing new starts."),
    "rerun": Control(services.rerun_failures, _rerunning, "Rerun failures", "Running again."),
}


@require_http_methods(["GET", "POST"])
def control_backfill(request: HttpRequest, project: str, pk: int, action: str) -> HttpResponse:
    backfill, control = load_backfill(request, project, pk, Role.OPERATOR), CONTROLS[action]
    form = Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            control.service(user=signed_in(request), backfill=backfill)
            return trigger_client_event(toast(close_modal(), control.outcome), "runs-changed")
    return render_modal(
        request,
        form,
        title=f"{control.label}: {backfill.name}",
        intro=control.effect(progress(backfill)),
        submit=control.label,
        danger=action == "stop",
    )
