"""A sub-workflow task starts a child run, holds no worker, and ends as the child does."""

from collections.abc import Sequence

from django.utils import timezone

from apps.documents import as_json
from apps.errors import Refused
from apps.executors.job import Outcome
from apps.params.parameter import Parameter
from apps.params.resolver import Resolved
from apps.runs import flow, slots
from apps.runs.attempts import begin_attempt, end_attempt
from apps.runs.creation import new_run, store_runs
from apps.runs.models import STUCK, Attempt, Hold, Instance, Run, State, Trigger
from apps.runs.nudges import nudge
from apps.runs.reruns import RerunChoice, adopt_version, rerun_targets, reset
from apps.runs.snapshots import load_snapshot
from apps.runs.stopping import stop_locked_run


def start_child(run: Run, instance: Instance, mapped: Sequence[Resolved]) -> None:
    """Start the child run, or resume the one that an earlier attempt started."""
    child_id = run.plan.nodes[instance.task_id].settings.child_id or 0
    version_id = load_snapshot(run.snapshot_id).versions.get(child_id)
    if version_id is None:
        raise Refused("The workflow that it starts is not in production. Submit that one first.")
    if secret := next((resolved for resolved in mapped if resolved.secret), None):
        raise Refused(f"{secret.name} holds a secret. Let the sub-workflow read it itself.")
    given = [
        Parameter(
            name=resolved.name,
            value=resolved.value,
            constant=True,
            untrusted=resolved.untrusted,
            set_by=instance.name,
        )
        for resolved in mapped
    ]
    child = Run.objects.select_for_update(no_key=True).filter(parent=instance).first()
    if child and child.workflow_id == child_id:
        whole = child.state == State.SUCCEEDED
        targets = rerun_targets(child, None, RerunChoice(only_failed=not whole))
        child.given = [as_json(parameter) for parameter in given]
        if (child.version_id, child.snapshot_id) != (version_id, run.snapshot_id):
            adopt_version(child, version_id, run.snapshot_id, targets, add_all=True)
        child.save(update_fields=["given"])
        reset(child, targets, None)
        nudge([instance.pk])
        return
    Run.objects.filter(parent=instance).update(parent=None)
    child = new_run(
        project_id=run.project_id,
        workflow_id=child_id,
        version_id=version_id,
        snapshot=run.snapshot_id,
        trigger=Trigger.PARENT,
        plan_time=run.plan_time,
        given=given,
        origin=run.origin,
        parent=instance,
        created_by_id=run.created_by_id,
    )
    store_runs([child])


def follow_child(run: Run, instance: Instance) -> None:
    """Bring a sub-workflow instance that has started in line with its child."""
    child = Run.objects.filter(parent=instance).first()
    attempt = instance.attempt
    if child is None or attempt is None or attempt.worker_id:
        return
    if instance.state != State.RUNNING:
        # Somebody repaired the child directly.
        repaired = child.state in (State.RUNNING, State.SUCCEEDED)
        stuck = instance.state in (State.FAILED, State.STOPPED) or instance.hold is Hold.CHILD
        if (repaired or (instance.hold is Hold.CHILD and child.state != State.BLOCKED)) and stuck:
            _reopen(run, instance, attempt)
    elif child.state in (State.SUCCEEDED, *STUCK):
        attempt.instance = instance
        _end_as(run, attempt, child, timed_out=instance.hold is Hold.TIMEOUT)
    elif instance.due_at and instance.due_at <= timezone.now():
        Instance.objects.filter(pk=instance.pk).update(held_by=Hold.TIMEOUT, due_at=None)
        stop_locked_run(flow.lock_run(child.pk), None)


def _reopen(run: Run, instance: Instance, last: Attempt) -> None:
    own_slots = slots.lock_own_slots(run, instance)
    if not any(slot.state == State.RUNNING for slot in own_slots):
        attempt = Attempt(params=last.params, upstream_attempt_ids=last.upstream_attempt_ids)
        begin_attempt(run, instance, attempt, own_slots)
        flow.replan(run)
        nudge([instance.pk])


def _end_as(run: Run, attempt: Attempt, child: Run, *, timed_out: bool) -> None:
    state, error = State(child.state), ""
    if timed_out and state is State.STOPPED:
        seconds = run.plan.nodes[attempt.instance.task_id].settings.timeout
        state, error = State.FAILED, f"The child run was stopped at the timeout of {seconds:g} s."
    elif state is State.FAILED:
        failed = child.instances.filter(state=State.FAILED).select_related("attempt").first()
        cause = f"{failed.name}: {failed.attempt.error}" if failed and failed.attempt else ""
        error = f"The child run failed. {cause}"
    end_attempt(run, attempt, state, Outcome("failed", error=error))
