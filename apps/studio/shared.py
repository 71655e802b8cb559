"""Changing a parameter without breaking the submitted tasks that read it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from apps.errors import Problem, Refused, refuse_errors
from apps.languages import listed
from apps.params.context import Context
from apps.params.parameter import Parameter, Source, ValueType
from apps.params.resolver import Resolved, Resolver, resolve_scope
from apps.projects import audit
from apps.projects.models import GlobalParameter, Project, Secret, User
from apps.projects.parameters import (
    ParameterEntry,
    by_name,
    global_scope,
    record_change,
    set_global,
)
from apps.projects.secrets import reveal_secret
from apps.studio import drafts
from apps.studio.compiler import Compiler
from apps.studio.models import Task, Workflow
from apps.studio.plans import Plan, load_plan, load_plans
from apps.studio.scoping import Scoping
from apps.studio.submit import lock_project
from apps.studio.usage import Demand, Scope, Usage, rows_touching, submitted_demand, usage_in
from apps.studio.world import draft_outline
from apps.transactions import writes

NAMED_TASKS = 20


@dataclass(frozen=True, slots=True)
class Production:
    """A submitted workflow, with the shared parameters that it has or would have."""

    workflow: Workflow
    plan: Plan
    demand: Demand
    params: Scope
    globals_: Scope

    def having(self, source: Source, rows: Scope) -> "Production":
        params, globals_ = (self.params, rows) if source is Source.GLOBAL else (rows, self.globals_)
        return Production(self.workflow, self.plan, self.demand, params, globals_)

    def usage(self, source: Source, name: str) -> Usage:
        return self.demand.usage(self.params, self.globals_, source, name)

    def rows_touching(self, task_id: int, name: str) -> set[str]:
        return rows_touching(self.plan.nodes[task_id], self.params, self.globals_, name)

    def values(self, task_id: int, names: Collection[str], now: datetime) -> list[Resolved]:
        """Some of a task's values before any run: its variables have none yet."""
        node = self.plan.nodes[task_id]
        scopes = {
            Source.VARIABLE: {name: Parameter(name=name) for name in node.producers},
            Source.WORKFLOW: self.params,
            Source.GLOBAL: self.globals_,
        }
        context = Context(now, self.plan.settings.timezone, task_id, node.name, "<owner>")
        resolver = Resolver(node.rows, scopes, context, None, before_run=True)
        return [resolver.resolve(row)[0] for row in node.rows if row.name in names]

    def full_name(self, task_id: int) -> str:
        name = self.plan.nodes[task_id].name
        return name if self.workflow.solo else f"{self.workflow.name}.{name}"


def in_production(project: Project, **filters: object) -> list[Production]:
    submitted = project.workflows.filter(deleted_at=None, version__isnull=False, **filters)
    workflows = submitted.only("project", "name", "solo", "version").order_by("name")
    versions = {workflow.version_id: workflow for workflow in workflows if workflow.version_id}
    globals_ = global_scope(project.pk)
    return [
        Production(
            versions[pk], plan, submitted_demand(pk), by_name(plan.settings.params), globals_
        )
        for pk, plan in load_plans(versions).items()
    ]


def _refuse_needed(name: str, verb: str, readers: Sequence[str], advice: str) -> None:
    if readers:
        tasks = listed(readers, NAMED_TASKS)
        raise Refused(
            _("{name} cannot be {verb}: submitted tasks need it ({tasks}). {advice}").format(
                name=name, verb=verb, tasks=tasks, advice=advice
            )
        )


@writes
def change_global(*, user: User, project: Project, entry: ParameterEntry) -> GlobalParameter:
    lock_project(project.pk)
    before = global_scope(project.pk)
    row = set_global(user=user, project=project, entry=entry)
    refuse_broken_globals(project, before)
    if entry.name in before and not entry.secret:
        Secret.objects.filter(project=project, pk=before[entry.name].secret_id or 0).delete()
    return row


@writes
def delete_global(*, user: User, project: Project, name: str) -> None:
    lock_project(project.pk)
    before = global_scope(project.pk)
    if name not in before:
        return
    _refuse_needed_global(project, name, pgettext("cannot be", "deleted"))
    project.parameters.filter(name=name).delete()
    Secret.objects.filter(project=project, pk=before[name].secret_id or 0).delete()
    record_change(user, project.pk, f"global:{name}", before[name], None)
    refuse_broken_globals(project, before)


@writes
def rename_global(*, user: User, project: Project, name: str, to: str) -> None:
    lock_project(project.pk)
    row = _global(project, name)
    _refuse_needed_global(project, name, pgettext("cannot be", "renamed"))
    old = row.parameter
    entry = old.model_dump(include=set(ParameterEntry.model_fields)) | {"name": to}
    if old.secret_id:
        # Stored anew: under its old name, the limit on workflows would no longer hold.
        entry |= {"secret": True, "value": reveal_secret(project.pk, old.secret_id)}
    if project.parameters.filter(name=to).exists():
        raise Refused(_("There is already a parameter named {to}.").format(to=to))
    delete_global(user=user, project=project, name=name)
    renamed = change_global(user=user, project=project, entry=ParameterEntry.checked(entry))
    renamed.workflow_ids = row.workflow_ids
    renamed.save(update_fields=["workflow_ids"])


