"""What each task of a workflow can see: variables, shared parameters and data sources."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.values import references
from apps.projects.parameters import by_name, global_scope
from apps.sources.models import DataSource
from apps.studio.sampling import sample_window
from apps.studio.specs import Edge, WorkflowSettings
from apps.studio.world import Outline, World


def outer_names(rows: Iterable[Parameter]) -> set[str]:
    """The names that a task's rows look for beyond the task."""
    active = [row for row in rows if not row.ignore]
    own = {row.name for row in active if not row.inherited}
    names = {row.name for row in active if row.inherited}
    for row in active:
        if not row.inherited:
            names |= references(row) - (own - {row.name})
    return names


class Scoping:
    def __init__(
        self,
        outline: Outline,
        world: World | None = None,
        globals_: Mapping[str, Parameter] | None = None,
    ) -> None:
        self.outline = outline
        self.world = world or World()
        self.globals = global_scope(outline.workflow.project_id) if globals_ is None else globals_
        self.workflow_params = by_name(outline.settings.params)

    @cached_property
    def sources(self) -> Mapping[int | None, DataSource]:
        return DataSource.objects.usable_in(self.outline.workflow.project_id).in_bulk()

    def scopes(self, task_id: int) -> Scopes:
        """Variables have no value here: they get one when their producer runs."""
        variables = {
            name: Parameter(name=name, set_by=self.task_name(producer))
            for name, producer in self.variables(task_id).items()
        }
        return {
            Source.VARIABLE: variables,
            Source.WORKFLOW: self.workflow_params,
            Source.GLOBAL: self.globals,
        }

    def names(self, task_id: int) -> set[str]:
        return {*self.variables(task_id), *self.workflow_params, *self.globals}

    def ignored_rows(self, task_id: int) -> list[Parameter]:
        """A name that the workflow or project ignores starts ignored in each task."""
        shared = {**self.globals, **self.workflow_params}
        ignored = {name for name, parameter in shared.items() if parameter.ignore}
        return [Parameter(name=n, ignore=True) for n in ignored - self.variables(task_id).keys()]

    def variables(self, task_id: int) -> dict[str, int]:
        """Each variable that the task can read, with its nearest producer."""
        outside = {name: ids[0] for name, ids in self.outside_variables(task_id).items()}
        return outside | self._from_ancestors[task_id]

    def outside_variables(self, task_id: int) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for edge in self.outline.slot_edges(task_id):
            home = None if edge.task_id in self.outline.tasks else self.world.home(edge.task_id)
            outputs = home.tasks[edge.task_id].settings.outputs if home else ()
            if home and outputs and self._waits_for_one(edge, home.settings):
                for output in outputs:
                    found.setdefault(output.name, []).append(edge.task_id)
        return found

    def task_name(self, task_id: int) -> str:
        if task_id in self.outline.tasks:
            return self.outline.tasks[task_id].name
        home = self.world.home(task_id)
        return home.full_name(task_id) if home else _("a removed task")

    @cached_property
    def producers(self) -> dict[str, list[int]]:
        """Each variable of the workflow with all its producers, upstream ones first."""
        found: dict[str, list[int]] = {}
        for task_id in self.outline.order:
            for output in self.outline.tasks[task_id].settings.outputs:
                found.setdefault(output.name, []).append(task_id)
        return found

    def rival_producers(self) -> list[Problem]:
        return [
            Problem(
                _(
                    "{earlier} and {later} both produce the variable {name}, and neither is "
                    "downstream of the other. Add an edge, or rename one."
                ).format(earlier=self.task_name(earlier), later=self.task_name(later), name=name),
                name="outputs",
                task_id=later,
            )
            for name, task_ids in self.producers.items()
            for earlier, later in pairwise(task_ids)
            if self._from_ancestors[later].get(name) != earlier
        ]

    def missing_edges(self, task_id: int, rows: Iterable[Parameter]) -> dict[str, int]:
        """Variables that the task asks for without being downstream of their producer."""
        rows = list(rows)
        empty = {r.name for r in rows if r.value is None and not r.secret_id and not r.ignore}
        unknown = (outer_names(rows) | empty) - self.names(task_id)
        return {
            name: self.producers[name][0]
            for name in sorted(unknown & self.producers.keys())
            if self.producers[name][0] != task_id
        }

    @cached_property
    def _from_ancestors(self) -> dict[int, dict[str, int]]:
        position = {task_id: index for index, task_id in enumerate(self.outline.order)}
        seen: dict[int, dict[str, int]] = {}
        for task_id in self.outline.order:
            nearest: dict[str, int] = {}
            for parent in self.outline.parents[task_id]:
                made = {o.name: parent for o in self.outline.tasks[parent].settings.outputs}
                for name, producer in (seen[parent] | made).items():
                    if name not in nearest or position[producer] > position[nearest[name]]:
                        nearest[name] = producer
            seen[task_id] = nearest
        return seen

    def _waits_for_one(self, edge: Edge, upstream: WorkflowSettings) -> bool:
        try:
            return len(sample_window(self.outline.settings, upstream, edge)) == 1
        except Refused:
            return False
