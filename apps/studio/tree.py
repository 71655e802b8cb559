"""Creating, renaming, moving, deleting and restoring workflows and tasks."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json
from apps.errors import Problem, Refused, refuse_errors
from apps.projects import audit
from apps.projects.models import Project, User
from apps.projects.names import LONGEST_NAME, clean_name
from apps.sources.models import WAREHOUSE
from apps.studio.approval_requests import ask, close_overtaken, needs_approval
from apps.studio.drafts import (
    follow_definitions,
    fresh,
    refuse_draft_cycle,
    save_edit,
    write_edges,
    write_spec,
)
from apps.studio.folders import current, move_workflow
from apps.studio.links import dependant_problems, link_problems, refuse_cycles
from apps.studio.models import Folder, SubmitRequest, Task, Workflow
from apps.studio.plans import load_plan
from apps.studio.specs import MAX_TASKS, Edge, Kind, TaskSettings, TaskSpec
from apps.studio.submit import lock_project
from apps.studio.world import World, submitted_outline
from apps.transactions import writes


def _free_name(siblings: QuerySet, text: str, what: str, keeping: int | None = None) -> str:
    name = clean_name(text, what)
    if siblings.filter(name=name, deleted_at=None).exclude(pk=keeping or 0).exists():
        raise Refused(
            Problem(
                _("The name {name} is taken here. Choose another.").format(name=name), name="name"
            )
        )
    return name


def numbered_name(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, or the first of wanted_2, wanted_3... that is free, cut to fit."""
    name, number = wanted[:LONGEST_NAME].strip(), 1
    while name in taken:
        number += 1
        suffix = f"_{number}"
        name = wanted[: LONGEST_NAME - len(suffix)] + suffix
    return name


def names_in(siblings: QuerySet) -> set[str]:
    return set(siblings.filter(deleted_at=None).values_list("name", flat=True))


@writes
def create_workflow(
    *, user: User, project: Project, name: str, solo: bool = False, folder: Folder | None = None
) -> Workflow:
    lock_project(project.pk)
    name = _free_name(project.workflows.all(), name, "script" if solo else "workflow")
    return add_workflow(
        user, Workflow(project=project, name=name, solo=solo, folder=current(folder))
    )


def add_workflow(user: User, workflow: Workflow) -> Workflow:
    """Call with the project locked, and a name that is free."""
    statements.insert(workflow)
    audit.record(user, "workflow.create", f"workflow:{workflow.pk}", project_id=workflow.project_id)
    return workflow


@writes
def create_task(*, user: User, workflow: Workflow, name: str, kind: Kind, script: str = "") -> Task:
    lock_project(workflow.project_id)
    name = _free_name(workflow.tasks.all(), name, "task")
    make_room(workflow)
    source = workflow.project.sources.filter(name=WAREHOUSE).first() if kind.runs_sql else None
    settings = TaskSettings(source_id=source.pk if source else None)
    task = Task(project=workflow.project, workflow=workflow, owner=user)
    write_spec(user, task, TaskSpec(name=name, kind=kind, script=script, settings=settings))
    _record(user, "task.create", task)
    return task


def _record(user: User, action: str, task: Task, **detail: object) -> None:
    audit.record(user, action, f"task:{task.pk}", project_id=task.project_id, **detail)


@writes
def create_script(
    *,
    user: User,
    project: Project,
    name: str,
    kind: Kind,
    script: str = "",
    folder: Folder | None = None,
) -> Task:
    """A script on its own: a workflow of one."""
    workflow = create_workflow(user=user, project=project, name=name, solo=True, folder=folder)
    return create_task(user=user, workflow=workflow, name=name, kind=kind, script=script)


def make_room(workflow: Workflow) -> None:
    count = workflow.tasks.filter(deleted_at=None).count()
    if count >= MAX_TASKS:
        raise Refused(
            _("A workflow can have at most {most:,} tasks. Start another.").format(most=MAX_TASKS)
        )
    if count and workflow.solo:
        workflow.solo = False
        workflow.save(update_fields=["solo"])


@writes
def rename_workflow(*, user: User, workflow: Workflow, name: str) -> None:
    """A workflow's name is not part of a version, so this takes effect at once."""
    lock_project(workflow.project_id)
    old = workflow.name
    workflow.name = _free_name(workflow.project.workflows.all(), name, "workflow", workflow.pk)
    workflow.save(update_fields=["name"])
    subject = f"workflow:{workflow.pk}"
    audit.record(user, "workflow.rename", subject, project_id=workflow.project_id, was=old)


@writes
def rename_task(*, user: User, task: Task, name: str) -> None:
    name = _free_name(fresh(task).workflow.tasks.all(), name, "task", task.pk)
    if task.workflow.solo:
        rename_workflow(user=user, workflow=task.workflow, name=name)
    _record(user, "task.rename", task, was=task.name)
    write_spec(user, task, task.spec.model_copy(update={"name": name}))


