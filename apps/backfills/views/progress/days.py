"""What became of the slots of some tasks, plan day by plan day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache
from itertools import pairwise

from django.db.models import Case, Count, F, Q, QuerySet, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Concat, Left, Substr
from django.db.models.lookups import GreaterThanOrEqual
from django.utils.translation import gettext as _

from apps.backfills.views.progress.standing import TELLING, count_in_words, in_order, state_word
from apps.languages import listed
from apps.runs.models import Slot, State
from apps.studio.schedules.clock import DAY, INSTANT, day_start, local_day
from apps.studio.schedules.timeline import Timeline


@dataclass
class Day:
    plan_date: date
    states: Counter[str]
    due: int
    coming: int
    # Whether a schedule was in force, so that somebody may have counted on its slots.
    scheduled: bool

    @property
    def business_date(self) -> date:
        return self.plan_date - DAY

    @property
    def missing(self) -> int:
        return max(self.due - self.states.total(), 0)

    @cached_property
    def state(self) -> str:
        if telling := next((state for state in TELLING if self.states[state]), None):
            return telling.value
        if self.states:
            whole = self.states.total() >= self.due + self.coming
            return State.SUCCEEDED.value if whole else "partial"
        if self.due:
            return "missing" if self.scheduled else "unrun"
        return "coming" if self.coming else "none"

    @property
    def percent(self) -> int:
        return 100 * self.states[State.SUCCEEDED] // max(self.due + self.coming, 1)

    @property
    def words(self) -> str:
        counts = in_order(self.states)
        counts |= {"missing" if self.scheduled else "never run": self.missing}
        counts |= {"not due": self.coming}
        if sum(counts.values()) == 1:
            return state_word(max(counts, key=counts.__getitem__))
        return listed(count_in_words(n, state) for state, n in counts.items() if n) or _("no slot")


@dataclass
class SlotBook:
    task_ids: Collection[int]
    timeline: Timeline

    @property
    def zone(self) -> str:
        return self.timeline.eras[-1].timezone if self.timeline.eras else "UTC"

    @property
    def slots_a_day(self) -> int:
        """At most, under any schedule that it has had."""
        schedules = (era.schedule for era in self.timeline.eras if era.schedule)
        return len(self.task_ids) * max((len(s.pattern.minutes) for s in schedules), default=1)

    def slots(self, day: date) -> QuerySet[Slot]:
        start, end = (day_start(each, self.zone) for each in (day, day + DAY))
        hours = Q(period__endswith="Z", plan_time__gte=start, plan_time__lt=end)
        return self._stored(day, day).filter(Q(period=day.isoformat()) | hours)

    def days(self, first: date, last: date, now: datetime) -> Iterator[Day]:
        days = [first + offset * DAY for offset in range((last - first).days + 1)]
        starts = [day_start(day, self.zone) for day in [*days, last + DAY]]
        states, count = self._states(first, last, starts), len(self.task_ids)
        for day, (start, end) in zip(days, pairwise(starts), strict=True):
            after, through = start - INSTANT, end - INSTANT
            until = min(max(now, after), through)
            due, coming, scheduled = _slot_counts(self.timeline, after, until, through)
            yield Day(day, states[day], due * count, coming * count, scheduled)

    def _stored(self, first: date, last: date) -> QuerySet[Slot]:
        """Those that anything has run or marked, on these plan days and a little beyond."""
        # The key of an hourly slot is in UTC, so it may name a neighbouring day.
        keys = ((first - DAY).isoformat(), (last + 2 * DAY).isoformat())
        slots = Slot.objects.filter(task__in=self.task_ids, period__range=keys)
        return slots.filter(Q(instance__isnull=False) | Q(state=State.SUCCEEDED))

    def _states(self, first: date, last: date, starts: list[datetime]) -> dict[date, Counter[str]]:
        rows = self._stored(first, last).values_list(self._day_key(starts), "state")
        states: dict[date, Counter[str]] = defaultdict(Counter)
        for key, state, count in rows.annotate(Count("pk")):
            moment = datetime.fromisoformat(key)
            states[local_day(moment, self.zone) if moment.tzinfo else moment.date()][state] += count
        return states

    def _day_key(self, starts: list[datetime]) -> Combinable:
        """The period, cut back to a time at which days start. SQLite is slow to convert zones."""
        if self.slots_a_day == len(self.task_ids):
            return F("period")
        midnights = sorted({"00:00Z", *(f"{start:%H:%M}Z" for start in starts)}, reverse=True)
        time = Substr("period", 12)
        since = Case(*(When(GreaterThanOrEqual(time, at), Value(at)) for at in midnights))
        return Concat(Left("period", 11), since)


@lru_cache(maxsize=4096)
def _slot_counts(
    timeline: Timeline, after: datetime, until: datetime, through: datetime
) -> tuple[int, int, bool]:
    """How many are due by `until`, how many come later, and whether a schedule made any."""
    passed = Counter(tick.plan_time <= until for tick in timeline.runnable_ticks(after, through))
    return passed[True], passed[False], any(timeline.ticks(after, until))
