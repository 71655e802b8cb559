"""Which submitted tasks a backfill runs."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.backfills.request import MAX_TASKS, Selection
from apps.backfills.selection_graph import (
    SubmittedTask,
    Upstream,
    homes_of,
    isolated_among,
    submitted_tasks,
)
from apps.backfills.selection_reach import HIDDEN_NAME, Reach
from apps.errors import Problem, Refused
from apps.projects.access import load
from apps.projects.models import Project, Role, User
from apps.studio.graphs import reachable
from apps.studio.models import KEPT, Workflow
from apps.studio.scoping import outer_names

MAX_BULK_TASKS = 20_000


class Reason(StrEnum):
    """Why a downstream task is left out, in the words that pages show."""

    NOT_YOURS = gettext_noop("not your project")
    PAUSED = gettext_noop("paused")
    PAUSED_FIELD = gettext_noop("has a paused field")
    AFTER_PAUSED = gettext_noop("downstream of a paused task")
    EXCLUDED = gettext_noop("excluded")
    UNTICKED = gettext_noop("unticked")


@dataclass(frozen=True, slots=True)
class SelectedTask(SubmittedTask):
    # Edges from the start; 0 for the start, and for a task that is not downstream of it.
    level: int
    # No edge joins it to the rest of the selection, or it is an end point that is not downstream.
    isolated: bool
    upstream: tuple[Upstream, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A downstream task to choose. Of a project that the user may not see, it has no names."""

    id: int
    name: str
    full_name: str
    project_name: str
    level: int
    ticked: bool
    reason: Reason | None

    @property
    def locked(self) -> bool:
        """Whether ticking it would change nothing."""
        return self.reason not in (None, Reason.UNTICKED)


@dataclass(frozen=True, slots=True)
class MissingProducer:
    """Selected tasks read this variable, and the task that produces it is left out."""

    variable: str
    producer_id: int
    producer_name: str
    reader_ids: tuple[int, ...]
    can_add: bool


@dataclass(frozen=True)
class Selected:
    workflow: Workflow
    # None for a whole workflow.
    start_id: int | None
    # The start first, then by level.
    tasks: dict[int, SelectedTask]
    missing_producers: list[MissingProducer]
    # Also holds the tasks that were left out, which the user may have no right to see.
    reach: Reach
    # The downstream tasks to choose from: a list's levels, or else all.
    offered: set[int]
    reasons: dict[int, Reason]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """In the tree's order, each after its parent."""
        return [self._candidate(task_id) for task_id in self.reach.as_tree(self.offered)]

    @property
    def children(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.level == 1]

    @property
    def projects(self) -> list[Project]:
        """Those with downstream tasks that the user may operate."""
        tasks = (self.reach.tasks[task_id] for task_id in self.reach.downstream)
        projects = {task.project for task in tasks if self.reach.may(task)}
        return sorted(projects, key=lambda project: project.name)

    def _candidate(self, task_id: int) -> Candidate:
        task, ticked = self.reach.tasks[task_id], task_id in self.tasks
        names = (task.name, task.full_name, task.project.name)
        if not self.reach.may(task, Role.VIEWER):
            names = (_(HIDDEN_NAME), _(HIDDEN_NAME), "")
        reason = None if ticked else self.reasons.get(task_id)
        return Candidate(task_id, *names, self.reach.tree[task_id][0], ticked, reason)


def select_tasks(user: User, selection: Selection) -> Selected:
    workflows = Workflow.objects.filter(KEPT).select_related("project")
    workflow = load(user, workflows, Role.OPERATOR, pk=selection.workflow_id)
    return _Selector(Reach(user, workflow, selection), selection).selected()


