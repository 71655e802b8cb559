"""A workflow's slots by business date. Workflows with the same schedule share one calendar."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from apps.backfills.dates import consecutive
from apps.errors import Refused
from apps.studio.schedules.clock import DAY, INSTANT, START_OF_TIME, day_start, local_day
from apps.studio.schedules.timeline import UNSCHEDULED, Tick, Timeline, at_midnight
from apps.studio.schedules.windows import needed_slots, previous_slot
from apps.studio.specs import Edge


class Due(NamedTuple):
    """A calendar's slots through a plan time."""

    calendar: "Calendar"
    through: datetime


@dataclass(frozen=True)
class Calendar:
    timeline: Timeline

    @classmethod
    def of(cls, timeline: Timeline) -> "Calendar":
        if len(timeline.eras) != 1:
            return cls(timeline)
        # A backfill takes the only schedule as always having been in force.
        [era] = timeline.eras
        always = {"since": START_OF_TIME, "schedule": era.schedule or UNSCHEDULED}
        return cls(Timeline(eras=(era.model_copy(update=always),)))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.timeline)

    @cached_property
    def zones(self) -> set[str]:
        return {era.timezone for era in self.timeline.eras} or {"UTC"}

    def counterparts(self, ticks: Iterable[Tick]) -> frozenset[Tick]:
        """Its own slots for those of a calendar with the same days."""
        ticks = list(ticks)
        days = {tick.day - DAY for tick in ticks if tick.day}
        daily = (tick for _, tick in self.on(days) if tick.day)
        return frozenset([*daily, *(tick for tick in ticks if not tick.day)])

    def zone_at(self, plan_time: datetime) -> str:
        eras = self.timeline.eras
        era = eras[0] if len(eras) == 1 else self.timeline.era_for(plan_time)
        return era.timezone if era else "UTC"

    def date_of(self, tick: Tick) -> date:
        return (tick.day or local_day(tick.plan_time, self.zone_at(tick.plan_time))) - DAY

    def between(self, first: date, last: date) -> Iterator[tuple[date, Tick]]:
        """The slots of these business dates, both included, oldest first."""
        start = min(day_start(first + DAY, zone) for zone in self.zones)
        end = max(day_start(last + 2 * DAY, zone) for zone in self.zones)
        for tick in self.timeline.runnable_ticks(start - INSTANT, end):
            if first <= (day := self.date_of(tick)) <= last:
                yield day, tick

    def on(self, days: Collection[date]) -> Iterator[tuple[date, Tick]]:
        for row in consecutive(days):
            yield from self.between(row[0], row[-1])

    def window(self, task_id: int, edge: Edge, upstream: "Calendar", tick: Tick) -> list[Tick]:
        """The upstream slots that the edge stands for, those before the first Submit too."""
        if edge.previous and edge.task_id == task_id:
            before = previous_slot(self.timeline, tick.plan_time, before_first_submit=True)
            return [before] if before else []
        try:
            return needed_slots(
                downstream=self.timeline,
                upstream=upstream.timeline,
                plan_time=tick.plan_time,
                window=edge.window,
                previous=edge.previous,
                before_first_submit=True,
            )
        except Refused:
            # The attempt reads the same window, and fails with the reason.
            return []


@lru_cache(maxsize=2048)
def by_days(calendar: Calendar, now: datetime) -> Due:
    """If it is daily or slower, its days at midnight, which calendars at any time share."""
    [era, *later] = calendar.timeline.eras or [None]
    if later or not (era and era.schedule and era.schedule.rate == "daily"):
        return Due(calendar, now)
    last = calendar.timeline.previous_before(now + INSTANT)
    through = day_start(last.day, era.timezone) if last and last.day else START_OF_TIME
    midnights = era.model_copy(update={"schedule": at_midnight(era.schedule)})
    return Due(Calendar(Timeline(eras=(midnights,))), through)
