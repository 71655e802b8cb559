"""What a request comes to: its dates, groups and slots. Nothing here writes."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property

from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.calendars import Due
from apps.backfills.dates import business_dates
from apps.backfills.layout_outside import Outside, OutsideSlot, as_runs
from apps.backfills.layout_parts import modes_of, parts_of, with_values
from apps.backfills.layout_refusals import refuse_bad_window, refuse_disorder, refuse_size
from apps.backfills.layout_tables import (
    field_choices,
    joint_slots,
    overwritten_history,
    refuse_without_table,
)
from apps.backfills.layout_tally import NotDue, Tally
from apps.backfills.request import Request
from apps.backfills.selection import Selected, select_tasks
from apps.backfills.wanted import still_wanted
from apps.backfills.wording import some_of
from apps.errors import Problem, Refused
from apps.projects.models import User
from apps.runs.snapshots import child_versions
from apps.studio.graphs import reachable
from apps.studio.plans import load_plan
from apps.studio.schedules.timeline import Tick
from apps.studio.specs import Mode, TaskSettings
from apps.tables.logical.staleness import Choices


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
    # Some calendars' slots by date, which `Taken` starts from.
    taken: dict[Due, dict[date, list[Tick]]]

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


def lay_out(
    user: User, request: Request, now: datetime, selected: Selected | None = None
) -> Layout:
    """`selected` is what the request selects for this user, if the caller already has it."""
    refuse_bad_window(request)
    asked = business_dates(request.dates)
    selected = selected or select_tasks(user, request.selection)
    refuse_without_table(request, selected)
    modes = modes_of(request, selected)
    spared = [] if request.repeat_all else _not_repeatable(selected, modes)
    task_ids = selected.tasks.keys() - spared
    if not task_ids:
        names = some_of(selected.tasks[task_id].name for task_id in spared)
        message = _("{names} is not repeatable. Confirm that it may run again.").format(names=names)
        raise Refused(Problem(message, name="repeat_all"))
    followers = reachable(task_ids, selected.reach.graph.children)
    followers |= {t for t in task_ids if any(e.task_id == t for e in selected.tasks[t].upstream)}
    parts = with_values(parts_of(selected, task_ids, followers), request.values, user, now)
    draft = Blueprint(request=request, now=now, dates=tuple(asked), parts=parts)
    tally = Tally(draft)
    dates = tally.due_dates()
    refuse_disorder(request, selected, task_ids, len(dates))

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
    refuse_size(total, max(counts.values()))
    choices = field_choices(blueprint, selected)
    if choices and request.fields is not None:
        blueprint = Blueprint.model_validate(fixed | {"fields": choices.settle(request.fields)})
    joint, not_due = joint_slots(blueprint, selected), tally.not_due()
    return Layout(
        selected,
        blueprint,
        spared,
        total,
        counts,
        not_due,
        stale,
        offered,
        joint,
        choices,
        tally.taken,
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
