"""Submitted tasks and the edges between them, across workflows and projects."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from uuid import UUID

from apps.projects.models import Project
from apps.studio.graphs import reachable, reverse
from apps.studio.models import KEPT, Link, Task, Workflow
from apps.studio.plans import Node, load_plans
from apps.studio.specs import Mode

# The first three fields of an Upstream.
Path = tuple[int, bool, bool]


@dataclass(frozen=True, slots=True)
class SubmittedTask:
    id: int
    workflow: Workflow
    version_id: UUID
    node: Node
    # By its mode, or live.
    paused: bool

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def full_name(self) -> str:
        return self.name if self.workflow.solo else f"{self.workflow.name}.{self.name}"

    @property
    def has_paused_field(self) -> bool:
        table = self.node.settings.table
        return bool(table and table.has_paused_field)

    @property
    def project(self) -> Project:
        return self.workflow.project


@dataclass(frozen=True, slots=True)
class Upstream:
    """A selected task that another one follows. Paths of different sorts give one each."""

    task_id: int
    # Whether the path stays inside one run. If not, it is about slots.
    same_run: bool
    # Whether an edge on the path is to the previous period.
    previous: bool
    # The tasks left out on the way, nearest the dependant first. Empty for an edge of its own.
    via: tuple[int, ...] = ()


class TaskGraph:
    """These workflows and those between them; with `onward`, every one that depends on them."""

    def __init__(self, workflow_ids: Collection[int], *, onward: bool) -> None:
        dependants = defaultdict(list)
        links = Link.objects.exclude(target_task=None).values_list("target", "workflow")
        for target, dependant in links.distinct():
            dependants[target].append(dependant)
        others = reachable(workflow_ids, dependants)
        if not onward:
            others &= reachable(workflow_ids, reverse(dependants))
        self.tasks = submitted_tasks({*workflow_ids, *others})

    @cached_property
    def parents(self) -> dict[int, list[int]]:
        """Over edges of every sort, but for a task's own previous period."""
        return {
            task_id: sorted({edge[0] for edge in self._edges[task_id]} - {task_id})
            for task_id in self.tasks
        }

    @cached_property
    def children(self) -> dict[int, list[int]]:
        return reverse(self.parents)

    def levels(self, starts: Iterable[int]) -> dict[int, tuple[int, int | None]]:
        """For the starts and all downstream, nearest first: the level, and the parent there."""
        found: dict[int, tuple[int, int | None]] = dict.fromkeys(starts, (0, None))
        frontier = deque(found)
        while frontier:
            parent = frontier.popleft()
            for child in self.children[parent]:
                if child not in found:
                    found[child] = (found[parent][0] + 1, parent)
                    frontier.append(child)
        return found

    def nearest_upstream(self, selected: Collection[int]) -> dict[int, tuple[Upstream, ...]]:
        between = reachable(selected, self.children).difference(selected)
        beyond = cache(lambda edge: list(self._follow(edge, between, selected)))
        nearest = {}
        for task_id in selected:
            edges = self._edges[task_id]
            found = {edge: Upstream(*edge) for edge in edges if edge[0] in selected}
            for edge in (edge for edge in edges if edge[0] in between):
                for path, upstream in beyond(edge):
                    found.setdefault(path, upstream)
            nearest[task_id] = tuple(found.values())
        return nearest

    def _follow(
        self, first: Path, between: set[int], selected: Collection[int]
    ) -> Iterator[tuple[Path, Upstream]]:
        frontier: deque[tuple[Path, tuple[int, ...]]] = deque([(first, ())])
        seen = {first}
        while frontier:
            (task_id, same_run, previous), via = frontier.popleft()
            via += (task_id,)
            for parent, in_run, earlier in self._edges[task_id]:
                path = (parent, same_run and in_run, previous or earlier)
                if path not in seen and parent != task_id:
                    seen.add(path)
                    if parent in selected:
                        yield path, Upstream(*path, via)
                    elif parent in between:
                        frontier.append((path, via))

    @cached_property
    def _edges(self) -> dict[int, list[Path]]:
        return {
            task_id: [(parent, True, False) for parent in task.node.parents]
            + [
                (e.task_id, False, e.previous)
                for e in task.node.slot_edges
                if e.task_id in self.tasks
            ]
            for task_id, task in self.tasks.items()
        }


def isolated_among(
    selected: Collection[int],
    parents: Mapping[int, Iterable[int]],
    starts: Collection[int],
    end_ids: Collection[int],
) -> set[int]:
    """Tasks with no selected neighbour, and end points that are not downstream. Never a start."""
    joined = {
        end
        for task_id in selected
        for parent in parents[task_id]
        if parent != task_id and parent in selected
        for end in (parent, task_id)
    }
    strays = set(end_ids) - reachable(starts, reverse(parents)) if end_ids else set()
    return set(selected).difference(joined - strays, starts)


def submitted_tasks(workflow_ids: Collection[int]) -> dict[int, SubmittedTask]:
    """Workflow by workflow, upstream tasks first."""
    workflows = Workflow.objects.filter(KEPT, pk__in=workflow_ids).select_related("project")
    paused = set(Task.objects.filter(paused=True).values_list("pk", flat=True))
    workflows = workflows.defer("draft").order_by("pk")
    plans = load_plans(workflow.version_id for workflow in workflows if workflow.version_id)
    tasks = {}
    for workflow in workflows:
        if workflow.version_id:
            plan = plans[workflow.version_id]
            for task_id in plan.order:
                node = plan.nodes[task_id]
                is_paused = task_id in paused or node.settings.mode is Mode.PAUSED
                tasks[task_id] = SubmittedTask(
                    task_id, workflow, workflow.version_id, node, is_paused
                )
    return tasks


def homes_of(task_ids: Collection[int]) -> set[int]:
    """The workflows that run these tasks."""
    tasks = Task.objects.filter(pk__in=task_ids).exclude(submitted_in=None)
    return set(tasks.values_list("submitted_in", flat=True))
