"""Moving a backfill on whenever one of its runs has moved.

The change leaves a cue in its own transaction, and the same thread feeds after the commit. The
scheduler takes the cues that are left: after a crash, for a later start, or when a batch was full.
"""

import logging
import threading
import time
from datetime import datetime, timedelta
from functools import partial

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps import statements
from apps.backfills import needs
from apps.backfills.feeding_groups import advance, open_steps
from apps.backfills.feeding_runs import Batch
from apps.backfills.models import Backfill, Cue, Step
from apps.runs.flow import RESTING_ORDER
from apps.runs.models import Instance, Nudge, Run, State
from apps.transactions import writes

logger = logging.getLogger(__name__)
_thread = threading.local()

FEED_SECONDS = 0.25
FAULT_PAUSE = timedelta(seconds=30)
# Between two batches, so that other writers get their turn.
BREATH_SECONDS = 0.01


def lock_backfill(backfill_id: int) -> Backfill:
    [backfill] = statements.select(Backfill, {"id": backfill_id}, lock="FOR NO KEY UPDATE")
    return backfill


def cue(backfill_id: int, run_id: int | None = None) -> None:
    statements.insert(Cue(backfill_id=backfill_id, run_id=run_id))
    transaction.on_commit(partial(_after_commit, backfill_id))


def _after_commit(backfill_id: int) -> None:
    try:
        feed(backfill_id)
    except Exception:
        logger.exception("Backfill %s could not be fed; the scheduler tries again", backfill_id)


def feed_due() -> None:
    """The scheduler's duty."""
    while True:
        now = timezone.now()
        due = Cue.objects.filter(due_at__lte=now)
        backfill_ids = set(due.values_list("backfill", flat=True))
        unfinished = [pk for pk in backfill_ids if _feed_or_set_aside(pk, now)]
        if not unfinished:
            return
        time.sleep(BREATH_SECONDS)


def _feed_or_set_aside(backfill_id: int, now: datetime) -> bool:
    try:
        return feed(backfill_id)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("Backfill %s is set aside for a while", backfill_id)
        cues = Cue.objects.filter(backfill=backfill_id, due_at__lte=now)
        writes(cues.update)(due_at=now + FAULT_PAUSE)
        return False


def feed(backfill_id: int) -> bool:
    """Act on its cues. Returns whether a full batch has left work for the scheduler."""
    # Feeding leaves cues of its own; a loop takes them, where recursion would overflow.
    feeding: set[int] = _thread.__dict__.setdefault("feeding", set())
    if backfill_id in feeding:
        return False
    feeding.add(backfill_id)
    try:
        while _due_cues(backfill_id, timezone.now()):
            if _feed_once(backfill_id):
                return True
        return False
    finally:
        feeding.remove(backfill_id)


def _due_cues(backfill_id: int, now: datetime) -> dict[int, int | None]:
    """The run of each, by the cue's id."""
    cues = statements.values(Cue, ("id", "run", "due_at"), {"backfill": backfill_id})
    return {pk: run_id for pk, run_id, due_at in cues if due_at <= now}


@writes
def _feed_once(backfill_id: int) -> bool:
    backfill, now = lock_backfill(backfill_id), timezone.now()
    cues = _due_cues(backfill_id, now)
    if not cues:
        return False
    statements.delete(Cue, {"id": list(cues)})
    moved = statements.values(Run, ("id", "state", "period"), {"id": set(cues.values())})
    for run_id, state, _ in moved:
        statements.update(Step, {"run": run_id}, succeeded=state == State.SUCCEEDED)
    if backfill.blueprint.crosses_runs:
        periods = {run_id: period for run_id, _, period in moved}
        needs.review(backfill, needs.touched_by(backfill, periods))
    batch = Batch(backfill)
    if not backfill.stopped and backfill.start_at <= now:
        _make_runs(backfill, batch)
    if batch.is_full:
        statements.insert(Cue(backfill_id=backfill_id))
    restate(backfill)
    return batch.is_full


def _make_runs(backfill: Backfill, batch: Batch) -> None:
    room = batch.room
    if not (backfill.added_made or backfill.paused):
        batch.make_joint()
        backfill.added_made = batch.make(backfill.blueprint.added, None)
        backfill.save(update_fields=["added_made"])
    advance(backfill, batch)
    if batch.room < room and backfill.blueprint.request.only_missing_or_failed:
        # An awaited slot may have been filled meanwhile, and so been skipped.
        needs.review(backfill, backfill.needs.all())


def has_more(backfill: Backfill) -> bool:
    """Whether it has runs left to make."""
    if backfill.stopped:
        return False
    made = sum(backfill.groups.values_list("made", flat=True))
    return made < backfill.date_count or not backfill.added_made


def restate(backfill: Backfill) -> None:
    """Call with the backfill locked."""
    state = _state_of(backfill)
    if state == backfill.state:
        return
    is_over = state not in (State.RUNNING, State.WAITING, State.PAUSED)
    backfill.state, backfill.finished_at = state, timezone.now() if is_over else None
    if is_over and not backfill.stopped and backfill.blueprint.request.only_missing_or_failed:
        backfill.instance_count = Instance.objects.filter(run__step__backfill=backfill).count()
    backfill.save(update_fields=["state", "finished_at", "instance_count"])


@statements.built_once
def _open_states(backfill_id: int) -> QuerySet[Step, tuple[str]]:
    return open_steps(backfill_id).values_list("run__state").distinct()


def _state_of(backfill: Backfill) -> State:
    if backfill.paused and has_more(backfill):
        return State.PAUSED
    states = {state for [state] in _open_states(backfill.pk)}
    if (
        State.RUNNING in states
        # Something is about to move, and will feed it again.
        or Nudge.objects.filter(instance__run__step__backfill=backfill).exists()
        or _due_cues(backfill.pk, timezone.now())
    ):
        return State.RUNNING
    if backfill.stopped:
        return State.STOPPED
    if has_more(backfill):
        return State.WAITING
    return next((state for state in RESTING_ORDER if state in states), State.SUCCEEDED)
