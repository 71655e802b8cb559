"""Changing what a draft says. Nothing here touches production."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json
from apps.errors import Problem, Refused, refuse_errors
from apps.params.parameter import Parameter
from apps.params.times import check_timezone
from apps.params.values import UNSTORABLE, check_parameter
from apps.projects import audit
from apps.projects.access import role_in
from apps.projects.models import User
from apps.projects.parameters import ParameterEntry, by_name, parameter_from
from apps.sources.models import DataSource
from apps.studio.following import bring_in_step
from apps.studio.models import Task, Workflow
from apps.studio.schedules.schedule import check_fires, parse_schedule
from apps.studio.specs import MAX_PARAMETERS, Edge, TaskSettings, TaskSpec, WorkflowSettings
from apps.studio.submit import lock_project
from apps.studio.world import cycle_refusal
from apps.tables.definition import Definition
from apps.tables.kinds import DEFINED_KINDS
from apps.transactions import writes

MAX_SCRIPT_CHARACTERS = 2_000_000
# The fields of a task that an edit may change.
DRAFTED = (
    *("workflow_id", "name", "kind", "script", "script_revision", "script_saved_by_id", "params"),
    *("options", "digest", "editor_ids", "updated_at", "deleted_at", "detached_edges"),
)


class Conflict(Exception):
    """Somebody saved the script since this editor loaded it. `task` holds their text."""

    def __init__(self, task: Task) -> None:
        self.task = task


def fresh(task: Task) -> Task:
    """Take the project's turn, and read the task again."""
    lock_project(task.project_id)
    task.refresh_from_db()
    return task


def write_spec(user: User, task: Task, spec: TaskSpec, *, follow: bool = True) -> None:
    check_script_text(spec.script)
    before, script = task.digest, task.script
    task.spec = spec
    if task.digest != before:
        if task.script != script:
            task.script_revision += 1
            task.script_saved_by = user
        save_edit(user, task, follow=follow)


def change_spec(user: User, task: Task, **changes: object) -> None:
    before = task.digest
    write_spec(user, task, task.spec.model_copy(update=changes))
    if task.digest != before:
        audit.record_edit(user, "task.edit", f"task:{task.pk}", project_id=task.project_id)


def save_edit(user: User, task: Task, *, follow: bool = True) -> None:
    """Whoever saves many with `follow` off brings the definitions in step afterwards."""
    unchanged = task.is_submitted and not task.deleted_at
    task.editor_ids = [] if unchanged else sorted({*task.editor_ids, user.pk})
    task.updated_at = timezone.now()
    if task.pk:
        # An apply saves thousands, and `save` takes five times as long.
        statements.update(Task, {"id": task.pk}, **{name: getattr(task, name) for name in DRAFTED})
    else:
        task.save()
    if follow and task.kind in DEFINED_KINDS:
        follow_definitions(task.project_id)
        task.refresh_from_db()


def follow_definitions(project_id: int) -> None:
    for task, upstream in bring_in_step(project_id):
        refuse_draft_cycle(task, upstream)


def check_script_text(script: str) -> None:
    if len(script) > MAX_SCRIPT_CHARACTERS:
        raise Refused(
            _("A script can have at most {most:,} characters.").format(most=MAX_SCRIPT_CHARACTERS)
        )
    if found := UNSTORABLE.search(script):
        line = script.count("\n", 0, found.start()) + 1
        message = _("Line {line} holds a NUL character or half a character. Remove it.").format(
            line=line
        )
        raise Refused(Problem(message, line=line))


@writes
def save_script(*, user: User, task: Task, script: str, base_revision: int) -> Task:
    if fresh(task).script != script:
        if task.script_revision != base_revision:
            raise Conflict(task)
        change_spec(user, task, script=script)
    return task


@writes
def save_definition(
    *, user: User, task: Task, definition: Definition, base_digest: str | None = None
) -> Task:
    """`base_digest` is that of the definition which the editor loaded: empty if there was none."""
    settings = fresh(task).settings
    saved = settings.definition
    if saved != definition:
        if base_digest not in (None, saved.digest if saved else ""):
            raise Conflict(task)
        task.script_saved_by = user
        change_spec(user, task, settings=settings.model_copy(update={task.kind: definition}))
    return task


def _with_row(
    rows: Sequence[Parameter], user: User, project_id: int, entry: ParameterEntry, by_hand: bool
) -> tuple[Parameter, ...]:
    saved = by_name(rows)
    old = saved.get(entry.name)
    if by_hand:
        refuse_errors(check_parameter(Parameter(name=entry.name, value="")))
    if old is None and len(saved) >= MAX_PARAMETERS:
        raise Refused(
            _("There can be at most {most:,} parameters here.").format(most=MAX_PARAMETERS)
        )
    by_hand = by_hand or bool(old and old.by_hand)
    saved[entry.name] = parameter_from(
        entry, old, user=user, project_id=project_id, by_hand=by_hand
    )
    return tuple(saved.values())


@writes
def save_task_parameter(
    *, user: User, task: Task, entry: ParameterEntry, by_hand: bool = False
) -> None:
    """A bad value is kept, like a bad script: the dialog marks it and Submit refuses it."""
    rows = fresh(task).outline.params
    change_spec(user, task, params=_with_row(rows, user, task.project_id, entry, by_hand))


@writes
def forget_task_parameter(*, user: User, task: Task, name: str) -> None:
    """A row that still has a placeholder goes back to its defaults."""
    rows = fresh(task).outline.params
    change_spec(user, task, params=tuple(row for row in rows if row.name != name))


