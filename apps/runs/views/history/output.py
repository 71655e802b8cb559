"""The IDE's lower pane."""

import time
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from apps import statements
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.runs.models import ENDED, Instance, Run, State, Trigger
from apps.runs.repair import Action, act
from apps.runs.views.history.live import is_unchanged, revision_of
from apps.runs.views.history.loading import load_run, number_in
from apps.runs.views.history.record import Record

LISTED_TASKS = 200
YOUNG = timedelta(seconds=1)
HOLD_SECONDS = 0.25
LOOK_SECONDS = 0.005
_URGENCY: dict[str, int] = {State.FAILED: 0, State.RUNNING: 1, State.STOPPED: 2, State.SUCCEEDED: 3}


def _by_interest(instance: Instance) -> tuple[int, bool, int]:
    """What failed, else what is running, else the last to succeed."""
    latest_first = instance.state == State.SUCCEEDED
    place = -(instance.attempt_id or 0) if latest_first else instance.pk
    return _URGENCY.get(instance.state, len(_URGENCY)), not instance.tries, place


def _first_tab(record: Record | None) -> str:
    if record and record.attempt.state == State.SUCCEEDED and record.result_ids:
        return "results"
    return "log"


def _await_quick_end(run: Run) -> None:
    """Most queries end within moments, and then the first answer holds their rows."""
    if run.trigger != Trigger.TEMPORARY or timezone.now() - run.created_at > YOUNG:
        return
    deadline = time.monotonic() + HOLD_SECONDS
    while run.state not in ENDED and time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS)
        [[run.state]] = statements.values(Run, ("state",), {"id": run.pk})
    if run.state in ENDED and not run.finished_at:
        run.refresh_from_db(fields=["finished_at"])


@require_GET
def run_output(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk)
    _await_quick_end(run)
    revision = revision_of(run)
    if is_unchanged(request, revision):
        return HttpResponse(status=204)
    wanted = number_in(request, "instance")
    outlines = run.instances.only("run", "name", "state", "dry_run", "tries", "attempt")
    ranked = sorted(outlines, key=lambda other: (other.pk != wanted, _by_interest(other)))
    instances = run.instances.select_related("attempt", "child_run", "acted_by")
    instance = instances.get(pk=ranked[0].pk) if ranked else None
    record = Record(instance.attempt, instance.task_id) if instance and instance.attempt else None
    context = {
        "project": run.project,
        "run": run,
        "revision": revision,
        "ended": run.state in ENDED,
        "listed": sorted(ranked[:LISTED_TASKS], key=lambda other: other.pk),
        "unlisted": len(ranked[LISTED_TASKS:]),
        "instance": instance,
        "record": record,
        "first_tab": _first_tab(record),
    }
    return render(request, "history/output.html", context)


@require_POST
def stop_run(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk, Role.OPERATOR)
    act(user=signed_in(request), run=run, action=Action.STOP)
    return trigger_client_event(HttpResponse(status=204), "runs-changed")
