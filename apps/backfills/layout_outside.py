"""Slots of selected tasks outside the dates: those that would go stale, and those that feed it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache, cached_property
from graphlib import TopologicalSorter
from itertools import count
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.calendars import Calendar, Due
from apps.errors import Problem, Refused
from apps.studio.graphs import reachable
from apps.studio.schedules.clock import DAY
from apps.studio.schedules.offsets import read_offset
from apps.studio.schedules.timeline import Tick
from apps.studio.specs import Edge

MAX_ADDED_SLOTS = 200_000
STRIDE = timedelta(days=32)


class OutsideSlot(NamedTuple):
    task_id: int
    business_date: date
    tick: Tick
    # Whether the backfill runs it.
    added: bool


class Crossing(NamedTuple):
    """An edge between calendars. Many edges are alike, and are then worked out once."""

    downstream: Due
    edge: Edge
    upstream: Due

    def window(self, tick: Tick) -> list[Tick]:
        return self.downstream.calendar.window(-1, self.edge, self.upstream.calendar, tick)

    def holding(self, ticks: Sequence[Tick], wanted: Sequence[Tick]) -> Iterator[Tick]:
        """Those of `ticks` whose windows hold a wanted slot. Both are in order.

        Windows only move forward, so a stretch is dismissed by the windows at its ends.
        """
        if not ticks or not wanted:
            return
        first = self.window(ticks[0])
        if len(ticks) == 1:
            if any(_has(wanted, tick, tick) for tick in first):
                yield ticks[0]
            return
        last = self.window(ticks[-1])
        if not (first and last) or _has(wanted, first[0], last[-1]):
            middle = len(ticks) // 2
            yield from self.holding(ticks[:middle], wanted)
            yield from self.holding(ticks[middle:], wanted)


def _has(ticks: Sequence[Tick], first: Tick, last: Tick) -> bool:
    index = bisect_left(ticks, first)
    return index < len(ticks) and ticks[index] <= last


class Outside:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._taken = cache(self._taken_of)
        self._stale = cache(self._stale_over)
        self._feeding = cache(self._feeding_over)
        self._counterparts = cache(Calendar.counterparts)

    def stale(self) -> list[OutsideSlot]:
        request = self.blueprint.request
        unticked = set(request.stale_unticked)
        added: dict[int, frozenset[Tick]] = {}
        listed: list[OutsideSlot] = []
        for task_id in self._order:
            ticks = {tick for parent in self._parents(task_id) for tick in added[parent]}
            for upstream_id, crossing in self._crossings[task_id]:
                rerun = self._counterparts(crossing.upstream.calendar, added[upstream_id])
                ticks |= self._counterparts(self._calendar(task_id), self._stale(crossing, rerun))
            ticked = (t for t in ticks if (task_id, t.period) not in unticked)
            added[task_id] = frozenset(ticked if request.add_stale_slots else ())
            self._list(listed, task_id, ticks, added[task_id])
        return listed

    def feeding(self) -> list[OutsideSlot]:
        wanted: dict[int, set[Tick]] = {task_id: set() for task_id in self._order}
        listed: list[OutsideSlot] = []
        for task_id in reversed(self._order):
            ticks = frozenset(wanted.pop(task_id))
            for parent in self._parents(task_id):
                wanted[parent] |= ticks
            for upstream_id, crossing in self._crossings[task_id]:
                own = self._counterparts(crossing.downstream.calendar, ticks)
                feeding = self._feeding(crossing, own)
                wanted[upstream_id] |= self._counterparts(self._calendar(upstream_id), feeding)
            added = ticks if self.blueprint.request.add_upstream_slots else frozenset()
            self._list(listed, task_id, set(ticks), added)
        return listed

    def _list(
        self, listed: list[OutsideSlot], task_id: int, ticks: set[Tick], added: frozenset[Tick]
    ) -> None:
        if not ticks:
            return
        calendar = self._calendar(task_id)
        listed += (OutsideSlot(task_id, calendar.date_of(t), t, t in added) for t in sorted(ticks))
        if len(listed) > MAX_ADDED_SLOTS:
            message = _(
                "More than {most:,} slots outside the dates are tied to this backfill. "
                "Choose fewer tasks, or dates without gaps."
            ).format(most=MAX_ADDED_SLOTS)
            raise Refused(Problem(message, name="dates"))

    def _calendar(self, task_id: int) -> Calendar:
        return self.blueprint.part_of(task_id).calendar

    def _parents(self, task_id: int) -> list[int]:
        return [p for p in self.blueprint.node(task_id).parents if p in self.blueprint.selected]

    @cached_property
    def _crossings(self) -> dict[int, list[tuple[int, Crossing]]]:
        """Less the edges that feed back, along which every later date would be added."""
        blueprint, selected = self.blueprint, self.blueprint.selected
        edges = {
            task_id: [e for e in blueprint.node(task_id).slot_edges if e.task_id in selected]
            for task_id in selected
        }
        above = {t: [*self._parents(t), *(edge.task_id for edge in edges[t])] for t in selected}

        def feeds_back(task_id: int, edge: Edge) -> bool:
            upstream = edge.task_id
            return edge.previous and (
                upstream == task_id or task_id in reachable([upstream], above)
            )

        def crossing(task_id: int, edge: Edge) -> Crossing:
            own, other = self._calendar(task_id), self._calendar(edge.task_id)
            downstream, upstream = blueprint.simplest(own, edge, other)
            return Crossing(downstream, edge.model_copy(update={"task_id": 0}), upstream)

        return {
            t: [(e.task_id, crossing(t, e)) for e in edges[t] if not feeds_back(t, e)]
            for t in selected
        }

    @cached_property
    def _order(self) -> list[int]:
        above = {
            task_id: [*self._parents(task_id), *(upstream for upstream, _ in crossings)]
            for task_id, crossings in self._crossings.items()
        }
        # Where no edge joins two runs, nothing lies outside the dates.
        crosses = any(self._crossings.values())
        return list(TopologicalSorter(above).static_order()) if crosses else []

    def _taken_of(self, due: Due) -> list[Tick]:
        return [tick for _, tick in self.blueprint.taken(due, self.blueprint.dates)]

    def _others(self, due: Due, first: date, last: date) -> list[Tick]:
        """The slots that are due, on dates that were not chosen."""
        days = {first + DAY * offset for offset in range((last - first).days + 1)}
        ticks = (tick for _, tick in due.calendar.on(days - self.blueprint.places.keys()))
        return [tick for tick in ticks if tick.plan_time <= due.through]

    def _stale_over(self, crossing: Crossing, added: frozenset[Tick]) -> frozenset[Tick]:
        rerun = sorted([*self._taken(crossing.upstream), *added])
        if not rerun:
            return frozenset()
        first, last = (crossing.upstream.calendar.date_of(tick) for tick in (rerun[0], rerun[-1]))
        # No window reaches further ahead than its end's offset, or than the plan day in any zone.
        end = crossing.edge.window.end
        ahead = max(0, int(read_offset(end).rough_days * 1.1) if end else 0) + 3
        today = self.blueprint.now.date() + DAY
        stale: list[Tick] = []
        for stride in count():
            start = first - DAY * ahead + STRIDE * stride
            ticks = self._others(crossing.downstream, start, start + STRIDE - DAY)
            stale += crossing.holding(ticks, rerun)
            passed = start > last and ticks and crossing.window(ticks[-1])[:1] > rerun[-1:]
            if passed or start > today:
                break
        return frozenset(stale)

    def _feeding_over(self, crossing: Crossing, added: frozenset[Tick]) -> frozenset[Tick]:
        ticks = sorted([*self._taken(crossing.downstream), *added])
        ends = [slot for tick in ticks[:1] + ticks[-1:] for slot in crossing.window(tick)]
        if not ends:
            return frozenset()
        first, last = map(crossing.upstream.calendar.date_of, (min(ends), max(ends)))
        others = self._others(crossing.upstream, first, last)
        windows = (crossing.window(tick) for tick in crossing.holding(ticks, others))
        return frozenset(slot for window in windows for slot in window).intersection(others)


def as_runs(blueprint: Blueprint, slots: Sequence[OutsideSlot]) -> tuple[Planned, ...]:
    runs: dict[tuple[Tick, int, date], set[int]] = {}
    for slot in slots:
        if slot.added:
            key = (slot.tick, blueprint.selected[slot.task_id], slot.business_date)
            runs.setdefault(key, set()).add(slot.task_id)
    return tuple(
        Planned(workflow_id, day, tick, tuple(sorted(task_ids)))
        for (tick, workflow_id, day), task_ids in sorted(runs.items())
    )
