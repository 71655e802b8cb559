"""The two ends of an attempt, and its log between them."""

from dataclasses import asdict, fields
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from apps import statements
from apps.executors.job import Outcome
from apps.runs import flow, gates, slots, table_jobs
from apps.runs.models import Attempt, Hold, Instance, LogChunk, Result, Run, Slot, State
from apps.runs.signals import instance_failed, run_moved
from apps.studio.plans import load_plan
from apps.studio.specs import Kind
from apps.transactions import writes


def begin_attempt(run: Run, instance: Instance, attempt: Attempt, own_slots: list[Slot]) -> None:
    """Call with the instance and its slots locked. The number is unique, so it starts only once."""
    node = run.plan.nodes[instance.task_id]
    attempt.instance, attempt.number = instance, instance.tries + 1
    attempt.version_id, attempt.dry_run = run.version_id, instance.dry_run
    statements.insert(attempt)
    # An executor times its own job; for a child run the scheduler does.
    timeout = node.settings.timeout if node.kind is Kind.SUBWORKFLOW else None
    statements.update(
        Instance,
        {"id": instance.pk},
        state=State.RUNNING,
        held_by="",
        cause=None,
        tries=attempt.number,
        attempt=attempt.pk,
        kept_variables=instance.kept_variables,
        started_at=attempt.started_at,
        finished_at=None,
        due_at=attempt.started_at + timedelta(seconds=timeout) if timeout else None,
    )
    slots.occupy(own_slots, instance, attempt)


@writes
def append_log(attempt_id: int, text: str) -> None:
    if statements.values(Attempt, ("id",), {"id": attempt_id, "state": State.RUNNING}):
        statements.insert(LogChunk(attempt_id=attempt_id, text=text))


@writes
def finish_attempt(attempt: Attempt, outcome: Outcome) -> bool:
    """Return False if the attempt had ended already: a late result is rejected."""
    return record_outcome(attempt, outcome) is not None


def record_outcome(attempt: Attempt, outcome: Outcome) -> Run | None:
    """Call first in a transaction. Returns the run, locked; a late result undoes it all."""
    # Before the lock, which the run's other attempts are waiting for.
    if outcome.log:
        statements.insert(LogChunk(attempt_id=attempt.pk, text=outcome.log))
    for result in outcome.results:
        data = {field.name: getattr(result, field.name) for field in fields(result)}
        statements.insert(Result(attempt_id=attempt.pk, data=data))
    run = flow.lock_run(attempt.instance.run_id)
    if end_attempt(run, attempt, State(outcome.state), outcome):
        return run
    transaction.set_rollback(True)
    return None


def end_attempt(run: Run, attempt: Attempt, state: State, outcome: Outcome) -> bool:
    now = timezone.now()
    outputs = [asdict(output) for output in outcome.outputs]
    if not statements.update(
        Attempt,
        {"id": attempt.pk, "state": State.RUNNING},
        state=state,
        worker=None,
        finished_at=now,
        outputs=outputs,
        error=outcome.error,
        error_line=outcome.error_line,
    ):
        return False
    if state is State.FAILED and _may_retry(attempt):
        _release_slots(attempt.instance, state=State.WAITING)
        _await_retry(run, attempt.instance)
    else:
        really_succeeded = state is State.SUCCEEDED and not attempt.dry_run
        stored = {"outputs": outputs} if really_succeeded else {}
        if really_succeeded and _writes_table(attempt):
            table_jobs.record_partitions(run, attempt, outcome)
        _release_slots(attempt.instance, state=state, **stored)
        _end_instance(run, attempt.instance, state, outcome.error, now)
    # Last, because a claim locks slots before gates too.
    gates.leave(attempt.gates)
    return True


def _end_instance(run: Run, instance: Instance, state: State, error: str, now: datetime) -> None:
    instance.state, instance.finished_at = state, now
    held_by = Hold.CHILD if state is State.BLOCKED else ""
    changes = {"state": state, "finished_at": now, "due_at": None, "held_by": held_by}
    queued = []
    if not statements.update(Instance, {"id": instance.pk, "pending": 0}, **changes):
        # An operator reran something upstream meanwhile.
        statements.update(Instance, {"id": instance.pk}, **changes)
        flow.rearrange(run)
    elif state is State.SUCCEEDED:
        queued = flow.admit_children(run, instance)
    else:
        flow.block_below(run, instance)
    if state is State.FAILED:
        instance_failed.send(Instance, run=run, instance=instance, error=error)
    if queued:
        run_moved.send(Run, run=run)
    else:
        flow.settle(run)


def _writes_table(attempt: Attempt) -> bool:
    return load_plan(attempt.version_id).nodes[attempt.instance.task_id].kind is Kind.TABLE


def _may_retry(attempt: Attempt) -> bool:
    return Attempt.objects.filter(
        pk=attempt.pk, stop_requested=False, instance__retries_left__gt=0
    ).exists()


def _await_retry(run: Run, instance: Instance) -> None:
    instance.refresh_from_db()
    now, delay = timezone.now(), run.plan.nodes[instance.task_id].settings.retry_delay
    instance.state, instance.held_by, instance.finished_at = State.WAITING, Hold.RETRY, now
    instance.due_at = now + timedelta(seconds=delay)
    instance.retries_left -= 1
    instance.save()
    if instance.pending:
        # An operator reran one of its parents meanwhile.
        flow.replan(run)
    else:
        flow.admit(run, [instance])
        flow.settle(run)


def _release_slots(instance: Instance, **changes: object) -> None:
    if instance.periods:
        for slot_id in slots.change_slots_where({"instance": instance.pk}, **changes):
            gates.let_next_try(Hold.SLOT.on(slot_id))
