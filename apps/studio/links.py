"""Submit's checks on what workflows need from each other."""

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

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
        causes = [_edge_fault(outline, e, world) for e in outline.slot_edges(task_id)]
        if task.kind is Kind.SUBWORKFLOW and not world.outline(task.settings.child_id):
            child = Workflow.objects.filter(pk=task.settings.child_id or 0).first()
            causes.append(
                f"starts {child.name}, which is not in production. Submit it first."
                if child
                else "does not say which workflow it starts. Choose one."
            )
        for cause in filter(None, causes):
            yield Problem(f"{task.name} {cause}", name="after", task_id=task_id)


def _edge_fault(outline: Outline, edge: Edge, world: World) -> str | None:
    upstream_id = edge.task_id
    home = world.home(upstream_id)
    if home is None:
        task = Task.objects.filter(pk=upstream_id).only("name", "project").first()
        name = task.name if task and world.may_read(task.project_id) else None
        return (
            f"depends on {name or 'a task'}, which would not be in production. "
            "Submit that task too, or remove the edge."
        )
    if home.settings.schedule is None:
        workflow = "its workflow" if home.hidden else home.workflow.name
        return (
            f"depends on slots of {home.full_name(upstream_id)}, but {workflow} is "
            "unscheduled, so they would never come. Give it a schedule, or remove the edge."
        )
    try:
        sample_window(outline.settings, home.settings, edge)
    except Refused as refusal:
        return f"cannot depend on {home.full_name(upstream_id)}: {refusal}"
    return None


def dependant_problems(
    workflow: Workflow, new: Outline | None, world: World, *, unless_in: Collection[int] = ()
) -> Iterator[Problem]:
    """What other workflows would lose if this one became `new`, or (None) were deleted."""
    links = workflow.dependants.exclude(workflow__in=[workflow.pk, *unless_in])
    for link in links.filter(workflow__deleted_at=None).select_related("workflow", "target_task"):
        theirs = world.outline(link.workflow_id)
        assert theirs is not None
        who = theirs.full_name(link.task_id)
        if link.workflow.project_id != workflow.project_id and not theirs.hidden:
            who = f"{who} in the project {link.workflow.project.name}"
        if link.target_task is None:
            if new is None:
                yield Problem(f"{who} starts {workflow.name} as a sub-workflow. Change it first.")
            continue
        home = world.home(link.target_task.pk) if new else None
        if home is None:
            loss = f"{link.target_task.name}, so it cannot be removed"
        elif home.settings.schedule is None:
            loss = f"slots of {link.target_task.name}, so {home.workflow.name} needs its schedule"
        elif new and (name := _lost_variable(link, home)):
            loss = f"the variable {name} of {link.target_task.name}, so it cannot be removed"
        else:
            continue
        yield Problem(f"{who} depends on {loss}. Change that task first.")


def _lost_variable(link: Link, home: Outline) -> str | None:
    assert link.workflow.version_id and link.target_task_id
    kept = {output.name for output in home.tasks[link.target_task_id].settings.outputs}
    producers = load_plan(link.workflow.version_id).nodes[link.task_id].producers
    return next(
        (n for n, p in producers.items() if p == link.target_task_id and n not in kept), None
    )


def refuse_cycles(proposals: Collection[Outline], world: World) -> None:
    """Follow edges and sub-workflows into other workflows."""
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


def store_links(workflow: Workflow, plan: Plan, world: World) -> None:
    workflow.links.all().delete()
    links = []
    for task_id, node in plan.nodes.items():
        if node.kind is Kind.SUBWORKFLOW and node.settings.child_id:
            links.append(Link(workflow=workflow, task_id=task_id, target_id=node.settings.child_id))
        for upstream in {edge.task_id for edge in node.slot_edges} - plan.nodes.keys():
            home = world.home(upstream)
            assert home is not None
            links.append(
                Link(
                    workflow=workflow,
                    task_id=task_id,
                    target=home.workflow,
                    target_task_id=upstream,
                )
            )
    Link.objects.bulk_create(links)
    # Tasks that moved here bring their dependants along.
    Link.objects.filter(target_task__submitted_in=workflow).update(target=workflow)
