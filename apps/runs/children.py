"""A sub-workflow task starts a child run, holds no worker, and ends as the child does."""

from collections.abc import Sequence
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json
from apps.errors import Refused
from apps.executors.job import Outcome
from apps.params.parameter import Parameter
from apps.params.resolver import Resolved
from apps.runs import flow, gates, slots, turns
from apps.runs.attempts import begin_attempt, end_attempt
from apps.runs.creation import new_run, store_runs
from apps.runs.models import ORDER_IN_RUN, STUCK, Attempt, Hold, Instance, Run, State, Trigger
from apps.runs.nudges import nudge
from apps.runs.reruns import RerunChoice, Targets, adopt_version, rerun_targets, reset
from apps.runs.snapshots import load_snapshot
from apps.runs.stopping import stop_locked_run
from apps.studio.models import Version

AT_REST = (State.SUCCEEDED, *STUCK)


def _child_of(instance: Instance, lock: statements.Lock = "") -> Run | None:
    return next(iter(statements.select(Run, {"parent": instance.pk}, lock=lock)), None)


def start_child(run: Run, instance: Instance, mapped: Sequence[Resolved]) -> None:
    """Start the child run, or resume the one that an earlier attempt started."""
    child_id = run.plan.nodes[instance.task_id].settings.child_id or 0
    version_id = load_snapshot(run.snapshot_id).versions.get(child_id)
    if version_id is None:
        raise Refused(_("The workflow that it starts is not in production. Submit that one first."))
    if secret := next((resolved for resolved in mapped if resolved.secret), None):
        raise Refused(
            _("{name} holds a secret. Let the sub-workflow read it itself.").format(
                name=secret.name
            )
        )
    given = [
        Parameter(
            name=resolved.name,
            value=resolved.value,
            type=resolved.type,
            constant=True,
            authored=not resolved.untrusted,
            set_by=instance.name,
        )
        for resolved in mapped
    ]
    child = _child_of(instance, "FOR NO KEY UPDATE")
    if child and child.workflow_id == child_id:
        _resume(child, instance.attempt, version_id, run.snapshot_id, given)
        nudge([instance.pk])
        return
    if child:
        statements.update(Run, {"id": child.pk}, parent=None)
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


def resume_targets(child: Run, last: Attempt | None) -> Targets | None:
    """What failed in the child, or all of a success that is to be repeated. None if repaired."""
    whole = child.state == State.SUCCEEDED
    if whole and last and _may_be_repaired(child, last):
        return None
    return rerun_targets(child, None, RerunChoice(only_failed=not whole))


def _resume(
    child: Run, last: Attempt | None, version_id: UUID, snapshot: str, given: list[Parameter]
) -> None:
    if (targets := resume_targets(child, last)) is None:
        return
    child.given = [as_json(parameter) for parameter in given]
    child.save(update_fields=["given"])
    if (child.version_id, child.snapshot_id) != (version_id, snapshot):
        # An operator may have given the child a later version than its parent knows.
        numbers = dict(
            Version.objects.filter(pk__in=[child.version_id, version_id]).values_list(
                "pk", "number"
            )
        )
        if (numbers[version_id] or 0) >= (numbers[child.version_id] or 0):
            adopt_version(child, version_id, snapshot, targets, add_all=True)
    reset(child, targets, None)


def _may_be_repaired(child: Run, last: Attempt) -> bool:
    """False if the child's state is left over from before, or the last attempt saw it succeed."""
    left_over = child.finished_at is not None and child.finished_at < last.started_at
    return last.state != State.SUCCEEDED and not left_over


def follow_child(run: Run, instance: Instance) -> None:
    """Bring a sub-workflow instance that has started in line with its child."""
    child, last = _child_of(instance), statements.select(Attempt, {"id": instance.attempt_id})
    if child is None or not last or last[0].worker_id:
        return
    [attempt] = last
    if instance.state != State.RUNNING:
        if instance.hold is Hold.CHILD:
            moved = child.state != State.BLOCKED
        else:
            moved = instance.state in (State.FAILED, State.STOPPED) and child.state not in STUCK
        if moved and _may_be_repaired(child, attempt):
            _reopen(run, instance, attempt, child)
    elif child.state in AT_REST:
        attempt.instance = instance
        _end_as(run, attempt, child, timed_out=instance.hold is Hold.TIMEOUT)
    elif instance.due_at and instance.due_at <= timezone.now():
        Instance.objects.filter(pk=instance.pk).update(held_by=Hold.TIMEOUT, due_at=None)
        stop_locked_run(flow.lock_run(child.pk), None)


def _reopen(run: Run, instance: Instance, last: Attempt, child: Run) -> None:
    """Somebody repaired the child directly, and a new attempt follows it.

    If the turn, its slot or its gate is taken, the instance stays as it is until the child ends.
    """
    own_slots = slots.lock_own_slots(run, instance)
    idle = [slot for slot in own_slots if slot.state != State.RUNNING]
    attempt = Attempt(params=last.params, upstream_attempt_ids=last.upstream_attempt_ids)
    if child.state in AT_REST:
        begin_attempt(run, instance, attempt, idle)
        flow.rearrange(run)
        _end_as(run, attempt, child, timed_out=False)
        return
    limits = gates.limits_of(instance.task_id, run.plan.nodes[instance.task_id])
    if idle == own_slots and turns.may_run(run) and not gates.enter(limits):
        attempt.gates = list(limits)
        begin_attempt(run, instance, attempt, own_slots)
        flow.replan(run)


def _end_as(run: Run, attempt: Attempt, child: Run, *, timed_out: bool) -> None:
    state, error = State(child.state), ""
    if timed_out and state is State.STOPPED:
        seconds = run.plan.nodes[attempt.instance.task_id].settings.timeout
        state, error = (
            State.FAILED,
            _("The child run was stopped at the timeout of {seconds:g} s.").format(seconds=seconds),
        )
    elif state is State.FAILED:
        failures = child.instances.filter(state=State.FAILED).order_by(ORDER_IN_RUN)
        failed = failures.select_related("attempt").first()
        cause = f"{failed.name}: {failed.attempt.error}" if failed and failed.attempt else ""
        error = _("The child run failed. {cause}").format(cause=cause)
    end_attempt(run, attempt, state, Outcome("failed", error=error))
