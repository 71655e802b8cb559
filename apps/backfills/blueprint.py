"""All that a backfill fixes when it is created. Its slots are worked out from this, not stored."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from apps.backfills.calendars import Calendar, Due, by_days
from apps.backfills.request import Request
from apps.documents import Document
from apps.params.parameter import Parameter
from apps.runs.models import Snapshot
from apps.studio.plans import Node, Plan, load_plan, load_plans
from apps.studio.schedules.timeline import Tick, Timeline
from apps.studio.specs import Edge, Mode


class Part(Document):
    """One workflow: a selected one, or one upstream of it that only tells the order."""

    project_id: int
    version_id: UUID
    timeline: Timeline
    # The selected tasks, upstream first.
    task_ids: tuple[int, ...] = ()
    # The schedule's values, and over them those that were typed.
    given: tuple[Parameter, ...] = ()

    @property
    def plan(self) -> Plan:
        return load_plan(self.version_id)

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.timeline)


class Planned(NamedTuple):
    """A run to be: some tasks of one workflow, at one slot."""

    workflow_id: int
    business_date: date
    tick: Tick
    task_ids: tuple[int, ...]


class Blueprint(Document):
    request: Request
    # Slots after this were not yet due.
    now: datetime
    # Business dates, in the order in which they run.
    dates: tuple[date, ...]
    parts: dict[int, Part]
    # The mode of each task for which the request overrides its own, or an operator's pause.
    modes: dict[int, Mode] = {}
    # Tasks, selected or not, with a selected task somewhere upstream.
    followers: tuple[int, ...] = ()
    # Slots outside the dates, oldest first.
    added: tuple[Planned, ...] = ()
    # The runs' snapshot of global parameters and sub-workflow versions.
    snapshot: str = ""
    # Those of the start's logical table that are written; none for the whole table.
    fields: tuple[str, ...] = ()

    @cached_property
    def joint_id(self) -> int | None:
        """The task that has one instance for all the dates, in a run of its own."""
        start_id = self.request.selection.task_id
        return start_id if self.request.one_instance and start_id in self.selected else None

    @cached_property
    def is_joint_alone(self) -> bool:
        """Whether the groups have nothing to run."""
        return self.selected.keys() == {self.joint_id}

    @cached_property
    def groups(self) -> list[tuple[date, ...]]:
        count = min(1 if self.is_joint_alone else self.request.groups, len(self.dates))
        size, longer = divmod(len(self.dates), count or 1)
        starts = [number * size + min(number, longer) for number in range(count + 1)]
        return [self.dates[starts[number] : starts[number + 1]] for number in range(count)]

    @cached_property
    def places(self) -> dict[date, tuple[int, int]]:
        """For each date: its group's number, and how many dates come before it there."""
        return {
            day: (number, position)
            for number, days in enumerate(self.groups)
            for position, day in enumerate(days)
        }

    @cached_property
    def selected(self) -> dict[int, int]:
        """The workflow of each selected task."""
        return {task_id: pk for pk, part in self.parts.items() for task_id in part.task_ids}

    @cached_property
    def homes(self) -> dict[int, int]:
        """The workflow of each task, selected or not."""
        return {task_id: pk for pk, part in self.parts.items() for task_id in part.plan.order}

    @cached_property
    def nodes(self) -> dict[int, Node]:
        return {pk: node for part in self.parts.values() for pk, node in part.plan.nodes.items()}

    @cached_property
    def is_all_day(self) -> bool:
        """Whether the time window leaves nothing out."""
        return self.request.time_from == time.min and self.request.time_to >= time(23, 59)

    @cached_property
    def follower_ids(self) -> frozenset[int]:
        return frozenset(self.followers)

    @cached_property
    def calendars(self) -> dict[Calendar, list[int]]:
        """The selected workflows, by the calendar that they share."""
        shared: dict[Calendar, list[int]] = {}
        for workflow_id, part in self.parts.items():
            if part.task_ids:
                shared.setdefault(part.calendar, []).append(workflow_id)
        return shared

    @cached_property
    def added_slots(self) -> set[tuple[int, str]]:
        return {(task_id, run.tick.period) for run in self.added for task_id in run.task_ids}

    @cached_property
    def crosses_runs(self) -> bool:
        """Whether an instance can be waiting for one in another run."""
        return self.joint_id is not None or any(
            self.node(task_id).slot_edges for task_id in self.followers if task_id in self.homes
        )

    def part_of(self, task_id: int) -> Part:
        return self.parts[self.homes[task_id]]

    def node(self, task_id: int) -> Node:
        return self.nodes[task_id]

    def in_window(self, calendar: Calendar, tick: Tick) -> bool:
        request = self.request
        if self.is_all_day or (tick.day and not request.window_for_all):
            return True
        at = tick.plan_time.astimezone(ZoneInfo(calendar.zone_at(tick.plan_time))).time()
        return request.time_from <= at <= request.time_to

    def by_days(self, calendar: Calendar) -> Due:
        """The simplest calendar that has the same periods due and inside the time window."""
        if self.request.window_for_all and not self.is_all_day:
            return Due(calendar, self.now)
        return by_days(calendar, self.now)

    def simplest(self, own: Calendar, edge: Edge, upstream: Calendar) -> tuple[Due, Due]:
        """The simplest calendars between which the edge joins the same periods."""
        if own.zones == upstream.zones and edge.window.kind in ("default", "same_day"):
            # These windows go by days, whatever the time of a daily slot.
            return self.by_days(own), self.by_days(upstream)
        return Due(own, self.now), Due(upstream, self.now)

    def taken(self, due: Due, days: Collection[date]) -> Iterator[tuple[date, Tick]]:
        """The slots of these business dates that are due and in the time window, oldest first."""
        for day, tick in due.calendar.on(days):
            if tick.plan_time <= due.through and self.in_window(due.calendar, tick):
                yield day, tick

    def takes(self, calendar: Calendar, tick: Tick) -> bool:
        """Whether a slot of one of the dates runs."""
        return tick.plan_time <= self.now and self.in_window(calendar, tick)

    def runs_on(self, day: date) -> Iterator[Planned]:
        """The runs of one of the dates, before "only missing or failed" leaves anything out."""
        for calendar, workflow_ids in self.calendars.items():
            for _, tick in self.taken(Due(calendar, self.now), [day]):
                for workflow_id in workflow_ids:
                    yield Planned(workflow_id, day, tick, self.parts[workflow_id].task_ids)

    def slots_of(self, task_id: int) -> list[Planned]:
        """One task's slots on all the dates, oldest first, likewise."""
        workflow_id = self.selected[task_id]
        taken = self.taken(Due(self.parts[workflow_id].calendar, self.now), self.dates)
        return [Planned(workflow_id, day, tick, (task_id,)) for day, tick in taken]

    def fields_of(self, task_id: int) -> tuple[str, ...]:
        return self.fields if task_id == self.request.selection.task_id else ()

    def is_joint(self, task_id: int, day: date) -> bool:
        """An added slot of that task has an instance of its own."""
        return task_id == self.joint_id and day in self.places

    def includes(self, task_id: int, tick: Tick) -> bool:
        if task_id not in self.selected:
            return False
        calendar = self.parts[self.selected[task_id]].calendar
        if calendar.date_of(tick) in self.places:
            return self.takes(calendar, tick)
        return (task_id, tick.period) in self.added_slots

    def upstream_slots(self, task_id: int, tick: Tick) -> Iterator[tuple[int, list[Tick], bool]]:
        """For each edge: the upstream task, its slots, and whether the edge is cross-cycle."""
        part = self.part_of(task_id)
        node = part.plan.nodes[task_id]
        for parent in node.parents:
            yield parent, [tick], False
        for edge in node.slot_edges:
            if edge.task_id in self.homes:
                upstream = self.part_of(edge.task_id).calendar
                ticks = part.calendar.window(task_id, edge, upstream, tick)
                yield edge.task_id, ticks, edge.previous


@lru_cache(maxsize=32)
def load_blueprint(digest: str) -> Blueprint:
    blueprint = Blueprint.model_validate(Snapshot.objects.get(pk=digest).content)
    # In one query, since its readers go on to ask for each.
    load_plans(part.version_id for part in blueprint.parts.values())
    return blueprint
