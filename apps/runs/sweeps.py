"""Making up for whatever died or got lost, and starting delayed work."""

import logging
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.executors.job import Outcome
from apps.runs import gates, leases, slots
from apps.runs.attempts import finish_attempt
from apps.runs.broker import wake
from apps.runs.models import Attempt, Instance, Process, State
from apps.runs.nudges import nudge
from apps.runs.reviews import review_nudged
from apps.transactions import writes

logger = logging.getLogger(__name__)

LOST = "Lost: the worker that was running this attempt died or stopped answering."


def start_delayed(now: datetime) -> None:
    if due := list(Instance.objects.filter(due_at__lte=now).values_list("pk", flat=True)[:500]):
        writes(nudge)(due)


def fail_as_lost(attempts: QuerySet[Attempt]) -> None:
    for attempt in attempts.select_related("instance").defer("script", "params"):
        try:
            finish_attempt(attempt, Outcome("failed", error=LOST))
        except Exception:
            # One broken run must not keep the sweep from the others.
            logger.exception("Attempt %s could not be failed as lost", attempt.pk)


def sweep() -> None:
    held = Attempt.objects.filter(worker__isnull=False)
    fail_as_lost(held.exclude(worker__in=leases.alive(leases.WORKER)))
    slots.declare_missed()
    review_nudged()
    waiting = Instance.objects.filter(state=State.QUEUED).values_list("held_by", "queue").distinct()
    for held_by, queue in waiting:
        if not held_by:
            wake(queue)
        elif gates.has_room(held_by):
            # The one that was let through was stopped or held elsewhere, or the cap was raised.
            writes(gates.let_next_try)(held_by)


@writes
def forget_the_dead() -> None:
    Process.objects.filter(lease_until__lt=Now() - timedelta(days=1)).delete()
