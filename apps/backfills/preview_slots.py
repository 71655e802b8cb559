"""The slots that a backfill would run, and how they stand now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import islice
from typing import NamedTuple

from django.db.models import Count, QuerySet
from django.utils.translation import gettext_noop

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.calendars import Calendar
from apps.backfills.layout import Layout
from apps.backfills.wanted import still_wanted
from apps.runs.models import Slot
from apps.studio.schedules.timeline import Tick

NEVER_RAN = "never ran"
# As its badge spells it.
gettext_noop("Never ran")
PERIODS_A_QUERY = 10_000

# For each calendar, the slots that it runs on each date that has any, oldest first.
Taken = dict[Calendar, dict[date, list[Tick]]]


class SlotRow(NamedTuple):
    task_id: int
    business_date: date
    tick: Tick
    state: str
    instance_id: int | None


def taken_slots(blueprint: Blueprint) -> Taken:
    taken: Taken = {calendar: {} for calendar in blueprint.calendars}
    for calendar, days in taken.items():
        for day, tick in calendar.on(blueprint.dates):
            if blueprint.takes(calendar, tick):
                days.setdefault(day, []).append(tick)
    return taken


def slots_by_task(blueprint: Blueprint, taken: Taken) -> dict[int, frozenset[str]]:
    """Tasks with the same slots share one set."""
    added = defaultdict(list)
    for run in blueprint.added:
        for task_id in run.task_ids:
            added[task_id].append(run.tick.period)
    periods = {}
    for calendar, workflow_ids in blueprint.calendars.items():
        own = frozenset(tick.period for ticks in taken[calendar].values() for tick in ticks)
        shared: dict[tuple[str, ...], frozenset[str]] = {(): own}
        for task_id in (t for pk in workflow_ids for t in blueprint.parts[pk].task_ids):
            more = tuple(added.get(task_id, ()))
            if more not in shared:
                shared[more] = own.union(more)
            periods[task_id] = shared[more]
    return periods


def stored_slots(periods: Mapping[int, frozenset[str]]) -> Iterator[QuerySet[Slot]]:
    """Each task's slots, in one query for all the tasks that have the same periods."""
    alike = defaultdict(list)
    for task_id, own in periods.items():
        alike[own].append(task_id)
    for own, task_ids in alike.items():
        ordered = sorted(own)
        for start in range(0, len(ordered), PERIODS_A_QUERY):
            batch = ordered[start : start + PERIODS_A_QUERY]
            yield Slot.objects.filter(task__in=task_ids, period__in=batch)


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
