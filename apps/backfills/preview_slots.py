"""The slots that a backfill would run, and how they stand now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cache
from itertools import islice
from typing import NamedTuple

from django.db.models import Count, Max, Min, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import In
from django.utils.translation import gettext_noop

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.calendars import Calendar, Due
from apps.backfills.layout import Layout
from apps.backfills.wanted import still_wanted
from apps.runs.models import Slot
from apps.studio.schedules.timeline import Tick

NEVER_RAN = "never ran"
# As its badge spells it.
gettext_noop("Never ran")
PERIODS_A_QUERY = 10_000
FEW_PERIODS = 40


class SlotRow(NamedTuple):
    task_id: int
    business_date: date
    tick: Tick
    state: str
    instance_id: int | None


class Taken:
    """The slots that a calendar runs on each date that has any, oldest first."""

    def __init__(self, layout: Layout) -> None:
        self.blueprint, self._known = layout.blueprint, dict(layout.taken)

    def by_date(self, due: Due) -> dict[date, list[Tick]]:
        if due not in self._known:
            days = self._known[due] = {}
            for day, tick in self.blueprint.taken(due, self.blueprint.dates):
                days.setdefault(day, []).append(tick)
        return self._known[due]

    def exactly(self, calendar: Calendar) -> dict[date, list[Tick]]:
        return self.by_date(Due(calendar, self.blueprint.now))

    def roughly(self, calendar: Calendar) -> dict[date, list[Tick]]:
        """Daily slots may stand at midnight, so that calendars at any time share the work."""
        return self.by_date(self.blueprint.by_days(calendar))

    def first_on(self, calendar: Calendar, day: date) -> Tick:
        return next(self.blueprint.taken(Due(calendar, self.blueprint.now), [day]))[1]


def slots_by_task(blueprint: Blueprint, taken: Taken) -> dict[int, frozenset[str]]:
    """Tasks with the same slots share one set."""
    added = defaultdict(list)
    for run in blueprint.added:
        for task_id in run.task_ids:
            added[task_id].append(run.tick.period)

    @cache
    def periods_of(due: Due, more: tuple[str, ...]) -> frozenset[str]:
        if more:
            return periods_of(due, ()).union(more)
        return frozenset(tick.period for ticks in taken.by_date(due).values() for tick in ticks)

    periods = {}
    for calendar, workflow_ids in blueprint.calendars.items():
        due = blueprint.by_days(calendar)
        own = periods_of(due, ())
        for task_id in (t for pk in workflow_ids for t in blueprint.parts[pk].task_ids):
            periods[task_id] = periods_of(due, tuple(added[task_id])) if task_id in added else own
    return periods


def stored_slots(periods: Mapping[int, frozenset[str]]) -> Iterator[QuerySet[Slot]]:
    """Each task's slots, in one query for all the tasks that have the same periods."""
    alike = defaultdict(list)
    for task_id, own in periods.items():
        alike[own].append(task_id)
    for own, task_ids in alike.items():
        slots = Slot.objects.filter(task__in=task_ids)
        ordered = sorted(own if len(own) <= PERIODS_A_QUERY else _within_history(own, slots))
        for start in range(0, len(ordered), PERIODS_A_QUERY):
            batch = ordered[start : start + PERIODS_A_QUERY]
            if len(batch) <= FEW_PERIODS:
                yield slots.filter(period__in=batch)
            else:
                # The cast keeps SQLite from seeking every period of every task, stored or not.
                stored = slots.filter(period__range=(batch[0], batch[-1]))
                yield stored.filter(In(Cast("period", TextField()), batch))


def _within_history(periods: frozenset[str], slots: QuerySet[Slot]) -> list[str]:
    """Sending very many periods costs more than first learning which of them may be stored."""
    first, last = slots.aggregate(Min("period"), Max("period")).values()
    return [period for period in periods if first <= period <= last] if first else []


def count_states(periods: Mapping[int, frozenset[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for slots in stored_slots(periods):
        counts.update(dict(slots.values_list("state").annotate(Count("pk"))))
    counts[NEVER_RAN] = sum(map(len, periods.values())) - counts.total()
    return +counts


def slot_rows(layout: Layout, start: int, count: int) -> list[SlotRow]:
    """Some of the slots to run, date by date, and then the added ones."""
    days = list(layout.dates)[::-1]
    while days and start >= layout.counts[days[-1]]:
        start -= layout.counts[days.pop()]

    def runs() -> Iterator[Planned]:
        for day in reversed(days):
            if layout.counts[day]:
                yield from sorted(layout.runs_on(day), key=lambda run: run.tick)
        yield from still_wanted(layout.blueprint, layout.blueprint.added)

    every = ((task_id, run.business_date, run.tick) for run in runs() for task_id in run.task_ids)
    return with_states(list(islice(every, start, start + count)))


def with_states(slots: list[tuple[int, date, Tick]]) -> list[SlotRow]:
    stored = Slot.objects.filter(
        task__in={task_id for task_id, _, _ in slots},
        period__in={tick.period for _, _, tick in slots},
    )
    found = {row[:2]: row[2:] for row in stored.values_list("task", "period", "state", "instance")}
    return [
        SlotRow(task_id, day, tick, *found.get((task_id, tick.period), (NEVER_RAN, None)))
        for task_id, day, tick in slots
    ]
