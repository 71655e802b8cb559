"""How far a backfill has come, and how long it still needs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from apps.backfills.models import Backfill, Cue, Step
from apps.runs.models import ENDED, STUCK, UNSUCCESSFUL, Attempt, Instance, State

# The pace is that of its own latest attempts, among this many of the site's latest.
OWN_ATTEMPTS, SITE_ATTEMPTS = 600, 3_000
# A longer time with nothing running is a pause or a hold, and says nothing of the pace.
LONGEST_LULL = timedelta(seconds=2)


@dataclass(frozen=True)
class Progress:
    # Instances, made or not.
    total: int
    # Those that are made, by state.
    counts: dict[str, int]
    # Those that have not succeeded, by their group's number (None for added slots) and state.
    groups: dict[int | None, Counter[str]]
    # None unless it is running and has shown a pace.
    time_left: timedelta | None = None

    def count_of(self, *states: str) -> int:
        return sum(self.counts.get(state, 0) for state in states)

    @property
    def succeeded(self) -> int:
        return self.counts.get(State.SUCCEEDED, 0)

    @property
    def failed(self) -> int:
        return self.counts.get(State.FAILED, 0)

    @property
    def ended(self) -> int:
        return self.count_of(*ENDED)

    @property
    def unmade(self) -> int:
        return self.total - sum(self.counts.values())

    @property
    def percent(self) -> int:
        return 100 * self.succeeded // self.total if self.total else 100


def _open_runs(backfill_ids: Sequence[int]) -> QuerySet[Any, Any]:
    """Those that may not have succeeded. A step lags behind its run while that has a cue."""
    steps = Step.objects.filter(backfill__in=backfill_ids, succeeded=False).values("run")
    return steps.union(Cue.objects.filter(backfill__in=backfill_ids).values("run"), all=True)


def unsuccessful(backfill: Backfill, *states: State) -> QuerySet[Instance]:
    """Found so that neither its own successes nor the failures of other runs are read."""
    runs = _open_runs([backfill.pk])
    return Instance.objects.filter(run__in=runs, state__in=states or UNSUCCESSFUL)


def held_dates(backfill: Backfill) -> list[date]:
    """The business dates whose failures keep their groups from going on."""
    groups = () if backfill.stopped else backfill.groups.all()
    return sorted(group.held_at for group in groups if group.held_at)


def progress_of_each(backfills: Sequence[Backfill]) -> dict[int, Progress]:
    """Without the time left, in a fixed number of queries."""
    ids = [backfill.pk for backfill in backfills]
    made = dict(Backfill.objects.filter(pk__in=ids).values_list("pk", "made_count"))
    steps = Step.objects.filter(pk__in=_open_runs(ids), run__instances__state__in=UNSUCCESSFUL)
    rows = steps.values_list("backfill", "backfill__made_count", "group", "run__instances__state")
    groups: dict[int, dict[int | None, Counter[str]]] = {pk: defaultdict(Counter) for pk in ids}
    for pk, made_by_now, group, state, count in rows.annotate(Count("pk")):
        # Read with the states, or instances made in between would be taken off the successes.
        made[pk] = made_by_now
        groups[pk][group][state] = count
    return {each.pk: _counted(each, made[each.pk], groups[each.pk]) for each in backfills}


def _counted(backfill: Backfill, made: int, groups: dict[int | None, Counter[str]]) -> Progress:
    counts = sum(groups.values(), Counter[str]())
    counts[State.SUCCEEDED.value] = max(made - counts.total(), 0)
    # With "only missing or failed", slots that succeed meanwhile are never made.
    is_whole = backfill.state in ENDED and not backfill.stopped
    total = max(counts.total(), 0 if is_whole else backfill.instance_count)
    return Progress(total, dict(+counts), groups)


def progress(backfill: Backfill) -> Progress:
    now = progress_of_each([backfill])[backfill.pk]
    left = now.total - now.count_of(State.SUCCEEDED, *STUCK)
    pace = _pace(backfill) if backfill.state == State.RUNNING and left else None
    return replace(now, time_left=pace * left) if pace else now


def _pace(backfill: Backfill) -> timedelta | None:
    newest = Attempt.objects.aggregate(pk=Max("pk"))["pk"] or 0
    own = Step.objects.filter(run=OuterRef("instance__run"), backfill=backfill)
    recent = Attempt.objects.filter(Exists(own), pk__gt=newest - SITE_ATTEMPTS)
    spans = recent.order_by("-pk").values_list("started_at", "finished_at")[:OWN_ATTEMPTS]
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
