"""How many slots each date has, and which are not yet due."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import Count
from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint
from apps.backfills.calendars import Calendar, Due
from apps.backfills.wanted import PRESENT
from apps.errors import Problem, Refused
from apps.runs.models import Slot
from apps.studio.schedules.clock import DAY, local_day
from apps.studio.schedules.timeline import Tick

MAX_PLAN_TIMES = 600_000  # Over a year of minutely slots.


class NotDue(NamedTuple):
    """The slots of one business date whose plan time has not come."""

    business_date: date
    first_plan_time: datetime
    slot_count: int


@dataclass
class Tally:
    """Counts slots calendar by calendar, so that the number of tasks hardly matters."""

    blueprint: Blueprint
    counts: Counter[date] = field(default_factory=Counter)
    late: dict[date, NotDue] = field(default_factory=dict)
    due: set[date] = field(default_factory=set)
    # The slots that were counted, so that a preview need not work them out again.
    taken: dict[Due, dict[date, list[Tick]]] = field(default_factory=dict)
    room: int = MAX_PLAN_TIMES
    has_slots: bool = False

    def __post_init__(self) -> None:
        blueprint = self.blueprint
        alike: dict[Due, list[int]] = {}
        for calendar, workflow_ids in blueprint.calendars.items():
            task_ids = [t for pk in workflow_ids for t in blueprint.parts[pk].task_ids]
            alike.setdefault(blueprint.by_days(calendar), []).extend(task_ids)
            self._leave_out_late(calendar, len(task_ids))
        for due, task_ids in alike.items():
            self._count(due, task_ids)

    def _ticks(self, calendar: Calendar, dates: Sequence[date]) -> Iterator[tuple[date, Tick]]:
        for number, (day, tick) in enumerate(calendar.on(dates)):
            self.has_slots = True
            if number == MAX_PLAN_TIMES:
                message = _(
                    "A workflow has more than {most:,} plan times on these dates. Choose "
                    "fewer dates."
                ).format(most=MAX_PLAN_TIMES)
                raise Refused(Problem(message, name="dates"))
            if self.blueprint.in_window(calendar, tick):
                yield day, tick

    def _count(self, due: Due, task_ids: list[int]) -> None:
        present = self._present(task_ids) if self.blueprint.request.only_missing_or_failed else {}
        days: dict[date, list[Tick]] = {}
        for day, tick in self._ticks(due.calendar, self.blueprint.dates):
            if tick.plan_time <= due.through:
                days.setdefault(day, []).append(tick)
        self.due.update(days)
        for day, ticks in days.items():
            self.counts[day] += sum(len(task_ids) - present.get(tick.period, 0) for tick in ticks)
            self.room -= len(ticks)
        if self.room >= 0:
            self.taken[due] = days

    def _present(self, task_ids: list[int]) -> dict[str, int]:
        dates = self.blueprint.dates
        periods = (str(dates[0] - DAY), str(dates[-1] + 4 * DAY))
        slots = Slot.objects.filter(task__in=task_ids, period__range=periods, state__in=PRESENT)
        return dict(slots.values_list("period").annotate(Count("pk")))

    def _leave_out_late(self, calendar: Calendar, count: int) -> None:
        dates, now = self.blueprint.dates, self.blueprint.now
        for day, tick in self._ticks(calendar, dates[bisect_left(dates, now.date() - 3 * DAY) :]):
            if tick.plan_time > now:
                _day, first, before = self.late.get(day) or (day, tick.plan_time, 0)
                self.late[day] = NotDue(day, min(first, tick.plan_time), before + count)

    def not_due(self) -> list[NotDue]:
        return sorted(self.late.values())

    def due_dates(self) -> list[date]:
        """Less those that are wholly to come. Refuses if nothing is left to run."""
        blueprint, now = self.blueprint, self.blueprint.now
        today = max(local_day(now, calendar.zone_at(now)) for calendar in blueprint.calendars)
        dates = [
            day
            for day in blueprint.dates
            if day in self.due or (day < today and day not in self.late)
        ]
        if self.due:
            return dates
        if not dates or self.late:
            message = _(
                "These dates are in the future: no slot of theirs is due yet. A business "
                "date runs on the day after it, so choose {day} or earlier, once its plan"
                " time has passed."
            ).format(day=today - DAY)
            raise Refused(Problem(message, name="dates"))
        if self.has_slots:
            message = _(
                "No slot of these tasks is in the time window {start:%H:%M} to {end:%H:%M}. "
                "Widen it."
            ).format(start=blueprint.request.time_from, end=blueprint.request.time_to)
            raise Refused(Problem(message, name="time_from"))
        message = _(
            "These tasks have no slot on these dates: their schedules do not fire on the "
            "day after any of them. Choose other dates."
        )
        raise Refused(Problem(message, name="dates"))
