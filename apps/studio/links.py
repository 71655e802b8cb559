"""Submit's checks on what workflows need from each other."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter

from django.db.models import F, OuterRef, Subquery
from django.utils.translation import gettext as _

from apps import statements
from apps.errors import Problem, Refused
from apps.studio.models import Link, Task, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.sampling import refuse_slot_cycles, sample_window
from apps.studio.specs import Edge, Kind
from apps.studio.table_approvals import table_problems
from apps.studio.world import Outline, World, cycle_refusal


def link_problems(outline: Outline, world: World) -> Iterator[Problem]:
    """What stops this workflow's tasks from getting what they need."""
    yield from table_problems(outline, world)
    for task_id, task in outline.tasks.items():
        causes = [_edge_fault(task.name, outline, e, world) for e in outline.slot_edges(task_id)]
        if task.kind is Kind.SUBWORKFLOW and not world.outline(task.settings.child_id):
            child = Workflow.objects.filter(pk=task.settings.child_id or 0).first()
            causes.append(
                _("{task} starts {child}, which is not in production. Submit it first.").format(
                    task=task.name, child=child.name
                )
                if child
                else _("{name} does not say which workflow it starts. Choose one.").format(
                    name=task.name
                )
            )
        for cause in filter(None, causes):
            yield Problem(cause, name="after", task_id=task_id)


def _edge_fault(who: str, outline: Outline, edge: Edge, world: World) -> str | None:
    upstream_id = edge.task_id
    home = world.home(upstream_id)
    if home is None:
        task = Task.objects.filter(pk=upstream_id).only("name", "project").first()
        name = task.name if task and world.may_read(task.project_id) else _("a task")
        return _(
            "{who} depends on {name}, which would not be in production. Submit that task "
            "too, or remove the edge."
        ).format(who=who, name=name)
    upstream = home.full_name(upstream_id)
    if home.settings.schedule is None:
        workflow = _("its workflow") if home.hidden else home.workflow.name
        return _(
            "{who} depends on slots of {upstream}, but {workflow} is unscheduled, so they"
            " would never come. Give it a schedule, or remove the edge."
        ).format(who=who, upstream=upstream, workflow=workflow)
    try:
        sample_window(outline.settings, home.settings, edge)
    except Refused as refusal:
        return _("{who} cannot depend on {upstream}: {refusal}").format(
            who=who, upstream=upstream, refusal=refusal
        )
    return None


def dependant_problems(
    workflow: Workflow, new: Outline | None, world: World, *, unless_in: Collection[int] = ()
) -> Iterator[Problem]:
    """What other workflows would lose if this one became `new`, or (None) were deleted."""
    links = workflow.dependants.exclude(workflow__in=[workflow.pk, *unless_in])
    links = links.filter(workflow__deleted_at=None).order_by("pk")
    links = links.select_related("workflow__project").annotate(target_name=F("target_task__name"))
    world.look_at(link.workflow for link in links)
    for link in links:
        theirs = world.outline(link.workflow_id)
        assert theirs is not None
        who = theirs.full_name(link.task_id)
        if link.workflow.project_id != workflow.project_id and not theirs.hidden:
            who = _("{who} in the project {name}").format(who=who, name=link.workflow.project.name)
        if link.target_task_id is None:
            if new is None:
                yield Problem(
                    _("{who} starts {name} as a sub-workflow. Change it first.").format(
                        who=who, name=workflow.name
                    )
                )
            continue
        home = world.home(link.target_task_id) if new else None
        task = link.target_name
        if home is None:
            yield Problem(
                _(
                    "{who} depends on {task}, so it cannot be removed. Change that task first."
                ).format(who=who, task=task)
            )
        elif home.settings.schedule is None:
            workflow_name = home.workflow.name
            yield Problem(
                _(
                    "{who} depends on slots of {task}, so {workflow_name} needs its "
                    "schedule. Change that task first."
                ).format(who=who, task=task, workflow_name=workflow_name)
            )
        elif new and (name := _lost_variable(link, home)):
            yield Problem(
                _(
                    "{who} depends on the variable {name} of {task}, so it cannot"
                    " be removed. Change that task first."
                ).format(who=who, name=name, task=task)
            )


def _lost_variable(link: Link, home: Outline) -> str | None:
    assert link.workflow.version_id and link.target_task_id
    kept = {output.name for output in home.tasks[link.target_task_id].settings.outputs}
    producers = load_plan(link.workflow.version_id).nodes[link.task_id].producers
    return next(
        (n for n, p in producers.items() if p == link.target_task_id and n not in kept), None
    )


def refuse_cycles(proposals: Collection[Outline], world: World) -> None:
    """Follow edges and sub-workflows into other workflows."""
    world.look_upstream(task for outline in proposals for task in outline.tasks.values())
    needs: dict[int, list[int]] = {}
    edges: dict[int, list[int]] = {}
    frontier = [task_id for outline in proposals for task_id in outline.tasks]
    while frontier:
        task_id = frontier.pop()
        if task_id in needs or not (home := world.home(task_id)):
            continue
        settings = home.tasks[task_id].settings
        child = world.outline(settings.child_id)
        needs[task_id] = [edge.task_id for edge in settings.after if not edge.previous]
        needs[task_id] += child.tasks if child else ()
        edges[task_id] = [edge.task_id for edge in settings.after]
        frontier += [*needs[task_id], *edges[task_id]]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        path = error.args[1]
        names = [home.full_name(task_id) for task_id in path if (home := world.home(task_id))]
        raise cycle_refusal(names, path[-1]) from None
    refuse_slot_cycles(edges, world)


def store_links(plans: Mapping[int, Plan], world: World) -> None:
    """`plans` are by workflow id, and their tasks are already marked as submitted."""
    Link.objects.filter(workflow__in=plans).delete()
    statements.insert(*(link for pk, plan in plans.items() for link in _links(pk, plan, world)))
    # Tasks that moved here bring their dependants along.
    home = Task.objects.filter(pk=OuterRef("target_task")).values("submitted_in")
    Link.objects.filter(target_task__submitted_in__in=plans).update(target=Subquery(home))


def _links(workflow_id: int, plan: Plan, world: World) -> Iterator[Link]:
    for task_id, node in plan.nodes.items():
        link = partial(Link, workflow_id=workflow_id, task_id=task_id)
        if node.kind is Kind.SUBWORKFLOW and node.settings.child_id:
            yield link(target_id=node.settings.child_id)
        for upstream in {e.task_id for e in node.slot_edges if e.task_id not in plan.nodes}:
            home = world.home(upstream)
            assert home is not None
            yield link(target=home.workflow, target_task_id=upstream)