@writes
def move_task(
    *, user: User, task: Task, workflow: Workflow | None, folder: Folder | None = None
) -> None:
    """Move a draft to a workflow, or else on its own to `folder`. Production follows at Submit."""
    old = fresh(task).workflow
    if workflow == old:
        return
    if workflow is None and old.solo:
        move_workflow(user=user, workflow=old, folder=folder)
        return
    if workflow is None:
        workflow = create_workflow(
            user=user, project=task.project, name=task.name, solo=True, folder=folder
        )
    if workflow.project_id != task.project_id or workflow.deleted_at:
        raise Refused(_("A task can only move to a workflow of its own project."))
    _free_name(workflow.tasks.all(), task.name, "task")
    make_room(workflow)
    task.workflow = workflow
    save_edit(user, task)
    _record(user, "task.move", task, was=old.name, workflow=workflow.name)
    if old.solo:
        # It stays in sight while it has a version to run or settings to copy from.
        old.solo = False
        old.deleted_at = None if old.version_id or old.draft else timezone.now()
        old.save(update_fields=["solo", "deleted_at"])


@writes
def delete_task(*, user: User, task: Task) -> SubmitRequest | None:
    """A submitted task leaves production at the next Submit; a script on its own, at once."""
    if fresh(task).workflow.solo:
        return delete_workflows(user=user, workflows=[task.workflow])
    if task.deleted_at:
        return None
    task.detached_edges = {}
    for other in task.workflow.tasks.filter(deleted_at=None).exclude(pk=task.pk).defer("script"):
        edges = other.settings.after
        if detached := [as_json(edge) for edge in edges if edge.task_id == task.pk]:
            task.detached_edges[str(other.pk)] = detached
            write_edges(user, other, (edge for edge in edges if edge.task_id != task.pk))
    task.deleted_at = timezone.now()
    save_edit(user, task)
    _record(user, "task.delete", task)
    return None


@writes
def restore_task(*, user: User, task: Task) -> None:
    if fresh(task).workflow.deleted_at:
        restore_workflow(user=user, workflow=task.workflow)
    if not task.deleted_at:
        return
    _free_name(task.workflow.tasks.all(), task.name, "task")
    make_room(task.workflow)
    detached, task.detached_edges, task.deleted_at = task.detached_edges, {}, None
    save_edit(user, task)
    _record(user, "task.restore", task)
    for other in Task.objects.filter(pk__in=detached):
        edges = [Edge.model_validate(edge) for edge in detached[str(other.pk)]]
        if not all(edge.previous for edge in edges):
            refuse_draft_cycle(other, task)
        write_edges(user, other, [*other.settings.after, *edges])


@writes
def delete_workflows(*, user: User, workflows: Collection[Workflow]) -> SubmitRequest | None:
    """They are of one project. Returns the request, if leaving production needs approval."""
    for workflow in workflows:
        lock_project(workflow.project_id)
        workflow.refresh_from_db()
    refuse_needed(user, workflows)
    if any(w.version_id and not w.deleted_at and needs_approval(w.project_id) for w in workflows):
        return ask(user, leaving=workflows)
    remove_workflows(user, workflows)
    return None


def refuse_needed(user: User, leaving: Collection[Workflow]) -> None:
    together = [workflow.pk for workflow in leaving]
    for workflow in leaving:
        refuse_errors(dependant_problems(workflow, None, World(user=user), unless_in=together))


def remove_workflows(user: User, workflows: Collection[Workflow]) -> None:
    """Their schedules stop at once. History stays, and so does all that restoring needs."""
    for workflow in workflows:
        workflow.deleted_at, workflow.next_due = timezone.now(), None
        workflow.save(update_fields=["deleted_at", "next_due"])
        subject = f"workflow:{workflow.pk}"
        audit.record(user, "workflow.delete", subject, project_id=workflow.project_id)
    for project_id in {workflow.project_id for workflow in workflows}:
        follow_definitions(project_id)
        close_overtaken(user, project_id)


@writes
def restore_workflow(*, user: User, workflow: Workflow) -> None:
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    if not workflow.deleted_at:
        return
    _free_name(workflow.project.workflows.all(), workflow.name, "workflow")
    if workflow.version_id and (
        needs_approval(workflow.project_id)
        or Task.objects.filter(submitted_in=workflow).count()
        < len(load_plan(workflow.version_id).nodes)
    ):
        # Its return needs approval, or some of its tasks run elsewhere: it comes back as a draft.
        workflow.version = None
        workflow.links.all().delete()
        Task.objects.filter(submitted_in=workflow).update(submitted_in=None, submitted_digest="")
    now = timezone.now()
    tick = workflow.timeline.next_after(now) if workflow.version_id else None
    workflow.deleted_at, workflow.next_due = None, tick.plan_time if tick else None
    workflow.save()
    if outline := submitted_outline(workflow):
        world = World([outline], user)
        refuse_errors(link_problems(outline, world))
        refuse_cycles([outline], world)
    follow_definitions(workflow.project_id)
    subject = f"workflow:{workflow.pk}"
    audit.record(user, "workflow.restore", subject, project_id=workflow.project_id)
