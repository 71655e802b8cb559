"""Acting on nudges: each run is looked at in a transaction of its own."""

import logging
import threading
from typing import Any

from django.dispatch import receiver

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


@receiver(nudged)
def review_nudged(**_: Any) -> None:
    # Reviews leave nudges of their own; a loop takes them, where recursion would overflow.
    if getattr(_thread, "reviewing", False):
        return
    _thread.reviewing = True
    broken: set[int] = set()
    try:
        runs = Nudge.objects.order_by("pk").values_list("instance__run", flat=True)
        while run_ids := dict.fromkeys(runs.exclude(instance__run__in=broken)[:500]):
            for run_id in run_ids:
                try:
                    _review(run_id)
                except Exception:
                    logger.exception("Run %s could not be reviewed; the sweep tries again", run_id)
                    broken.add(run_id)
    finally:
        _thread.reviewing = False


@writes
def _review(run_id: int) -> None:
    run = flow.lock_run(run_id)
    nudges = dict(Nudge.objects.filter(instance__run=run).values_list("pk", "instance"))
    if not nudges:
        return
    Nudge.objects.filter(pk__in=nudges).delete()
    nudged_now = Instance.objects.filter(pk__in=set(nudges.values())).order_by("pk")
    for instance in nudged_now.filter(child_run__isnull=False):
        node = run.plan.nodes.get(instance.task_id)
        if node and node.kind is Kind.SUBWORKFLOW:
            follow_child(run, instance)
    held = nudged_now.filter(state__in=(State.WAITING, State.BLOCKED), pending=0)
    ready = list(held.exclude(held_by=Hold.CHILD))
    blocked = [instance for instance in ready if instance.state == State.BLOCKED]
    flow.admit(run, ready)
    if any(instance.state != State.BLOCKED for instance in blocked):
        flow.replan(run)
    else:
        flow.settle(run)


@receiver(submitted)
def reconsider_waits(workflow: Workflow, **_: Any) -> None:
    """A new schedule, or a removed task, may mean that an awaited slot will never come."""
    waits = Wait.objects.filter(slot__task__workflow=workflow)
    waiters = set(waits.values_list("instance", flat=True).distinct())
    Wait.objects.filter(instance__in=waiters).delete()
    nudge(waiters)
