"""Putting a version, or one of its tasks, back into the draft. Production follows at Submit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.documents import as_json, digest_of
from apps.errors import Refused
from apps.params.parameter import Parameter
from apps.projects import audit
from apps.projects.models import User
from apps.studio import tree
from apps.studio.changes import specs_of, submitted_settings
from apps.studio.drafts import follow_definitions, save_edit, write_settings, write_spec
from apps.studio.following import load_shelves
from apps.studio.models import Task, Version, Workflow
from apps.studio.plans import load_plan
from apps.studio.specs import TaskSpec, WorkflowSettings
from apps.studio.submit import lock_project
from apps.studio.world import draft_outline
from apps.transactions import writes


@dataclass
class Step:
    task: Task
    what: Literal["changed", "undeleted", "moved", "deleted"]
    # None for a task that the version does not have.
    spec: TaskSpec | None

    @property
    def name(self) -> str:
        return self.spec.name if self.spec else self.task.name

    @property
    def loses_edits(self) -> bool:
        is_replaced = self.spec is None or digest_of(as_json(self.spec)) != self.task.digest
        return is_replaced and self.task.digest != self.task.submitted_digest


@dataclass
class Restoration:
    """What restoring would do to the draft."""

    workflow: Workflow
    steps: list[Step] = field(default_factory=list)
    # None if they stay as they are.
    settings: WorkflowSettings | None = None
    # How many edges are left out, because the task that they come from is deleted.
    lost_edges: int = 0

    @property
    def is_empty(self) -> bool:
        return not self.steps and self.settings is None

    @property
    def shared_changed(self) -> list[str]:
        """The datasets, metrics and filters that it cannot put back, as they are the project's."""
        specs = (step.spec for step in self.steps if step.spec)
        used = {each for spec in specs for each in spec.settings.library.shared()}
        saved = load_shelves(self.workflow.project_id).shared() if used else ()
        return sorted(each.name for each in used - {each.as_used() for each in saved})

    @property
    def loses_settings(self) -> bool:
        return bool(self.settings) and self.workflow.settings != submitted_settings(self.workflow)

    @property
    def digest(self) -> str:
        """Of the drafts that it would replace."""
        tasks = [(step.task.pk, step.what, step.task.digest) for step in self.steps]
        return digest_of([tasks, self.workflow.draft if self.settings else None])


def restoration_of(workflow: Workflow, version: Version, task_id: int | None) -> Restoration:
    plan, is_whole = load_plan(version.pk), task_id is None
    nodes = {pk: node for pk, node in plan.nodes.items() if is_whole or pk == task_id}
    if not is_whole and not nodes:
        raise Refused(_("Version {number} does not have this task.").format(number=version.number))
    here = Q(workflow=workflow, deleted_at=None) if is_whole else Q()
    tasks = (
        Task.objects.filter(here | Q(pk__in=nodes)).prefetch_related("workflow").order_by("name")
    )
    specs = specs_of(nodes)
    upstream_ids = {edge.task_id for spec in specs.values() for edge in spec.settings.after}
    is_gone = Q(deleted_at__isnull=False) | Q(workflow__deleted_at__isnull=False) | here
    gone = set(
        Task.objects.filter(is_gone, pk__in=upstream_ids - specs.keys()).values_list(
            "pk", flat=True
        )
    )
    restoration = Restoration(workflow)
    for task in tasks:
        if (spec := specs.get(task.pk)) is None:
            restoration.steps.append(Step(task, "deleted", None))
            continue
        edges = tuple(edge for edge in spec.settings.after if edge.task_id not in gone)
        restoration.lost_edges += len(spec.settings.after) - len(edges)
        settings = spec.settings.model_copy(update={"after": edges})
        params = _still_secret(spec.params, task.outline.params)
        spec = spec.model_copy(update={"settings": settings, "params": params})
        if task.deleted_at or task.workflow.deleted_at:
            restoration.steps.append(Step(task, "undeleted", spec))
        elif task.workflow_id != workflow.pk:
            restoration.steps.append(Step(task, "moved", spec))
        elif digest_of(as_json(spec)) != task.digest:
            restoration.steps.append(Step(task, "changed", spec))
    params = _still_secret(plan.settings.params, workflow.settings.params)
    wanted = plan.settings.model_copy(update={"params": params})
    if is_whole and wanted != workflow.settings:
        restoration.settings = wanted
    return restoration


def _still_secret(old: Sequence[Parameter], drafted: Sequence[Parameter]) -> tuple[Parameter, ...]:
    """A value that was made secret since must not come back in the open."""
    secrets = {parameter.name: parameter for parameter in drafted if parameter.secret_id}
    return tuple(secrets.get(p.name, p) if p.value else p for p in old)


@writes
def restore_version(
    *, user: User, workflow: Workflow, version: Version, task_id: int | None = None, seen: str
) -> None:
    """`seen` is the digest of the restoration that the user agreed to."""
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    if workflow.deleted_at:
        raise Refused(_("{name} has been deleted. Restore it first.").format(name=workflow.name))
    restoration = restoration_of(workflow, version, task_id)
    if restoration.digest != seen:
        raise Refused(_("The draft changed while you were looking. Check the list, then restore."))
    _write_tasks(user, workflow, restoration.steps, is_whole=task_id is None)
    workflow.refresh_from_db()
    if settings := restoration.settings:
        draft = as_json(settings)
        if settings.timezone == workflow.project.timezone and "timezone" not in workflow.draft:
            del draft["timezone"]
        write_settings(user, workflow, draft, follow=False)
    follow_definitions(workflow.project_id)
    # Ordering the tasks refuses a cycle.
    order = (outline := draft_outline(workflow)).order
    if workflow.solo and order and (name := outline.tasks[order[0]].name) != workflow.name:
        tree.rename_workflow(user=user, workflow=workflow, name=name)
    audit.record(
        user,
        "version.restore",
        f"workflow:{workflow.pk}",
        project_id=workflow.project_id,
        version=version.number,
        task=task_id,
    )


def _write_tasks(user: User, workflow: Workflow, steps: Sequence[Step], is_whole: bool) -> None:
    # A task whose name or place changes is deleted meanwhile, so that two may swap names.
    aside = [step for step in steps if step.what != "changed" or step.name != step.task.name]
    for step in aside:
        step.task.deleted_at = step.task.deleted_at or timezone.now()
        if is_whole:
            # The version has all the edges that count.
            step.task.detached_edges = {}
        save_edit(user, step.task, follow=False)
    for step in steps:
        if step.spec:
            write_spec(user, step.task, step.spec, follow=False)
    for task in (step.task for step in aside if step.spec):
        if workflow.tasks.filter(name=task.name, deleted_at=None).exists():
            message = _("Another task is now named {name}. Rename that one, then restore.")
            raise Refused(message.format(name=task.name))
        if task.workflow.deleted_at:
            task.workflow = workflow
            save_edit(user, task, follow=False)
        tree.move_task(user=user, task=task, workflow=workflow)
        tree.restore_task(user=user, task=task)
