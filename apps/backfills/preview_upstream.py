"""Upstream slots that a backfill reads but does not run, where they are not in order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint
from apps.backfills.calendars import Calendar, Due
from apps.backfills.dates import consecutive
from apps.backfills.layout import Layout
from apps.backfills.needs import UNFINISHED
from apps.backfills.preview_slots import SlotRow, Taken, stored_slots
from apps.backfills.selection_reach import HIDDEN_NAME
from apps.projects.models import Project, User
from apps.runs.models import State
from apps.studio.models import Workflow
from apps.studio.schedules.timeline import Tick
from apps.studio.specs import Edge

MOST_LISTED = 100
# The kinds of window that follow each other without a gap.
GAPLESS = ("default", "same_day", "periods")


@dataclass
class OutsideUpstream:
    # Slots that failed or are unfinished, which hold their dependants: the count, and the first.
    unfinished_count: int = 0
    unfinished: list[SlotRow] = field(default_factory=list)
    # By task, the others that have no success, which only warn.
    never_ran: Counter[int] = field(default_factory=Counter)
    names: dict[int, str] = field(default_factory=dict)


def outside_upstream(user: User, layout: Layout, taken: Taken) -> OutsideUpstream:
    blueprint, found = layout.blueprint, OutsideUpstream()
    periods = _read_periods(layout, taken)
    found.never_ran.update({task_id: len(own) for task_id, own in periods.items()})
    for slots in stored_slots(periods):
        succeeded, unfinished = (
            Counter(dict(slots.filter(test).values_list("task").annotate(Count("pk"))))
            for test in (Q(state=State.SUCCEEDED), UNFINISHED)
        )
        found.never_ran.subtract(succeeded + unfinished)
        found.unfinished_count += unfinished.total()
        if unfinished and (room := MOST_LISTED - len(found.unfinished)):
            for slot in slots.filter(UNFINISHED).defer("outputs").order_by("period", "task")[:room]:
                tick = Tick(slot.plan_time, slot.period)
                day = blueprint.part_of(slot.task_id).calendar.date_of(tick)
                found.unfinished.append(
                    SlotRow(slot.task_id, day, tick, slot.state, slot.instance_id)
                )
    found.never_ran = +found.never_ran
    readable = set(Project.objects.open_to(user).values_list("pk", flat=True))
    others = Workflow.objects.filter(pk__in={blueprint.homes[t] for t in periods}, solo=False)
    homes = dict(others.exclude(pk=layout.selected.workflow.pk).values_list("pk", "name"))
    for task_id in periods:
        name, home = blueprint.node(task_id).name, homes.get(blueprint.homes[task_id])
        is_readable = blueprint.part_of(task_id).project_id in readable
        found.names[task_id] = (
            (f"{home}.{name}" if home else name) if is_readable else _(HIDDEN_NAME)
        )
    return found


class _Reading(NamedTuple):
    """One way of reading upstream slots. Many edges are alike, and are then worked out once."""

    reader: Due
    upstream: Calendar
    # None for a parent in the same run. Its task is 0 if that is the reader itself, else 1.
    edge: Edge | None
    is_selected: bool
    # The reader's added slots.
    added: tuple[Tick, ...]


def _read_periods(layout: Layout, taken: Taken) -> dict[int, frozenset[str]]:
    """By upstream task, the slots that are read and not run."""
    blueprint = layout.blueprint
    added, offered = defaultdict(list), defaultdict(set)
    for run in blueprint.added:
        for task_id in run.task_ids:
            added[task_id].append(run.tick)
    for slot in layout.upstream_offered:
        offered[slot.task_id].add(slot.tick.period)
    numbers: dict[_Reading, int] = {}
    by_upstream = defaultdict(set)
    for task_id in blueprint.selected:
        for upstream_id, reading in _readings(blueprint, task_id, tuple(added.get(task_id, ()))):
            by_upstream[upstream_id].add(numbers.setdefault(reading, len(numbers)))
    read = [frozenset(_periods_of(taken, reading)) for reading in numbers]

    @cache
    def union(ways: frozenset[int]) -> frozenset[str]:
        return frozenset().union(*(read[number] for number in ways))

    periods = {task_id: union(frozenset(ways)) for task_id, ways in by_upstream.items()}
    for task_id in periods.keys() & blueprint.selected.keys():
        run_too = {tick.period for tick in added.get(task_id, ())}
        periods[task_id] = periods[task_id].union(offered.get(task_id, ())) - run_too
    return {task_id: own for task_id, own in periods.items() if own}


def _readings(
    blueprint: Blueprint, task_id: int, added: tuple[Tick, ...]
) -> Iterator[tuple[int, _Reading]]:
    calendar, node = blueprint.part_of(task_id).calendar, blueprint.node(task_id)
    exact = Due(calendar, blueprint.now)
    for parent in node.parents:
        if added or parent not in blueprint.selected:
            yield parent, _Reading(exact, calendar, None, parent in blueprint.selected, added)
    for edge in node.slot_edges:
        if (other := edge.task_id) in blueprint.homes:
            reader, upstream = exact, blueprint.part_of(other).calendar
            if not (added or other in blueprint.selected):
                reader, (upstream, _through) = blueprint.simplest(calendar, edge, upstream)
            alike = edge.model_copy(update={"task_id": int(other != task_id)})
            yield other, _Reading(reader, upstream, alike, other in blueprint.selected, added)


def _periods_of(taken: Taken, reading: _Reading) -> Iterator[str]:
    blueprint, upstream = taken.blueprint, reading.upstream
    stretches = [*_telling(taken, reading), *([tick] for tick in reading.added)]
    for tick in {tick for ticks in stretches for tick in _windows(reading, ticks)}:
        is_chosen = reading.is_selected and upstream.date_of(tick) in blueprint.places
        if not (is_chosen and blueprint.takes(upstream, tick)):
            yield tick.period


def _telling(taken: Taken, reading: _Reading) -> list[list[Tick]]:
    """The reader's slots, some in a row, whose windows may hold something that is not run."""
    is_all_day, calendar, edge = taken.blueprint.is_all_day, reading.reader.calendar, reading.edge
    if edge is None and not reading.is_selected:
        return list(taken.roughly(calendar).values())
    if edge and not (is_all_day and (reading.is_selected or edge.window.kind in GAPLESS)):
        return list(taken.by_date(reading.reader).values())
    if not reading.is_selected:
        days = taken.by_date(reading.reader)
        return [[tick for day in row for tick in days[day]] for row in consecutive(days)]
    # The layout has found the rest, but for the edges that look back past the first date.
    if edge and edge.previous:
        return [[taken.first_on(calendar, row[0])] for row in consecutive(taken.roughly(calendar))]
    return []


def _windows(reading: _Reading, ticks: Sequence[Tick]) -> list[Tick]:
    """All that some slots in a row wait for. Windows only move forward, so the ends tell most."""
    calendar, upstream, edge = reading.reader.calendar, reading.upstream, reading.edge
    if edge is None:
        return list(ticks)
    first = calendar.window(0, edge, upstream, ticks[0])
    last = calendar.window(0, edge, upstream, ticks[-1]) if len(ticks) > 1 else first
    if first == last or len(ticks) == 2:
        return [*first, *last]
    if first and last and edge.window.kind in GAPLESS:
        between = upstream.between(upstream.date_of(first[0]), upstream.date_of(last[-1]))
        return [tick for _, tick in between if first[0] <= tick <= last[-1]]
    middle = len(ticks) // 2
    return [*_windows(reading, ticks[:middle]), *_windows(reading, ticks[middle:])]
