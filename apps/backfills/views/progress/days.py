"""What became of the slots of some tasks, plan day by plan day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Case, CharField, Count, Q, QuerySet, When
from django.db.models.functions import Cast, TruncDate
from django.utils.translation import gettext as _

from apps.backfills.views.progress.standing import TELLING, count_in_words, in_order, state_word
from apps.languages import listed
from apps.runs.models import Slot, State
from apps.studio.schedules.clock import DAY, INSTANT, day_start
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

    def slots(self, first: date, last: date) -> QuerySet[Any]:
        """Those of these plan days that anything has run or marked, each with its `day`."""
        local_day = Cast(TruncDate("plan_time", tzinfo=ZoneInfo(self.zone)), CharField())
        # The key of an hourly slot is in UTC, so it may name a neighbouring day.
        keys = ((first - DAY).isoformat(), (last + 2 * DAY).isoformat())
        return (
            Slot.objects.filter(task__in=self.task_ids, period__range=keys)
            .filter(Q(instance__isnull=False) | Q(state=State.SUCCEEDED))
            .annotate(day=Case(When(period__endswith="Z", then=local_day), default="period"))
            .filter(day__range=(first.isoformat(), last.isoformat()))
        )

    def days(self, first: date, last: date, now: datetime) -> Iterator[Day]:
        states: dict[str, Counter[str]] = defaultdict(Counter)
        for key, state, count in (
            self.slots(first, last).values_list("day", "state").annotate(Count("pk"))
        ):
            states[key][state] = count
        for offset in range((last - first).days + 1):
            day = first + offset * DAY
            after, through = (day_start(d, self.zone) - INSTANT for d in (day, day + DAY))
            passed = Counter(
                tick.plan_time <= now for tick in self.timeline.runnable_ticks(after, through)
            )
            yield Day(
                day,
                states[day.isoformat()],
                due=passed[True] * len(self.task_ids),
                coming=passed[False] * len(self.task_ids),
                scheduled=any(self.timeline.ticks(after, min(through, now))),
            )
