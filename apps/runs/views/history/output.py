"""The IDE's lower pane."""

import time
from datetime import timedelta
from typing import Any

from django.db.models import BigIntegerField, Case, F, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from apps import statements
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.runs.models import ENDED, Run, State, Trigger
from apps.runs.repair import Action, act
from apps.runs.views.history.live import is_unchanged, revised, revision_of, unchanged
from apps.runs.views.history.loading import load_run, number_in
from apps.runs.views.history.record import Record

LISTED_TASKS = 200
YOUNG = timedelta(seconds=1)
HOLD_SECONDS = 0.25
LOOK_SECONDS = 0.005
_INTEREST = (State.FAILED, State.RUNNING, State.STOPPED, State.SUCCEEDED)


def _most_interesting(run: Run, wanted: int | None) -> list[dict[str, Any]]:
    """The one asked for, what failed, what is running, and then the last to succeed."""
    ranks = (When(state=state, then=rank) for rank, state in enumerate(_INTEREST))
    latest_first = When(state=State.SUCCEEDED, attempt__isnull=False, then=-F("attempt"))
    ranked = run.instances.order_by(
        Case(When(pk=wanted or 0, then=-1), *ranks, default=len(_INTEREST)),
        Case(When(tries=0, then=1), default=0),
        Case(latest_first, default="pk", output_field=BigIntegerField()),
    )
    return [*map(dict, ranked.values("pk", "name", "state", "dry_run")[:LISTED_TASKS])]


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
        return unchanged()
    ranked = _most_interesting(run, number_in(request, "instance"))
    instances = run.instances.select_related("attempt", "child_run", "acted_by")
    instance = instances.get(pk=ranked[0]["pk"]) if ranked else None
    record = Record(instance.attempt, instance.task_id) if instance and instance.attempt else None
    context = {
        "project": run.project,
        "run": run,
        "revision": revision,
        "ended": run.state in ENDED,
        "listed": sorted(ranked, key=lambda other: other["pk"]),
        "unlisted": len(ranked) == LISTED_TASKS and run.instances.count() - LISTED_TASKS,
        "instance": instance,
        "record": record,
        "first_tab": _first_tab(record),
    }
    return revised(request, render(request, "history/output.html", context), revision)


@require_POST
def stop_run(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk, Role.OPERATOR)
    act(user=signed_in(request), run=run, action=Action.STOP)
    return trigger_client_event(HttpResponse(status=204), "runs-changed")
