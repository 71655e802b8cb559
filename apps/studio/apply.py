"""Make a project match a document, and submit it: all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.core.exceptions import PermissionDenied
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Refused, prefixed
from apps.params.parameter import Parameter
from apps.params.times import check_timezone
from apps.projects.access import require_role, role_in
from apps.projects.models import Project, Role, User
from apps.projects.parameters import (
    ParameterEntry,
    by_name,
    global_scope,
    parameter_from,
    set_global,
)
from apps.projects.services import change_project, create_project
from apps.sources.models import WAREHOUSE, DataSource
from apps.studio.changes import list_changes, propose
from apps.studio.drafts import save_edit, write_settings, write_spec
from apps.studio.following import bring_in_step
from apps.studio.library import find_dataset, store_shared
from apps.studio.live import set_owner
from apps.studio.models import Task, Workflow
from apps.studio.project_document import ProjectDocument, TaskDocument, Upstream, WorkflowDocument
from apps.studio.schedules.schedule import parse_schedule
from apps.studio.shared import refuse_broken_globals
from apps.studio.specs import Edge, Execution, Kind, TaskSettings, TaskSpec
from apps.studio.submit import lock_project, publish, with_moves
from apps.studio.table_approvals import approve, removed_columns
from apps.studio.tree import create_workflow, delete_workflows
from apps.studio.world import World
from apps.tables.kinds import DEFINED_KINDS
from apps.tables.logical.changes import ANY_CONVERSION
from apps.transactions import writes


@dataclass
class Applied:
    project: str
    submitted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


@writes
def apply_document(
    *,
    user: User,
    document: ProjectDocument,
    prune: bool = False,
    overwrite_drafts: bool = False,
    confirm_table_changes: bool = False,
) -> Applied:
    project = _project_for(user, document)
    globals_before = global_scope(project.pk)
    for entry in document.params:
        set_global(user=user, project=project, entry=entry)
    globals_changed = global_scope(project.pk) != globals_before
    if globals_changed:
        require_role(user, project.pk, Role.ADMIN)

    for shared in document.shared():
        with _at(shared.name):
            store_shared(user, project, shared)

    writer = _Writer(user, project)
    named = [writer.adopt(described, overwrite_drafts) for described in document.workflows]
    for workflow, described in zip(named, document.workflows, strict=True):
        with _at(workflow.name):
            writer.write(workflow, described)
    left_out = [w for w in writer.workflows.values() if w not in named]
    leaving = left_out if prune else []
    bring_in_step(project.pk, without=[workflow.pk for workflow in leaving])
    if confirm_table_changes:
        _confirm_table_changes(user, named)

    applied = Applied(project.name)
    proposals = []
    for workflow in named:
        keys = [change.key for change in list_changes(workflow)]
        if keys or not workflow.version_id:
            proposals.append(propose(workflow, keys))
        else:
            applied.unchanged.append(workflow.name)
    applied.submitted = [proposal.workflow.name for proposal in proposals]
    if proposals:
        publish(user=user, proposals=with_moves(proposals), note="Applied", leaving=leaving)
    delete_workflows(user=user, workflows=leaving)
    (applied.removed if prune else applied.left_out).extend(w.name for w in left_out)
    if globals_changed:
        refuse_broken_globals(project, globals_before)
    return applied


def _confirm_table_changes(user: User, workflows: list[Workflow]) -> None:
    production = World()
    for task in Task.objects.filter(workflow__in=workflows, kind=Kind.TABLE, deleted_at=None):
        drops = removed_columns(task.pk, task.settings, production)
        approve(user=user, task=task, keys=[ANY_CONVERSION, *(drop.key for drop in drops)])


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(*prefixed(place, refusal.problems)) from None


def _project_for(user: User, document: ProjectDocument) -> Project:
    zone = check_timezone(document.timezone) if document.timezone else None
    project = Project.objects.open_to(user).filter(name=document.project).first()
    if project is None:
        if not user.is_superuser:
            raise PermissionDenied(
                f"You are in no project named {document.project}, and only site admins create one."
            )
        return create_project(actor=user, name=document.project, timezone=zone or "UTC")
    require_role(user, project.pk, Role.DEVELOPER)
    lock_project(project.pk)
    if zone and zone != project.timezone:
        require_role(user, project.pk, Role.ADMIN)
        change_project(actor=user, project=project, name=project.name, timezone=zone)
        project.refresh_from_db()
    return project


class _Writer:
    """Writes documents into drafts. Every task gets its id first, so edges can point anywhere."""

    def __init__(self, user: User, project: Project) -> None:
        self.user, self.project = user, project
        self.workflows = {w.name: w for w in project.workflows.filter(deleted_at=None)}
        self.sources = {
            source.name: source.pk for source in DataSource.objects.usable_in(project.pk)
        }
        self.tasks: dict[str, dict[str, Task]] = {}

    def adopt(self, described: WorkflowDocument, overwrite_drafts: bool) -> Workflow:
        workflow = self.workflows.get(described.name)
        if workflow is None:
            workflow = create_workflow(user=self.user, project=self.project, name=described.name)
            self.workflows[workflow.name] = workflow
        elif not overwrite_drafts and (
            edits := [c for c in list_changes(workflow) if c.editor_ids]
        ):
            raise Refused(
                f"{workflow.name} has edits that were never submitted "
                f"({', '.join(change.name for change in edits)}), and applying would lose them. "
                "Submit them first, or apply with overwrite_drafts."
            )
        old = {task.name: task for task in workflow.tasks.filter(deleted_at=None)}
        self.tasks[workflow.name] = tasks = {
            task.name: old.pop(task.name) if task.name in old else self._blank(workflow, task)
            for task in described.tasks
        }
        Task.objects.bulk_create(task for task in tasks.values() if task.pk is None)
        for task in old.values():
            task.deleted_at = timezone.now()
            save_edit(self.user, task, follow=False)
        if workflow.solo and list(tasks) != [workflow.name]:
            workflow.solo = False
            workflow.save(update_fields=["solo"])
        return workflow

    def _blank(self, workflow: Workflow, task: TaskDocument) -> Task:
        return Task(
            project=self.project, workflow=workflow, name=task.name, kind=task.kind, owner=self.user
        )

    def write(self, workflow: Workflow, described: WorkflowDocument) -> None:
        draft = {
            "timezone": described.timezone,
            "allow_overlap": described.allow_overlap,
            "schedule": parse_schedule(described.schedule) if described.schedule else None,
            "params": self._parameters(described.params, workflow.settings.params, in_task=False),
        }
        write_settings(self.user, workflow, draft, follow=False)
        for task in described.tasks:
            with _at(task.name):
                self._write_task(self.tasks[workflow.name][task.name], task, workflow)

    def _write_task(self, task: Task, described: TaskDocument, workflow: Workflow) -> None:
        source, child = described.source or WAREHOUSE, self.workflows.get(described.workflow or "")
        if source not in self.sources:
            raise Refused(f"There is no data source {source}. There is {', '.join(self.sources)}.")
        if described.dataset and described.source:
            self._check_source_of(described.dataset.name, described.source)
        if described.workflow and child is None:
            raise Refused(f"There is no workflow named {described.workflow}.")
        settings = TaskSettings(
            **{
                name: getattr(described, name) for name in (*Execution.model_fields, *DEFINED_KINDS)
            },
            source_id=self.sources[source] if described.kind.runs_sql else None,
            child_id=child.pk if child else None,
            after=tuple(dict.fromkeys(self._edge(up, workflow) for up in described.after)),
        )
        spec = TaskSpec(
            name=described.name,
            kind=described.kind,
            script=described.script,
            params=self._parameters(described.params, task.outline.params, in_task=True),
            settings=settings,
        )
        write_spec(self.user, task, spec, follow=False)
        if described.owner:
            owner = User.objects.filter(username=described.owner).first()
            if owner is None or role_in(owner, self.project.pk) is None:
                raise Refused(f"The owner {described.owner} is not a member of this project.")
            set_owner(user=self.user, task=task, owner=owner)

    def _check_source_of(self, name: str, source: str) -> None:
        if (dataset := find_dataset(self.project, name)) and dataset.source != source:
            message = _("The dataset {name} is on {source}. Leave this task's source out.")
            raise Refused(message.format(name=name, source=dataset.source))

    def _parameters(
        self, entries: list[ParameterEntry], saved: tuple[Parameter, ...], *, in_task: bool
    ) -> tuple[Parameter, ...]:
        old, parameters = by_name(saved), []
        for entry in entries:
            if in_task and entry.value is None and not (entry.secret or entry.ignore):
                entry = entry.model_copy(update={"inherited": True})
            parameters.append(
                parameter_from(
                    entry,
                    old.get(entry.name),
                    user=self.user,
                    project_id=self.project.pk,
                    by_hand=in_task,
                )
            )
        return tuple(parameters)

    def _edge(self, upstream: str | Upstream, own: Workflow) -> Edge:
        if isinstance(upstream, str):
            upstream = Upstream(task=upstream)
        task = upstream.resolve(self._find, within=own.name)
        if task is None:
            raise Refused(f"It is after {upstream.dotted}, but there is no such task.")
        return Edge(task_id=task.pk, previous=upstream.period == "previous", window=upstream.window)

    def _find(self, project: str | None, workflow: str, name: str) -> Task | None:
        if project in (None, self.project.name) and workflow in self.tasks:
            return self.tasks[workflow].get(name)
        projects = Project.objects.open_to(self.user).filter(name=project or self.project.name)
        return Task.objects.filter(
            project__in=projects,
            workflow__name=workflow,
            workflow__deleted_at=None,
            name=name,
            deleted_at=None,
        ).first()
