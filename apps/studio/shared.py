"""Changing a global parameter without breaking the submitted tasks that read it."""

from collections.abc import Iterator, Mapping

from django.utils import timezone

from apps.errors import Problem, Refused, refuse_errors
from apps.params.context import Context
from apps.params.parameter import Parameter, Source
from apps.params.resolver import Resolved, resolve, resolve_scope
from apps.projects.models import GlobalParameter, Project, Secret, User
from apps.projects.parameters import (
    ParameterEntry,
    by_name,
    global_scope,
    record_change,
    set_global,
)
from apps.studio.models import Workflow
from apps.studio.plans import Node, Plan, load_plan
from apps.studio.submit import lock_project
from apps.studio.usage import usage_in
from apps.transactions import writes

Globals = Mapping[str, Parameter]


def submitted_plans(project: Project) -> Iterator[tuple[Workflow, Plan]]:
    for workflow in project.workflows.filter(deleted_at=None).order_by("name"):
        if workflow.version_id:
            yield workflow, load_plan(workflow.version_id)


def resolve_node(plan: Plan, task_id: int, globals_: Globals, context: Context) -> list[Resolved]:
    """A submitted task's values before any run: its variables have none yet."""
    node: Node = plan.nodes[task_id]
    scopes = {
        Source.VARIABLE: {name: Parameter(name=name) for name in node.producers},
        Source.WORKFLOW: by_name(plan.settings.params),
        Source.GLOBAL: globals_,
    }
    return resolve(node.rows, scopes, context)


@writes
def change_global(*, user: User, project: Project, entry: ParameterEntry) -> GlobalParameter:
    lock_project(project.pk)
    before = global_scope(project.pk)
    row = set_global(user=user, project=project, entry=entry)
    refuse_broken_globals(project, before)
    return row


@writes
def delete_global(*, user: User, project: Project, name: str) -> None:
    lock_project(project.pk)
    before = global_scope(project.pk)
    if name not in before:
        return
    readers = [
        f"{workflow.name}.{plan.nodes[task_id].name}"
        for workflow, plan in submitted_plans(project)
        for task_id in usage_in(plan, before, Source.GLOBAL, name).readers
    ]
    if readers:
        more = f" and {len(readers) - 20} more" if len(readers) > 20 else ""
        raise Refused(
            f"{name} cannot be deleted: submitted tasks need it ({', '.join(readers[:20])}{more}). "
            "Change and submit them first."
        )
    project.parameters.filter(name=name).delete()
    Secret.objects.filter(project=project, pk=before[name].secret_id or 0).delete()
    record_change(user, project.pk, f"global:{name}", before[name], None)
    refuse_broken_globals(project, before)


def refuse_broken_globals(project: Project, before: Globals) -> None:
    """Refuse if a global, or a value of a submitted task, resolved before and no longer does."""
    after, now = global_scope(project.pk), timezone.now()
    context = Context(now, project.timezone, 0, "task", "owner")
    for resolved in resolve_scope(Source.GLOBAL, {Source.GLOBAL: after}, context):
        refuse_errors(resolved.problems)
    changed = [name for name in before if before[name] != after.get(name)]
    problems = []
    for workflow, plan in submitted_plans(project) if changed else ():
        readers = {t for n in changed for t in usage_in(plan, after, Source.GLOBAL, n).readers}
        for task_id in sorted(readers):
            name = plan.nodes[task_id].name
            context = Context(now, plan.settings.timezone, task_id, name, "owner")
            old, new = (resolve_node(plan, task_id, scope, context) for scope in (before, after))
            problems += [
                Problem(f"This would break {workflow.name}.{name}: {now_.problems[0].message}")
                for was, now_ in zip(old, new, strict=True)
                if was.value is not None and now_.value is None
            ]
    refuse_errors(problems[:20])
