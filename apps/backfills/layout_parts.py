"""The workflows of a backfill, with their values, and the mode in which each task runs."""

from collections.abc import Collection, Mapping
from datetime import datetime

from django.utils.translation import gettext as _

from apps.backfills.blueprint import Part
from apps.backfills.calendars import Calendar
from apps.backfills.request import Request
from apps.backfills.selection import Selected
from apps.backfills.selection_graph import SubmittedTask, homes_of, submitted_tasks
from apps.errors import Problem, Refused, refuse_errors
from apps.params.parameter import Parameter
from apps.projects.models import User
from apps.projects.parameters import by_name, global_scope
from apps.runs.reruns import schedule_values
from apps.studio.graphs import reachable
from apps.studio.plans import Plan, load_plan
from apps.studio.specs import Mode
from apps.studio.usage import given_name_problems, given_parameters, settable


def modes_of(request: Request, selected: Selected) -> dict[int, Mode]:
    modes = {}
    for task_id, task in selected.tasks.items():
        own = task.node.settings.mode
        if request.dry_run_start and task_id == selected.start_id:
            modes[task_id] = Mode.DRY_RUN
        elif task.paused and request.paused_tasks == "stay":
            continue
        elif task.paused and request.paused_tasks == "dry_run":
            modes[task_id] = Mode.DRY_RUN
        elif own is Mode.DRY_RUN and request.dry_run_tasks == "run":
            modes[task_id] = Mode.NORMAL
        elif task.paused:
            modes[task_id] = Mode.DRY_RUN if own is Mode.DRY_RUN else Mode.NORMAL
    return modes


def parts_of(selected: Selected, task_ids: set[int], followers: set[int]) -> dict[int, Part]:
    """The workflows of these tasks, and those through which they reach their upstream."""
    graph = selected.reach.graph
    between = followers & reachable(task_ids, graph.parents)
    tasks = {task_id: graph.tasks[task_id] for task_id in [*selected.tasks, *sorted(between)]}
    upstream = {edge.task_id for task in tasks.values() for edge in task.node.slot_edges}
    elsewhere = upstream - graph.tasks.keys()
    known = graph.tasks | submitted_tasks(homes_of(elsewhere)) if elsewhere else graph.tasks
    tasks |= {task_id: known[task_id] for task_id in sorted(upstream & known.keys())}
    one_each = {task.workflow.pk: task for task in tasks.values()}
    return {workflow_id: _part(task, task_ids) for workflow_id, task in one_each.items()}


def _part(task: SubmittedTask, task_ids: Collection[int]) -> Part:
    plan = load_plan(task.version_id)
    own = tuple(task_id for task_id in plan.order if task_id in task_ids)
    return Part(
        project_id=task.workflow.project_id,
        version_id=task.version_id,
        timeline=Calendar.of(task.workflow.timeline).timeline,
        task_ids=own,
        given=tuple(schedule_values(plan)) if own else (),
    )


def with_values(
    parts: dict[int, Part], values: Mapping[str, str], user: User, now: datetime
) -> dict[int, Part]:
    """Each value goes to every selected workflow that has the parameter."""
    if not values:
        return parts
    chosen = {pk: part for pk, part in parts.items() if part.task_ids}
    scopes = {pk: global_scope(pk) for pk in {part.project_id for part in chosen.values()}}
    unused: dict[str, list[Problem]] = {name: [] for name in values}
    signature = {"set_by": user.username, "set_at": now.replace(microsecond=0).isoformat()}
    for workflow_id, part in chosen.items():
        plan, globals_ = _selected_only(part), scopes[part.project_id]
        faults = {problem.name: problem for problem in given_name_problems(plan, globals_, values)}
        for name in list(unused):
            if name not in faults:
                del unused[name]
            elif len(chosen) == 1 or _is_mentioned(name, plan, globals_):
                unused[name].append(faults[name])
        usable = {name: value for name, value in values.items() if name not in faults}
        try:
            typed = given_parameters(plan, globals_, usable, **signature)
        except Refused as refusal:
            raise Refused(*(Problem(p.message, name="values") for p in refusal.problems)) from None
        given = tuple(by_name([*part.given, *typed]).values())
        chosen[workflow_id] = part.model_copy(update={"given": given})
    nowhere = _(
        "No selected workflow has a parameter named {name}. Check the spelling, or remove it."
    )
    refuse_errors(
        Problem(faults[0].message if faults else nowhere.format(name=name), name="values")
        for name, faults in unused.items()
    )
    return parts | chosen


def _selected_only(part: Part) -> Plan:
    nodes = {task_id: part.plan.nodes[task_id] for task_id in part.task_ids}
    return Plan(settings=part.plan.settings, order=part.task_ids, nodes=nodes)


def _is_mentioned(name: str, plan: Plan, globals_: Mapping[str, Parameter]) -> bool:
    rows = (row for node in plan.nodes.values() for row in node.rows)
    return any(row.name == name for row in rows) or name in settable(plan, globals_)
