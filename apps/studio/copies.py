"""Duplicating a task or a workflow. A copy is a draft, and shares nothing with its original."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import QuerySet

from apps.errors import Refused
from apps.params.parameter import Parameter
from apps.projects import audit
from apps.projects.models import User
from apps.projects.names import LONGEST_NAME
from apps.projects.secrets import reveal_secret, store_secret
from apps.sources.models import DataSource
from apps.studio import tree
from apps.studio.copied_tables import SUFFIX, give_own_tables
from apps.studio.drafts import follow_definitions, fresh, write_settings
from apps.studio.models import Task, Workflow
from apps.studio.readings import dialect_of, read_script
from apps.studio.specs import Kind
from apps.studio.submit import lock_project
from apps.transactions import writes


@dataclass
class Copy:
    made: Task | Workflow
    # Secret parameters that could not be read, so the copy has them without a value.
    lost_secrets: set[str] = field(default_factory=set)

    @cached_property
    def shared_tables(self) -> list[str]:
        """Those that its SQL scripts write, just as the original's do."""
        made = self.made
        tasks = [made] if isinstance(made, Task) else list(made.tasks.filter(kind=Kind.SQL))
        sources = DataSource.objects.usable_in(made.project_id).in_bulk()
        readings = (
            read_script(task.script, Kind.SQL, dialect_of(sources.get(task.settings.source_id)))
            for task in tasks
            if task.kind == Kind.SQL
        )
        return sorted({table for reading in readings for table in reading.tables})


@writes
def duplicate_task(*, user: User, task: Task) -> Copy:
    """The copy waits for the same upstream tasks. Nothing waits for it."""
    lost: set[str] = set()
    home = fresh(task).workflow
    if home.solo:
        home = _copy_workflow(user, home, lost)
        name = home.name
    else:
        tree.make_room(home)
        name = _name_for(task.name, home.tasks.all())
    (made,) = _copy_tasks(user, [(task, name)], home, lost)
    made.refresh_from_db()
    audit.record(user, "task.copy", f"task:{made.pk}", project_id=task.project_id, of=task.pk)
    return Copy(made, lost)


@writes
def duplicate_workflow(*, user: User, workflow: Workflow) -> Copy:
    """Edges between its tasks join their copies. Edges to other workflows stay as they are."""
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    tasks = list(workflow.tasks.filter(deleted_at=None).order_by("pk"))
    if workflow.solo and tasks:
        return duplicate_task(user=user, task=tasks[0])
    lost: set[str] = set()
    made = _copy_workflow(user, workflow, lost)
    _copy_tasks(user, [(task, task.name) for task in tasks], made, lost)
    subject = f"workflow:{made.pk}"
    audit.record(user, "workflow.copy", subject, project_id=made.project_id, of=workflow.pk)
    return Copy(made, lost)


def _name_for(name: str, siblings: QuerySet) -> str:
    return tree.numbered_name(name[: LONGEST_NAME - len(SUFFIX)] + SUFFIX, tree.names_in(siblings))


def _copy_workflow(user: User, original: Workflow, lost: set[str]) -> Workflow:
    project = original.project
    name = _name_for(original.name, project.workflows.all())
    made = tree.create_workflow(
        user=user, project=project, name=name, solo=original.solo, folder=original.folder
    )
    params = _with_own_secrets(project.pk, original.settings.params, lost)
    write_settings(user, made, original.draft | {"params": params})
    return made


def _copy_tasks(
    user: User, named: list[tuple[Task, str]], home: Workflow, lost: set[str]
) -> list[Task]:
    copies = {}
    for original, name in named:
        spec = original.spec
        params = _with_own_secrets(home.project_id, spec.params, lost)
        copy = Task(project_id=home.project_id, workflow=home, owner=user, editor_ids=[user.pk])
        copy.spec = spec.model_copy(update={"name": name, "params": params})
        copies[original.pk] = copy
    Task.objects.bulk_create(copies.values(), batch_size=500)
    for copy in copies.values():
        settings = copy.settings
        edges = tuple(
            edge.model_copy(update={"task_id": copies[edge.task_id].pk})
            if edge.task_id in copies
            else edge
            for edge in settings.after
        )
        if edges != settings.after:
            settings = settings.model_copy(update={"after": edges})
            copy.spec = copy.spec.model_copy(update={"settings": settings})
            copy.save(update_fields=["options", "digest"])
    give_own_tables(user, home.project, list(copies.values()))
    follow_definitions(home.project_id)
    return list(copies.values())


def _with_own_secrets(
    project_id: int, rows: Iterable[Parameter], lost: set[str]
) -> tuple[Parameter, ...]:
    def own(row: Parameter) -> Parameter:
        if row.secret_id is None:
            return row
        try:
            secret_id = store_secret(project_id, reveal_secret(project_id, row.secret_id))
        except Refused:
            lost.add(row.name)
            secret_id = None
        return row.model_copy(update={"secret_id": secret_id})

    return tuple(own(row) for row in rows)
