"""Production as it would be if some proposed workflows were submitted."""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects.models import Project, User
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan, load_plans
from apps.studio.specs import Edge, Kind, TaskOutline, WorkflowSettings


@dataclass
class Outline:
    """One workflow's content: a draft, a version, or the mix of both that Submit proposes."""

    workflow: Workflow
    settings: WorkflowSettings
    tasks: Mapping[int, TaskOutline]
    # Of a project that the user may not read.
    hidden: bool = field(default=False, kw_only=True)

    def is_same_run(self, edge: Edge) -> bool:
        return edge.task_id in self.tasks and not edge.previous

    @cached_property
    def parents(self) -> dict[int, list[int]]:
        return {
            task_id: sorted({e.task_id for e in task.settings.after if self.is_same_run(e)})
            for task_id, task in self.tasks.items()
        }

    @cached_property
    def order(self) -> list[int]:
        try:
            return list(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            path = error.args[1]
            raise cycle_refusal([self.tasks[task_id].name for task_id in path], path[-1]) from None

    def slot_edges(self, task_id: int) -> list[Edge]:
        """An edge within the workflow is one too, if metrics need its earlier dates."""
        return [
            edge
            for edge in self.tasks[task_id].settings.after
            if not self.is_same_run(edge)
            or (edge.window.kind == "periods" and self.settings.schedule)
        ]

    def full_name(self, task_id: int) -> str:
        if self.hidden:
            return _("A task in a project that you cannot read")
        name = self.tasks[task_id].name
        return name if self.workflow.solo else f"{self.workflow.name}.{name}"


def cycle_refusal(names: list[str], task_id: int) -> Refused:
    message = _(
        "These tasks would wait for each other in a cycle: {names}. Remove one of the edges."
    ).format(names=" → ".join(names))
    return Refused(Problem(message, name="after", task_id=task_id))


def draft_outline(workflow: Workflow) -> Outline:
    tasks = workflow.tasks.filter(deleted_at=None).order_by("pk")
    # Without a model for each task, which would take longer than all the rest.
    rows = tasks.values_list("pk", "name", "kind", "params", "options")
    outlines = {
        pk: TaskOutline(name=name, kind=Kind(kind), params=params, settings=options)
        for pk, name, kind, params, options in rows
    }
    return Outline(workflow, workflow.settings, outlines)


def submitted_outline(workflow: Workflow) -> Outline | None:
    if workflow.version_id is None or workflow.deleted_at:
        return None
    plan = load_plan(workflow.version_id)
    return Outline(workflow, plan.settings, plan.nodes)


class World:
    def __init__(self, proposals: Iterable[Outline] = (), user: User | None = None) -> None:
        projects = Project.objects.open_to(user) if user else None
        self._readable = None if projects is None else set(projects.values_list("pk", flat=True))
        self._outlines: dict[int, Outline | None] = {}
        self._homes: dict[int, Outline] = {}
        for proposal in proposals:
            self._remember(proposal.workflow.pk, proposal)

    def may_read(self, project_id: int) -> bool:
        return self._readable is None or project_id in self._readable

    def outline(self, workflow_id: int | None) -> Outline | None:
        if workflow_id is None:
            return None
        if workflow_id not in self._outlines:
            workflow = Workflow.objects.filter(pk=workflow_id).first()
            self._remember(workflow_id, submitted_outline(workflow) if workflow else None)
        return self._outlines[workflow_id]

    def home(self, task_id: int) -> Outline | None:
        """The workflow that runs this task, if any does."""
        if task_id not in self._homes:
            self._find_homes([task_id])
        return self.known_home(task_id)

    def look_at(self, workflows: Iterable[Workflow]) -> None:
        """Spares `outline` and `home` a query for each of these."""
        new = {workflow for workflow in workflows if workflow.pk not in self._outlines}
        load_plans(w.version_id for w in new if w.version_id and not w.deleted_at)
        for workflow in new:
            self._remember(workflow.pk, submitted_outline(workflow))

    def look_upstream(self, tasks: Iterable[TaskOutline], inside: Container[int] = ()) -> None:
        """Look at the homes of all that these wait for, other than the tasks `inside`."""
        upstream = {edge.task_id for task in tasks for edge in task.settings.after}
        if unknown := [pk for pk in upstream if pk not in self._homes and pk not in inside]:
            self._find_homes(unknown)

    def known_home(self, task_id: int) -> Outline | None:
        """Among the workflows that have been looked at."""
        return self._homes.get(task_id)

    def _find_homes(self, task_ids: Collection[int]) -> None:
        homes = Task.objects.filter(pk__in=task_ids).values("submitted_in")
        self.look_at(Workflow.objects.filter(pk__in=homes))

    def _remember(self, workflow_id: int, outline: Outline | None) -> None:
        self._outlines[workflow_id] = outline
        if outline:
            outline.hidden = not self.may_read(outline.workflow.project_id)
            for task_id in outline.tasks:
                self._homes.setdefault(task_id, outline)
