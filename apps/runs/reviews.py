"""Acting on nudges: each run is looked at in a transaction of its own."""

import logging
import threading
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from apps import statements
from apps.runs import flow
from apps.runs.children import follow_child
from apps.runs.models import Hold, Instance, Nudge, State, Wait
from apps.runs.nudges import nudge, nudged
from apps.studio.models import Workflow
from apps.studio.specs import Kind
from apps.studio.submit import submitted
from apps.transactions import writes

logger = logging.getLogger(__name__)
_thread = threading.local()


@statements.built_once
def _nudged_after(nudge_id: int) -> QuerySet[Nudge, tuple[int, int]]:
    return (
        Nudge.objects.filter(pk__gt=nudge_id)
        .order_by("pk")
        .values_list("pk", "instance__run")[:500]
    )


@statements.built_once
def _nudges_of(run_id: int) -> QuerySet[Nudge, tuple[int, int]]:
    return Nudge.objects.filter(instance__run=run_id).values_list("pk", "instance")


@receiver(nudged)
def review_nudged(**_: Any) -> None:
    # Reviews leave nudges of their own; a loop takes them, where recursion would overflow.
    if getattr(_thread, "reviewing", False):
        return
    _thread.reviewing = True
    last = 0
    try:
        while nudges := dict(map(tuple, _nudged_after(last))):
            last = max(nudges)
            for run_id in dict.fromkeys(nudges.values()):
                try:
                    _review(run_id)
                except Exception:
                    logger.exception("Run %s could not be reviewed; the sweep tries again", run_id)
    finally:
        _thread.reviewing = False


@writes
def _review(run_id: int) -> None:
    run = flow.lock_run(run_id)
    nudges = dict(map(tuple, _nudges_of(run_id)))
    if not nudges:
        return
    statements.delete(Nudge, {"id": list(nudges)})
    nudged_now = {"id": set(nudges.values())}
    for pk, task_id in statements.values(Instance, ("id", "task"), nudged_now, order=("id",)):
        node = run.plan.nodes.get(task_id)
        if node and node.kind is Kind.SUBWORKFLOW:
            follow_child(run, *statements.select(Instance, {"id": pk}))
    held = nudged_now | {"state": (State.WAITING, State.BLOCKED), "pending": 0}
    ready = [
        instance
        for instance in statements.select(Instance, held, order=("id",))
        if instance.hold is not Hold.CHILD
    ]
    blocked = [instance for instance in ready if instance.state == State.BLOCKED]
    flow.admit(run, ready)
    if any(instance.state != State.BLOCKED for instance in blocked):
        flow.replan(run)
    else:
        flow.settle(run)


@statements.built_once
def _waiting_on(workflow_id: int) -> QuerySet[Wait, tuple[int]]:
    return Wait.objects.filter(slot__task__workflow=workflow_id).values_list("instance").distinct()


@receiver(submitted)
def reconsider_waits(workflow: Workflow, **_: Any) -> None:
    """A new schedule, or a removed task, may mean that an awaited slot will never come."""
    if waiters := [pk for [pk] in _waiting_on(workflow.pk)]:
        Wait.objects.filter(instance__in=waiters).delete()
        nudge(waiters)
