"""What a request comes to: its dates, groups and slots. Nothing here writes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache, cached_property
from typing import NamedTuple

from django.db.models import Count
from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.calendars import Calendar, Due
from apps.backfills.dates import business_dates
from apps.backfills.layout_outside import Outside, OutsideSlot, as_runs
from apps.backfills.layout_parts import modes_of, parts_of, with_values
from apps.backfills.layout_tables import (
    field_choices,
    joint_slots,
    overwritten_history,
    refuse_without_table,
)
from apps.backfills.request import Request
from apps.backfills.selection import Selected, select_tasks
from apps.backfills.wanted import PRESENT, still_wanted
from apps.errors import Problem, Refused
from apps.languages import listed
from apps.projects.models import User
from apps.runs.models import Slot
from apps.runs.snapshots import child_versions
from apps.studio.graphs import reachable
from apps.studio.plans import load_plan
from apps.studio.schedules.clock import DAY, local_day
from apps.studio.schedules.timeline import Tick
from apps.studio.specs import Mode, TaskSettings
from apps.tables.logical.staleness import Choices

MAX_INSTANCES = 10_000_000
MAX_INSTANCES_A_DATE = 100_000
MAX_PLAN_TIMES = 600_000  # Over a year of minutely slots.


class NotDue(NamedTuple):
    """The slots of one business date whose plan time has not come."""

    business_date: date
    first_plan_time: datetime
    slot_count: int


@dataclass(frozen=True)
class Layout:
    selected: Selected
    # What a backfill made from this keeps: `dates`, `groups`, `parts`, `runs_on(date)`, `added`.
    blueprint: Blueprint
    # Selected tasks that stay out until `repeat_all` confirms them.
    not_repeatable_ids: list[int]
    # With the added slots, and less what "only missing or failed" leaves alone.
    slot_count: int
    # The same by date, without the added slots.
    counts: dict[date, int]
    not_due: list[NotDue]
    # Downstream slots outside the dates, ticked or not.
    stale: list[OutsideSlot]
    # Slots of selected upstream tasks outside the dates, which `add_upstream_slots` adds.
    upstream_offered: list[OutsideSlot]
    # The slots that one instance stands for.
    joint: list[Planned]
    # Of the fields, if it starts from a logical table.
    choices: Choices | None

    @property
    def instance_count(self) -> int:
        return self.slot_count - max(len(self.joint) - 1, 0)

    @cached_property
    def overwritten(self) -> dict[int, list[date]]:
        """By task, the past partitions that `overwrite_history` must confirm."""
        executing = [t for t in self.blueprint.selected if self.mode_of(t) is not Mode.DRY_RUN]
        return overwritten_history(self.blueprint, executing)

    @property
    def dates(self) -> tuple[date, ...]:
        return self.blueprint.dates

    @property
    def groups(self) -> list[tuple[date, ...]]:
        return self.blueprint.groups

    def runs_on(self, day: date) -> list[Planned]:
        """What would run for one of the dates, as the slots stand now."""
        return still_wanted(self.blueprint, self.blueprint.runs_on(day))

    def mode_of(self, task_id: int) -> Mode:
        task = self.selected.tasks[task_id]
        own = Mode.PAUSED if task.paused else task.node.settings.mode
        return self.blueprint.modes.get(task_id, own)


def lay_out(user: User, request: Request, now: datetime) -> Layout:
    _refuse_bad_window(request)
    asked = business_dates(request.dates)
    selected = select_tasks(user, request.selection)
    refuse_without_table(request, selected)
    modes = modes_of(request, selected)
    spared = [] if request.repeat_all else _not_repeatable(selected, modes)
    task_ids = selected.tasks.keys() - spared
    if not task_ids:
        names = listed(selected.tasks[task_id].name for task_id in spared[:5])
        message = _("{names} is not repeatable. Confirm that it may run again.").format(names=names)
        raise Refused(Problem(message, name="repeat_all"))
    followers = reachable(task_ids, selected.graph.children)
    followers |= {t for t in task_ids if any(e.task_id == t for e in selected.tasks[t].upstream)}
    parts = with_values(parts_of(selected, task_ids, followers), request.values, user, now)
    draft = Blueprint(request=request, now=now, dates=tuple(asked), parts=parts)
    tally = _Tally(draft)
    dates = tally.due_dates()
    _refuse_disorder(request, selected, task_ids, len(dates))

    fixed = {
        "request": request,
        "now": now,
        "dates": dates[::-1] if request.order == "desc" else dates,
        "parts": parts,
        "modes": {task_id: mode for task_id, mode in modes.items() if task_id in task_ids},
        "followers": sorted(followers),
    }
    outside = Outside(Blueprint.model_validate(fixed))
    stale, offered = outside.stale(), outside.feeding()
    fixed["added"] = as_runs(draft, stale + offered)
    blueprint = Blueprint.model_validate(fixed)
    added = sum(len(run.task_ids) for run in still_wanted(blueprint, blueprint.added))
    counts = {day: tally.counts[day] for day in dates}
    total = sum(counts.values()) + added
    _refuse_size(total, max(counts.values()))
    choices = field_choices(blueprint, selected)
    if choices and request.fields is not None:
        blueprint = Blueprint.model_validate(fixed | {"fields": choices.settle(request.fields)})
    joint, not_due = joint_slots(blueprint, selected), tally.not_due()
    return Layout(
        selected, blueprint, spared, total, counts, not_due, stale, offered, joint, choices
    )


def _not_repeatable(selected: Selected, modes: dict[int, Mode]) -> list[int]:
    @cache
    def repeats_within(workflow_id: int) -> bool:
        plans = map(load_plan, child_versions({workflow_id}).values())
        return all(node.settings.repeatable for plan in plans for node in plan.nodes.values())

    def repeats(settings: TaskSettings) -> bool:
        return settings.repeatable and (not settings.child_id or repeats_within(settings.child_id))

    return [
        task_id
        for task_id, task in selected.tasks.items()
        if modes.get(task_id, task.node.settings.mode) is not Mode.DRY_RUN
        and not repeats(task.node.settings)
    ]


@dataclass
class _Tally:
    """Counts slots calendar by calendar, so that the number of tasks hardly matters."""

    blueprint: Blueprint
    counts: Counter[date] = field(default_factory=Counter)
    late: dict[date, NotDue] = field(default_factory=dict)
    due: set[date] = field(default_factory=set)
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
        for day, tick in self._ticks(due.calendar, self.blueprint.dates):
            if tick.plan_time <= due.through:
                self.due.add(day)
                self.counts[day] += len(task_ids) - present.get(tick.period, 0)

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


def _refuse_bad_window(request: Request) -> None:
    if request.time_from.tzinfo or request.time_to.tzinfo:
        message = _(
            "The time window is read in each workflow's own zone. Give it without an offset."
        )
        raise Refused(Problem(message, name="time_from"))
    if request.time_from > request.time_to:
        message = _(
            "The time window ends at {end:%H:%M}, before it starts at {start:%H:%M}. Swap them."
        ).format(end=request.time_to, start=request.time_from)
        raise Refused(Problem(message, name="time_to"))


def _refuse_disorder(request: Request, selected: Selected, task_ids: set[int], dates: int) -> None:
    if dates == 1 or (request.groups == 1 and request.order == "asc"):
        return
    for task in (task for task in selected.tasks.values() if task.id in task_ids):
        if edge := next((e for e in task.upstream if e.previous and e.task_id in task_ids), None):
            other = selected.tasks[edge.task_id].full_name
            field, message = _disorder(is_own=edge.task_id == task.id, groups=request.groups)
            raise Refused(Problem(message.format(task=task.full_name, other=other), name=field))


def _disorder(*, is_own: bool, groups: int) -> tuple[str, str]:
    if groups > 1 and is_own:
        return "groups", _(
            "{task} waits for its own previous slot, a cross-cycle dependency, so the dates must "
            "run in turn. Use one group."
        )
    if groups > 1:
        return "groups", _(
            "{task} waits for an earlier {other}, a cross-cycle dependency, so the dates must run "
            "in turn. Use one group."
        )
    if is_own:
        return "order", _(
            "{task} waits for its own previous slot, a cross-cycle dependency, so the dates must "
            "run oldest first. Use ascending order."
        )
    return "order", _(
        "{task} waits for an earlier {other}, a cross-cycle dependency, so the dates must run "
        "oldest first. Use ascending order."
    )


def _refuse_size(total: int, largest: int) -> None:
    if not total:
        message = _(
            "No slot on these dates is missing or failed. Choose all slots to run them again."
        )
        raise Refused(Problem(message, name="only_missing_or_failed"))
    if total > MAX_INSTANCES:
        message = _(
            "These are {total:,} instances, and a backfill takes {most:,}. Choose fewer "
            "dates or tasks."
        ).format(total=total, most=MAX_INSTANCES)
        raise Refused(Problem(message, name="dates"))
    if largest > MAX_INSTANCES_A_DATE:
        message = _(
            "One date has {largest:,} instances, and may have {most:,}. Choose fewer "
            "tasks or hours."
        ).format(largest=largest, most=MAX_INSTANCES_A_DATE)
        raise Refused(Problem(message, name="dates"))