class _Selector:
    def __init__(self, reach: Reach, selection: Selection) -> None:
        self.reach, self.selection = reach, selection
        self.graph, self.tasks, self.tree = reach.graph, reach.tasks, reach.tree

    def selected(self) -> Selected:
        offered = self._offered()
        reasons = self._reasons()
        ids = {*self.reach.starts, *self._wanted(offered)} - reasons.keys()
        ids |= self.reach.operable(self.selection.added_ids, "added_ids")
        if len(ids) > MAX_BULK_TASKS:
            message = _(
                "These are {count:,} tasks, and a backfill takes {most:,}. Choose fewer."
            ).format(count=len(ids), most=MAX_BULK_TASKS)
            raise Refused(Problem(message, name="downstream"))
        if not ids:
            raise Refused(Problem(_("Every task is excluded. Keep one."), name="excluded_outputs"))
        return Selected(
            workflow=self.reach.workflow,
            start_id=self.selection.task_id,
            tasks=self._describe(ids),
            missing_producers=self._missing_producers(ids),
            reach=self.reach,
            offered=offered,
            reasons=reasons,
        )

    def _offered(self) -> set[int]:
        if self.selection.downstream != "list":
            return self.reach.downstream
        levels = self.selection.levels
        offered = {i for i in self.reach.downstream if levels is None or self.tree[i][0] <= levels}
        if len(offered) > MAX_TASKS:
            message = _(
                "{count:,} tasks are downstream, and the list holds {most:,}. Show fewer "
                "levels, or choose in bulk."
            ).format(count=len(offered), most=MAX_TASKS)
            raise Refused(Problem(message, name="levels"))
        return offered

    def _wanted(self, offered: set[int]) -> set[int]:
        selection = self.selection
        match selection.downstream:
            case "none":
                return set()
            case "list" | "all":
                return offered
            case "projects":
                projects = set(selection.project_ids)
                return {i for i in offered if self.tasks[i].workflow.project_id in projects}
            case "outputs":
                named = self.reach.named(selection.outputs, "outputs")
                return self.reach.operable(named, "outputs")
            case "children":
                children = set(selection.chosen_ids)
                if any(i not in offered or self.tree[i][0] != 1 for i in children):
                    message = _("A chosen task is not a direct child of the start. Choose again.")
                    raise Refused(Problem(message, name="chosen_ids"))
                return children | self.reach.onward(children)
            case "ends":
                ends = self.reach.operable(self.reach.end_ids, "chosen_ids")
                inside = {i: self.graph.parents[i] for i in offered}
                return ends | (reachable(ends, inside) & offered)

    def _excluded(self) -> set[int]:
        start_id, field = self.selection.task_id, "excluded_outputs"
        excluded = self.reach.named(self.selection.excluded_outputs, field)
        if start_id in excluded:
            message = _("{full_name} is the start, so it cannot be excluded.").format(
                full_name=self.tasks[start_id].full_name
            )
            advice = _(
                "Dry-run it to run only its downstream, and exclude others by their own names."
            )
            raise Refused(Problem(f"{message} {advice}", name=field))
        return excluded

    def _reasons(self) -> dict[int, Reason]:
        """Later reasons replace earlier ones."""
        selection, reasons = self.selection, dict[int, Reason]()
        if selection.downstream == "list":
            reasons |= dict.fromkeys(
                self.reach.downstream & {*selection.unticked_ids}, Reason.UNTICKED
            )
        reasons |= dict.fromkeys(self._excluded(), Reason.EXCLUDED)
        if selection.leave_out_paused:
            others = {*self.reach.downstream, *self.reach.end_ids}.difference(
                self.reach.starts
            ) & self.tasks.keys()
            paused = {i for i in others if self.tasks[i].paused}
            in_part = {i for i in others if self.tasks[i].has_paused_field}
            reasons |= dict.fromkeys(self.reach.onward(paused | in_part), Reason.AFTER_PAUSED)
            reasons |= dict.fromkeys(in_part, Reason.PAUSED_FIELD)
            reasons |= dict.fromkeys(paused, Reason.PAUSED)
        foreign = (i for i in self.reach.downstream if not self.reach.may(self.tasks[i]))
        return reasons | dict.fromkeys(foreign, Reason.NOT_YOURS)

    def _describe(self, ids: set[int]) -> dict[int, SelectedTask]:
        upstream = self.graph.nearest_upstream(ids)
        isolated = isolated_among(ids, self.graph.parents, self.reach.starts, self.reach.end_ids)
        described = {}
        for task_id in [*(i for i in self.tree if i in ids), *sorted(ids - self.tree.keys())]:
            task = self.tasks[task_id]
            level, _parent_id = self.tree.get(task_id, (0, None))
            described[task_id] = SelectedTask(
                *(task_id, task.workflow, task.version_id, task.node, task.paused),
                level=level,
                isolated=task_id in isolated,
                upstream=upstream[task_id],
            )
        return described

    def _missing_producers(self, ids: set[int]) -> list[MissingProducer]:
        readers: dict[tuple[int, str], list[int]] = {}
        for task_id in sorted(ids):
            node = self.tasks[task_id].node
            for name, producer_id in node.producers.items():
                if producer_id not in ids and name in outer_names(node.rows):
                    readers.setdefault((producer_id, name), []).append(task_id)
        elsewhere = {producer_id for producer_id, _unused in readers} - self.tasks.keys()
        tasks = self.tasks | submitted_tasks(homes_of(elsewhere)) if elsewhere else self.tasks
        return [
            MissingProducer(
                variable=name,
                producer_id=producer_id,
                producer_name=task.full_name
                if self.reach.may(task, Role.VIEWER)
                else _(HIDDEN_NAME),
                reader_ids=tuple(reader_ids),
                can_add=self.reach.may(task),
            )
            for (producer_id, name), reader_ids in readers.items()
            if (task := tasks.get(producer_id))
        ]
