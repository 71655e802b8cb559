"""A workflow's slots by business date. Workflows with the same schedule share one calendar."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime

from apps.errors import Refused
from apps.studio.schedules.clock import DAY, INSTANT, START_OF_TIME, day_start, local_day
from apps.studio.schedules.timeline import UNSCHEDULED, Tick, Timeline
from apps.studio.schedules.windows import needed_slots, previous_slot
from apps.studio.specs import Edge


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

    def zone_at(self, plan_time: datetime) -> str:
        eras = self.timeline.eras
        era = eras[0] if len(eras) == 1 else self.timeline.era_for(plan_time)
        return era.timezone if era else "UTC"

    def date_of(self, tick: Tick) -> date:
        return (tick.day or local_day(tick.plan_time, self.zone_at(tick.plan_time))) - DAY

    def between(self, first: date, last: date) -> Iterator[tuple[date, Tick]]:
        """The slots of these business dates, both included, oldest first."""
        zones = {era.timezone for era in self.timeline.eras} or {"UTC"}
        start = min(day_start(first + DAY, zone) for zone in zones)
        end = max(day_start(last + 2 * DAY, zone) for zone in zones)
        for tick in self.timeline.runnable_ticks(start - INSTANT, end):
            if first <= (day := self.date_of(tick)) <= last:
                yield day, tick

    def on(self, days: Collection[date]) -> Iterator[tuple[date, Tick]]:
        chosen = set(days)
        firsts = sorted(day for day in chosen if day - DAY not in chosen)
        lasts = sorted(day for day in chosen if day + DAY not in chosen)
        for first, last in zip(firsts, lasts, strict=True):
            yield from self.between(first, last)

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
