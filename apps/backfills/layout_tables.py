"""What a backfill of logical tables adds: chosen fields, one instance, and overwritten history."""

from collections.abc import Collection, Iterator
from datetime import date
from functools import cache

from django.utils.translation import gettext as _

from apps.backfills.blueprint import Blueprint, Planned
from apps.backfills.request import Request
from apps.backfills.selection import Selected
from apps.backfills.wanted import still_wanted
from apps.errors import Problem, Refused
from apps.projects.parameters import global_scope
from apps.studio.plans import load_plan
from apps.studio.schedules.clock import local_day
from apps.studio.table_history import SubmittedTable
from apps.tables.logical.staleness import Choices

MAX_JOINT_SLOTS = 20_000


def start_table(selected: Selected) -> SubmittedTable | None:
    """Only the table that a backfill starts from has choices. Any other is written whole."""
    task = selected.tasks.get(selected.start_id or 0)
    if task and task.node.settings.table:
        return SubmittedTable(load_plan(task.version_id), task.id)
    return None


def refuse_without_table(request: Request, selected: Selected) -> None:
    if (request.fields or request.one_instance) and not start_table(selected):
        option = "fields" if request.fields else "one_instance"
        message = _("{option} applies only to a logical table, and this is none. Leave it out.")
        raise Refused(Problem(message.format(option=option), name=option))


def _added_runs(blueprint: Blueprint, task_id: int) -> Iterator[Planned]:
    return (run._replace(task_ids=(task_id,)) for run in blueprint.added if task_id in run.task_ids)


def written_dates(blueprint: Blueprint, task_id: int) -> set[date]:
    """The partitions that the task would write, as its slots stand now."""
    runs = [*blueprint.slots_of(task_id), *_added_runs(blueprint, task_id)]
    return {run.business_date for run in still_wanted(blueprint, runs)}


def field_choices(blueprint: Blueprint, selected: Selected) -> Choices | None:
    table = start_table(selected)
    if table is None or table.task_id not in blueprint.selected:
        return None
    return table.choices(written_dates(blueprint, table.task_id))


def joint_slots(blueprint: Blueprint, selected: Selected) -> list[Planned]:
    """The slots that one instance would stand for. Refuses if it cannot."""
    table = start_table(selected)
    if table is None or blueprint.joint_id is None:
        return []
    part = blueprint.part_of(table.task_id)
    table.check_one_instance(global_scope(part.project_id), part.given)
    for upstream in selected.tasks[table.task_id].upstream:
        if upstream.task_id in blueprint.selected:
            message = _(
                "{table} waits for {task}, which this backfill runs date by date, so one instance "
                "cannot write all the dates. Backfill date by date, or run {task} first."
            )
            if upstream.previous:
                message = _(
                    "{table} waits for an earlier {task}, a cross-cycle dependency, so one "
                    "instance cannot write all the dates. Backfill date by date."
                )
            other = selected.tasks[upstream.task_id].full_name
            message = message.format(table=table.node.name, task=other)
            raise Refused(Problem(message, name="one_instance"))
    slots = blueprint.slots_of(table.task_id)
    if len(slots) > MAX_JOINT_SLOTS:
        message = _("These are {count:,} slots, and one instance takes {most:,}. Choose fewer.")
        message = message.format(count=len(slots), most=MAX_JOINT_SLOTS)
        raise Refused(Problem(message, name="one_instance"))
    return still_wanted(blueprint, slots)


def overwritten_history(blueprint: Blueprint, task_ids: Collection[int]) -> dict[int, list[date]]:
    """By task, the past partitions that would get today's rows."""
    globals_of, found = cache(global_scope), {}
    dates = {*blueprint.dates, *(run.business_date for run in blueprint.added)}
    for task_id in (t for t in task_ids if blueprint.node(t).settings.table):
        part = blueprint.part_of(task_id)
        today = local_day(blueprint.now, part.plan.settings.timezone)
        table = SubmittedTable(part.plan, task_id)
        past = table.overwrites_history(dates, today, globals_of(part.project_id))
        if past and (written := written_dates(blueprint, task_id).intersection(past)):
            found[task_id] = sorted(written)
    return found
