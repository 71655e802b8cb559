"""What lies downstream of a backfill's start, and how much of it the user may see and run."""

from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.backfills.request import Selection
from apps.backfills.selection_graph import SubmittedTask, TaskGraph, homes_of
from apps.backfills.selection_names import tasks_named
from apps.errors import Problem, Refused
from apps.projects.access import roles_of
from apps.projects.models import Role, User
from apps.studio.graphs import reachable
from apps.studio.models import Workflow

HIDDEN_NAME = gettext_noop("a task in another project")


class Reach:
    def __init__(self, user: User, workflow: Workflow, selection: Selection) -> None:
        self.workflow, self.start_id = workflow, selection.task_id
        self.roles = roles_of(user)
        self.end_ids = selection.end_ids
        self.graph = TaskGraph(
            {workflow.pk, *homes_of([*self.end_ids, *selection.added_ids])},
            onward=selection.downstream != "none" or bool(selection.excluded_outputs.strip()),
        )
        self.tasks = self.graph.tasks
        self.starts = self._starts()
        self.tree = self.graph.levels(self.starts)
        self.downstream = self.tree.keys() - self.starts

    def _starts(self) -> list[int]:
        own = [task.id for task in self.tasks.values() if task.workflow.pk == self.workflow.pk]
        task_id = self.start_id
        if own and task_id is None:
            return own
        if task_id is not None and task_id in own:
            return [task_id]
        message = _("This task is not in production, and a backfill runs what is. Submit it first.")
        if task_id is None:
            message = _(
                "{name} is not in production, and a backfill runs what is. Submit it first."
            ).format(name=self.workflow.name)
        raise Refused(Problem(message, name="task_id"))

    def may(self, task: SubmittedTask, role: Role = Role.OPERATOR) -> bool:
        return self.roles.get(task.workflow.project_id, -1) >= role

    def operable(self, task_ids: Collection[int], field: str) -> set[int]:
        for task in map(self.tasks.get, task_ids):
            if task is None or not self.may(task, Role.VIEWER):
                cause = _(
                    "A chosen task is not in production in a project that you operate. "
                    "Leave it out."
                )
            elif not self.may(task):
                cause = _(
                    "{full_name} is in {project}, not a project that you operate. Leave it out."
                ).format(full_name=task.full_name, project=task.project)
            else:
                continue
            raise Refused(Problem(cause, name=field))
        return set(task_ids)

    def onward(self, task_ids: Collection[int]) -> set[int]:
        """Their downstream. An edge to a previous period may lead back to the start: stop there."""
        children = {i: self.graph.children[i] for i in self.downstream}
        return reachable(task_ids, children) & self.downstream

    def named(self, text: str, field: str) -> set[int]:
        known = (self.tasks[i] for i in {*self.tree, *self.end_ids} & self.tasks.keys())
        start = self.tasks[self.start_id].full_name if self.start_id else self.workflow.name
        visible = (task for task in known if self.may(task, Role.VIEWER))
        return tasks_named(text, visible, field=field, start=start)

    def as_tree(self, offered: set[int]) -> Iterator[int]:
        stack = self.starts[::-1]
        while stack:
            parent = stack.pop()
            if parent in offered:
                yield parent
            below = [i for i in self.graph.children[parent] if self.tree[i][1] == parent]
            stack += sorted(
                offered.intersection(below), key=lambda i: (self.tasks[i].name, i), reverse=True
            )