@writes
def limit_secret(
    *, user: User, project: Project, name: str, workflow_ids: Collection[int] | None
) -> None:
    """None allows every workflow, future ones too."""
    lock_project(project.pk)
    row = _global(project, name)
    if row.parameter.secret_id is None:
        raise Refused(_("{name} is not a secret, so every workflow may use it.").format(name=name))
    ids = names = None
    if workflow_ids is not None:
        chosen = dict(project.workflows.filter(pk__in=workflow_ids).values_list("pk", "name"))
        ids, names = sorted(chosen), sorted(chosen.values())
    if ids != row.workflow_ids:
        row.workflow_ids = ids
        row.save(update_fields=["workflow_ids"])
        subject = f"global:{name}"
        audit.record(user, "parameter.access", subject, project_id=project.pk, workflows=names)


def _global(project: Project, name: str) -> GlobalParameter:
    row = project.parameters.filter(name=name).first()
    if row is None:
        raise Refused(
            _("There is no global parameter named {name}. Save it first.").format(name=name)
        )
    return row


def _refuse_needed_global(project: Project, name: str, verb: str) -> None:
    readers = [
        production.full_name(task_id)
        for production in in_production(project)
        for task_id in production.usage(Source.GLOBAL, name).readers
    ]
    _refuse_needed(name, verb, readers, _("Change and submit them first."))


def refuse_broken_globals(project: Project, before: Scope) -> None:
    """Refuse if a global, or a value of a submitted task, resolved before and no longer does."""
    after, now = global_scope(project.pk), timezone.now()
    context = Context(now, project.timezone, 0, "task", "owner")
    for resolved in resolve_scope(Source.GLOBAL, {Source.GLOBAL: after}, context):
        refuse_errors(resolved.problems)
    if changed := [name for name in before if before[name] != after.get(name)]:
        broken = (_broken(new, before, changed, now) for new in in_production(project))
        refuse_errors(list(islice(chain.from_iterable(broken), NAMED_TASKS)))


def _broken(
    new: Production, before: Scope, changed: Sequence[str], now: datetime
) -> Iterator[Problem]:
    touched: dict[int, set[str]] = defaultdict(set)
    for name in changed:
        for task_id in new.usage(Source.GLOBAL, name).readers:
            touched[task_id] |= new.rows_touching(task_id, name)
    for task_id, names in touched.items():
        # A global that is not ignored has just resolved, and so does a row that takes it as it is.
        names -= {
            row.name
            for row in new.plan.nodes[task_id].rows
            if row.name in names and row.inherited and row.type is ValueType.VARCHAR
            if row.name not in new.params and not new.globals_[row.name].ignore
        }
        values = new.values(task_id, names, now) if names else []
        if failing := {value.name: value.problems[0] for value in values if value.value is None}:
            for was in new.having(Source.GLOBAL, before).values(task_id, failing, now):
                if was.value is not None:
                    message = _("This would break {task}: {cause}")
                    cause = failing[was.name].message
                    yield Problem(message.format(task=new.full_name(task_id), cause=cause))


@writes
def remove_workflow_parameter(*, user: User, workflow: Workflow, name: str) -> None:
    _refuse_needed_in_workflow(workflow, name, pgettext("cannot be", "deleted"))
    drafts.delete_workflow_parameter(user=user, workflow=workflow, name=name)


@writes
def rename_workflow_parameter(*, user: User, workflow: Workflow, name: str, to: str) -> None:
    _refuse_needed_in_workflow(workflow, name, pgettext("cannot be", "renamed"))
    params = _renamed(workflow.settings.params, name, to)
    drafts.write_settings(user, workflow, workflow.draft | {"params": params})


@writes
def rename_task_parameter(*, user: User, task: Task, name: str, to: str) -> None:
    drafts.change_spec(user, task, params=_renamed(drafts.fresh(task).outline.params, name, to))


def _renamed(rows: Sequence[Parameter], name: str, to: str) -> tuple[Parameter, ...]:
    if name not in by_name(rows):
        raise Refused(_("There is no parameter named {name} any more.").format(name=name))
    # A row that lost its placeholder is kept out of sight, and gives way.
    others = (row for row in rows if row.name != to)
    return tuple(row.model_copy(update={"name": to}) if row.name == name else row for row in others)


def _refuse_needed_in_workflow(workflow: Workflow, name: str, verb: str) -> None:
    """A task does not need it if its draft has stopped reading it, or a global takes over."""
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    scoping = Scoping(draft_outline(workflow))
    if workflow.version_id is None or name in scoping.globals:
        return
    plan = load_plan(workflow.version_id)
    submitted = usage_in(plan, scoping.globals, Source.WORKFLOW, name).readers
    tasks = workflow.tasks.filter(pk__in=submitted, deleted_at=None)
    draft = Compiler(scoping, timezone.now()).plan({task.pk: task.spec for task in tasks})
    readers = usage_in(draft, scoping.globals, Source.WORKFLOW, name).readers
    names = [draft.nodes[task_id].name for task_id in readers]
    _refuse_needed(name, verb, names, _("Change their drafts first."))
