"""How far a backfill has come, and how long it still needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from apps.backfills.models import Backfill, Step
from apps.runs.models import ENDED, STUCK, Attempt, Instance, State

# The pace is that of its own attempts among this many of the site's latest.
RECENT_ATTEMPTS = 3_000
# A longer time with nothing running is a pause or a hold, and says nothing of the pace.
LONGEST_LULL = timedelta(seconds=2)


@dataclass(frozen=True)
class Progress:
    # Instances, made or not.
    total: int
    # Those that are made, by state.
    counts: dict[str, int]
    # None unless it is running and has shown a pace.
    time_left: timedelta | None = None

    @property
    def succeeded(self) -> int:
        return self.counts.get(State.SUCCEEDED, 0)

    @property
    def failed(self) -> int:
        return self.counts.get(State.FAILED, 0)

    @property
    def ended(self) -> int:
        return sum(self.counts.get(state, 0) for state in ENDED)

    @property
    def unmade(self) -> int:
        return self.total - sum(self.counts.values())

    @property
    def percent(self) -> int:
        return 100 * self.succeeded // self.total if self.total else 100


def instances_of(backfill: Backfill) -> QuerySet[Instance]:
    return Instance.objects.filter(run__in=backfill.steps.values("run"))


def unsuccessful(backfill: Backfill) -> QuerySet[Instance]:
    """Found by state, so that the successes of a large backfill are never read."""
    own = Step.objects.filter(run=OuterRef("run"), backfill=backfill)
    states = [state for state in State if state != State.SUCCEEDED]
    return Instance.objects.filter(Exists(own), state__in=states)


def held_dates(backfill: Backfill) -> list[date]:
    """The business dates whose failures keep their groups from going on."""
    groups = () if backfill.stopped else backfill.groups.all()
    return sorted(group.held_at for group in groups if group.held_at)


def successes(backfills: Sequence[Backfill]) -> dict[int, int]:
    """How many instances of each have succeeded, in one query."""
    steps = Step.objects.filter(backfill__in=backfills, run__instances__state=State.SUCCEEDED)
    counts = dict(steps.values_list("backfill").annotate(Count("pk")))
    return {backfill.pk: counts.get(backfill.pk, 0) for backfill in backfills}


def progress(backfill: Backfill) -> Progress:
    made = instances_of(backfill).count()
    counts = dict(unsuccessful(backfill).values_list("state").annotate(Count("pk")))
    if (succeeded := made - sum(counts.values())) > 0:
        counts[State.SUCCEEDED.value] = succeeded
    # With "only missing or failed", slots that succeed meanwhile are never made.
    is_whole = backfill.state in ENDED and not backfill.stopped
    total = max(sum(counts.values()), 0 if is_whole else backfill.instance_count)
    left = total - sum(counts.get(state, 0) for state in (State.SUCCEEDED, *STUCK))
    pace = _pace(backfill) if backfill.state == State.RUNNING and left else None
    return Progress(total, counts, pace * left if pace else None)


def _pace(backfill: Backfill) -> timedelta | None:
    newest = Attempt.objects.aggregate(pk=Max("pk"))["pk"] or 0
    own = Step.objects.filter(run=OuterRef("instance__run"), backfill=backfill)
    recent = Attempt.objects.filter(Exists(own), pk__gt=newest - RECENT_ATTEMPTS)
    spans = recent.values_list("started_at", "finished_at")
    return time_each((start, end) for start, end in spans if end)


def time_each(spans: Iterable[tuple[datetime, datetime]]) -> timedelta | None:
    """The time from one attempt's end to the next, on average, however many ran side by side."""
    ordered = sorted(spans)
    if not ordered:
        return None
    busy, reached = timedelta(), ordered[0][0]
    for start, end in ordered:
        if end > reached:
            busy += end - max(reached, start - LONGEST_LULL)
            reached = end
    return busy / len(ordered)
