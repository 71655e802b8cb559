"""Runs that people start: Run on a draft, and a manual trigger of production."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.documents import as_json
from apps.errors import Refused, refuse_errors
from apps.params.parameter import Parameter
from apps.projects import audit
from apps.projects.models import User
from apps.projects.parameters import by_name, global_scope
from apps.projects.secrets import store_secret
from apps.runs.creation import new_run, store_runs
from apps.runs.models import Run, Trigger
from apps.runs.reruns import schedule_values
from apps.runs.snapshots import take_snapshot
from apps.studio.compiler import Compiler
from apps.studio.models import Workflow
from apps.studio.parts import part_of
from apps.studio.plans import load_plan
from apps.studio.scoping import Scoping
from apps.studio.usage import given_parameters
from apps.studio.world import draft_outline
from apps.transactions import writes


def _click_time() -> datetime:
    return timezone.now().replace(microsecond=0)


def _record(user: User, action: str, run: Run, workflow: Workflow) -> None:
    audit.record(user, action, f"run:{run.pk}", project_id=run.project_id, workflow=workflow.name)


@writes
def trigger_run(
    *,
    user: User,
    workflow: Workflow,
    plan_time: datetime | None = None,
    values: Mapping[str, str] | None = None,
) -> Run:
    if workflow.version_id is None or workflow.deleted_at:
        raise Refused(
            _("{name} is not in production. Submit it, then trigger it.").format(name=workflow.name)
        )
    plan, now = load_plan(workflow.version_id), _click_time()
    globals_ = global_scope(workflow.project_id) if values else {}
    given = given_parameters(
        plan, globals_, values or {}, set_by=user.username, set_at=now.isoformat()
    )
    # Only a chosen time stands for a slot, never a click that happens to fall on one.
    tick = workflow.timeline.tick_at(plan_time) if plan_time else None
    if tick:
        # What waits for the slot expects what its scheduled run would have made.
        given = schedule_values(plan, given)
    run = new_run(
        project_id=workflow.project_id,
        workflow_id=workflow.pk,
        version_id=workflow.version_id,
        snapshot=take_snapshot(workflow.project_id, plan),
        trigger=Trigger.MANUAL,
        plan_time=plan_time or now,
        given=given,
        period=tick.period if tick else "",
        created_by=user,
    )
    store_runs([run])
    _record(user, "run.trigger", run, workflow)
    return run


def _sealed(workflow: Workflow, prompt: Parameter) -> Parameter:
    """What is typed in place of a secret is a secret too."""
    secret_id = store_secret(workflow.project_id, prompt.value or "")
    return prompt.model_copy(update={"value": None, "secret_id": secret_id, "constant": True})


def run_draft(
    *,
    user: User,
    workflow: Workflow,
    task_ids: Collection[int] | None = None,
    plan_time: datetime | None = None,
    prompts: Sequence[Parameter] = (),
    values: Mapping[str, str] | None = None,
    script: str | None = None,
) -> Run:
    """A temporary run of some or all tasks of the draft.

    `prompts` beat every scope, and `values` replace the workflow's defaults as a trigger's do.
    `script` stands in for the saved script of a single task: the selected text, say.
    """
    now = _click_time()
    signature = {"set_by": user.username, "set_at": now.isoformat()}
    drafts = workflow.tasks.filter(deleted_at=None)
    specs = {t.pk: t.spec for t in (drafts if task_ids is None else drafts.filter(pk__in=task_ids))}
    if workflow.deleted_at or not specs:
        raise Refused(_("There is no task to run. Add one, or restore what was deleted."))
    if script is not None:
        if len(specs) > 1:
            raise Refused(_("Selected text can be run for one task only. Choose that task."))
        [(task_id, spec)] = specs.items()
        specs = {task_id: part_of(spec, script)}
    scoping = Scoping(draft_outline(workflow))
    secret_names = {
        parameter.name
        for scope in (
            *(s.params for s in specs.values()),
            workflow.settings.params,
            scoping.globals.values(),
        )
        for parameter in scope
        if parameter.secret_id
    }
    prompts = [
        _sealed(workflow, prompt) if prompt.name in secret_names else prompt
        for prompt in (prompt.model_copy(update=signature) for prompt in prompts)
    ]
    compiler = Compiler(scoping, plan_time or now, by_name(prompts))
    plan = compiler.plan(specs)
    # A mistake in a task that is not being run is no reason to refuse.
    refuse_errors(p for p in compiler.problems if p.task_id in specs or task_ids is None)
    given = given_parameters(plan, scoping.globals, values or {}, **signature)

    @writes
    def store() -> Run:
        run = new_run(
            project_id=workflow.project_id,
            workflow_id=workflow.pk,
            version_id=compiler.freeze(plan, user=user, number=None).pk,
            snapshot=take_snapshot(workflow.project_id, plan),
            trigger=Trigger.TEMPORARY,
            plan_time=plan_time or now,
            given=given,
            prompts=[as_json(prompt) for prompt in prompts],
            created_by=user,
        )
        store_runs([run])
        _record(user, "run.temporary", run, workflow)
        return run

    return store()
