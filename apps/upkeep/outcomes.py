"""How many attempts have ended in each way, without reading the whole history each time."""

from collections import Counter
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from apps.runs.models import Attempt, State
from apps.transactions import writes
from apps.upkeep.models import ONLY, Tally

FOLD_SECONDS = 10
FOLD_ATTEMPTS = 20_000
# On PostgreSQL a lower id can be committed later, but not this much later.
SETTLED = timedelta(minutes=5)
_GROUP = ("instance__run__origin", "state")


def totals() -> Counter[tuple[str, str]]:
    """By trigger and state."""
    tally = _tally()
    # The upper bound is there to make SQLite use the index.
    later = Q(pk__gt=tally.through, pk__lt=2**62)
    rest = Attempt.objects.filter(later | Q(pk__in=tally.open_ids))
    return _stored(tally) + _ended(rest)


def fold_outcomes() -> None:
    tally = _tally()
    following = Attempt.objects.filter(pk__gt=tally.through).order_by("pk")
    settled, through = timezone.now() - SETTLED, tally.through
    for pk, started_at in following.values_list("pk", "started_at")[:FOLD_ATTEMPTS]:
        if started_at > settled:
            break
        through = pk
    stretch = Q(pk__gt=tally.through, pk__lte=through)
    attempts = Attempt.objects.filter(stretch | Q(pk__in=tally.open_ids))
    # These first, so that one which ends meanwhile is left for next time.
    running = attempts.filter(state=State.RUNNING).order_by("pk")
    open_ids = list(running.values_list("pk", flat=True))
    if (through, open_ids) != (tally.through, tally.open_ids):
        counts = _stored(tally) + _ended(attempts.exclude(pk__in=open_ids))
        rows = [[*key, count] for key, count in counts.items()]
        # Of two schedulers the later write wins, and either is right.
        writes(Tally(pk=ONLY, through=through, open_ids=open_ids, counts=rows).save)()


def _tally() -> Tally:
    return Tally.objects.filter(pk=ONLY).first() or Tally()


def _stored(tally: Tally) -> Counter[tuple[str, str]]:
    return Counter({(trigger, state): count for trigger, state, count in tally.counts})


def _ended(attempts: QuerySet[Attempt]) -> Counter[tuple[str, str]]:
    groups = attempts.exclude(state=State.RUNNING).values_list(*_GROUP).annotate(Count("pk"))
    return Counter({(trigger, state): count for trigger, state, count in groups})