@writes
def change_task_settings(*, user: User, task: Task, changes: Mapping[str, Any]) -> None:
    """Change some fields of TaskSettings. Edges have services of their own."""
    options = fresh(task).options
    settings = TaskSettings.checked({**options, **changes, "after": options.get("after", ())})
    project = task.project
    if (
        settings.source_id
        and not DataSource.objects.usable_in(project.pk).filter(pk=settings.source_id).exists()
    ):
        raise Refused(Problem(_("This project has no such data source."), name="source_id"))
    if settings.child_id and not project.workflows.filter(pk=settings.child_id).exists():
        raise Refused(Problem(_("This project has no such workflow."), name="child_id"))
    if settings.child_id == task.workflow_id:
        raise Refused(Problem(_("A workflow cannot start itself."), name="child_id"))
    change_spec(user, task, settings=settings)


def write_edges(user: User, task: Task, edges: Iterable[Edge]) -> None:
    change_spec(user, task, settings=task.settings.model_copy(update={"after": tuple(edges)}))


def _other_edges(task: Task, upstream_id: int, previous: bool) -> list[Edge]:
    return [e for e in task.settings.after if (e.task_id, e.previous) != (upstream_id, previous)]


@writes
def add_edge(*, user: User, task: Task, edge: Edge) -> None:
    """Make `task` wait for an upstream task, or change the window of that edge."""
    upstream = Task.objects.filter(pk=edge.task_id, deleted_at=None).first()
    if upstream is None or role_in(user, upstream.project_id) is None:
        raise Refused(Problem(_("There is no such task."), name="after"))
    others = _other_edges(fresh(task), edge.task_id, edge.previous)
    if not edge.previous:
        refuse_draft_cycle(task, upstream)
    write_edges(user, task, [*others, edge.model_copy(update={"derived": False})])


@writes
def remove_edge(*, user: User, task: Task, upstream_id: int, previous: bool = False) -> None:
    others = _other_edges(fresh(task), upstream_id, previous)
    if any(edge.derived and edge not in others for edge in task.settings.after):
        message = _("This edge follows from what {task} reads. Change its definition instead.")
        raise Refused(Problem(message.format(task=task.name), name="after"))
    write_edges(user, task, others)


def refuse_draft_cycle(task: Task, upstream: Task) -> None:
    """Refuse an edge from `upstream` if its draft already waits for `task`."""
    drafts = Task.objects.filter(project=task.project_id, deleted_at=None)
    known: dict[int, Task] = {}
    leads_to: dict[int, int | None] = {upstream.pk: None}
    frontier = [upstream.pk]
    while frontier and task.pk not in leads_to:
        current = frontier.pop()
        if current not in known:
            known |= drafts.filter(workflow__tasks=current).only("name", "options").in_bulk()
        for edge in known[current].settings.after if current in known else ():
            if not edge.previous and edge.task_id not in leads_to:
                leads_to[edge.task_id] = current
                frontier.append(edge.task_id)
    if task.pk in leads_to:
        names, step = [task.name], leads_to[task.pk]
        while step is not None:
            names.append(known[step].name)
            step = leads_to[step]
        raise cycle_refusal([*names, task.name], task.pk)


def write_settings(
    user: User, workflow: Workflow, draft: Mapping[str, Any], *, follow: bool = True
) -> None:
    """An empty time zone means the project's."""
    zone = check_timezone(draft["timezone"]) if draft.get("timezone") else None
    stored = as_json(WorkflowSettings.checked({**draft, "timezone": zone or "UTC"}))
    stored = {key: value for key, value in (stored | {"timezone": zone}).items() if value}
    if stored != workflow.draft:
        had_slots, workflow.draft = "schedule" in workflow.draft, stored
        workflow.editor_ids = sorted({*workflow.editor_ids, user.pk})
        statements.update(
            Workflow, {"id": workflow.pk}, draft=stored, editor_ids=workflow.editor_ids
        )
        subject = f"workflow:{workflow.pk}"
        audit.record_edit(user, "workflow.edit", subject, project_id=workflow.project_id)
        if follow and had_slots != ("schedule" in stored):
            follow_definitions(workflow.project_id)


def _fresh_workflow(workflow: Workflow) -> Workflow:
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    return workflow


@writes
def set_schedule(
    *,
    user: User,
    workflow: Workflow,
    schedule: str | dict[str, Any] | None,
    zone: str = "",
    allow_overlap: bool = False,
) -> None:
    parsed = parse_schedule(schedule) if schedule else None
    changes = {"schedule": parsed, "timezone": zone, "allow_overlap": allow_overlap}
    write_settings(user, workflow, _fresh_workflow(workflow).draft | changes)
    if parsed:
        check_fires(parsed, workflow.settings.timezone, timezone.now())


@writes
def save_workflow_parameter(*, user: User, workflow: Workflow, entry: ParameterEntry) -> None:
    refuse_errors(check_parameter(Parameter(name=entry.name, value="")))
    rows = _fresh_workflow(workflow).settings.params
    params = _with_row(rows, user, workflow.project_id, entry, by_hand=False)
    write_settings(user, workflow, workflow.draft | {"params": params})


@writes
def delete_workflow_parameter(*, user: User, workflow: Workflow, name: str) -> None:
    params = [row for row in _fresh_workflow(workflow).settings.params if row.name != name]
    write_settings(user, workflow, workflow.draft | {"params": params})
