"""How the instances of one run move. Everything here is called with the run locked."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from django.utils import timezone

from apps import statements
from apps.errors import Refused
from apps.runs import slots, turns
from apps.runs.broker import wake_on_commit
from apps.runs.models import ENDED, STUCK, UNSTARTED, Hold, Instance, Run, State, Trigger, Wait
from apps.runs.nudges import nudge
from apps.runs.signals import run_moved, run_settled
from apps.studio.plans import Plan

# A run that is not running has the first of these that one of its instances has.
RESTING_ORDER = (State.STOPPED, State.WAITING, State.FAILED, State.BLOCKED)
# By trigger: what says whether upstream slots hold an instance. The backfills app adds its own.
slot_verdicts: dict[str, Callable[[Run, Instance], State | None]] = {
    Trigger.SCHEDULED: slots.slot_verdict
}


def lock_run(run_id: int) -> Run:
    [run] = statements.select(Run, {"id": run_id}, lock="FOR NO KEY UPDATE")
    return run


def move(
    instances: Collection[Instance],
    state: State,
    *,
    only_from: Collection[State] = UNSTARTED,
    **changes: Any,
) -> None:
    """Move instances that are not running. A worker may have claimed a queued one meanwhile."""
    if not instances:
        return
    changes = {"held_by": "", "cause_id": None, "due_at": None} | changes
    chosen = {"id": [instance.pk for instance in instances], "state": list(only_from)}
    statements.update(Instance, chosen, state=state, **changes)
    slots.mirror([i for i in instances if state in STUCK or i.state in STUCK], state)
    for instance in instances:
        instance.state, instance.held_by = state, changes["held_by"]
        instance.cause_id, instance.due_at = changes["cause_id"], changes["due_at"]


def standing(
    plan: Plan, instances: Mapping[int, Instance]
) -> Iterator[tuple[Instance, int, Instance | None]]:
    """For each instance: how many parents it lacks, and the instance that blocks it.

    A parent that succeeded is lacking while one of its own is, so that a rerun keeps the order of
    tasks even where it skips one between them. A mark cuts that chain.
    """
    done: set[int] = set()
    blockers: dict[int, Instance] = {}
    for task_id in plan.order:
        if instance := instances.get(task_id):
            parents = [parent for parent in plan.nodes[task_id].parents if parent in instances]
            pending = sum(parent not in done for parent in parents)
            blocker = next((blockers[parent] for parent in parents if parent in blockers), None)
            if instance.state == State.SUCCEEDED and (instance.marked or not pending):
                done.add(task_id)
            elif instance.state in (State.FAILED, State.STOPPED, State.PAUSED):
                blockers[task_id] = instance
            elif blocker and instance.state != State.RUNNING:
                blockers[task_id] = blocker
            yield instance, pending, blocker


def admit(run: Run, ready: Sequence[Instance]) -> list[Instance]:
    """Of instances that lack no parent, queue and return those that nothing else holds."""
    free = []
    for instance in ready:
        if instance.hold is Hold.CHILD:
            block_below(run, instance)
        elif instance.hold is Hold.RETRY and instance.due_at and instance.due_at > timezone.now():
            continue
        elif verdict := _slot_verdict(run, instance):
            if (instance.state, instance.hold) != (verdict, Hold.SLOTS):
                move([instance], verdict, held_by=Hold.SLOTS)
            if verdict is State.BLOCKED:
                block_below(run, instance)
        else:
            free.append(instance)
    if free and not turns.may_run(run):
        move(free, State.WAITING, held_by=Hold.TURN.on(run.workflow_id))
        return []
    move(free, State.QUEUED, queued_at=timezone.now())
    if free:
        _set_state(run, State.RUNNING)
    wake_on_commit(instance.queue for instance in free)
    return free


def _slot_verdict(run: Run, instance: Instance) -> State | None:
    if not run.awaits_slots(instance.task_id):
        return None
    try:
        return slot_verdicts[run.trigger](run, instance)
    except Refused:
        # Its attempt reads the same window, and fails with the reason before anything executes.
        return None


def admit_children(run: Run, succeeded: Instance) -> list[Instance]:
    """Return those that were queued."""
    children = run.plan.children.get(succeeded.task_id)
    if not children:
        return []
    ready = statements.count_down(Instance, {"run": run.pk, "task": children}, "pending")
    if any(child.state == State.SUCCEEDED and not child.marked for child in ready):
        rearrange(run)
        return []
    return admit(run, [child for child in ready if child.state == State.WAITING])


def block_below(run: Run, stuck: Instance) -> None:
    if below := run.plan.downstream([stuck.task_id]):
        instances = {i.task_id: i for i in Instance.objects.filter(run=run, task__in=below)}
        instances[stuck.task_id] = Instance(state=State.FAILED)
        blocked = [
            instance
            for instance, _, blocker in standing(run.plan, instances)
            if blocker and instance.state == State.WAITING
        ]
        move(blocked, State.BLOCKED, cause_id=stuck.pk)


def replan(run: Run) -> None:
    """Call after any change but a plain finish."""
    rearrange(run)
    settle(run)


def rearrange(run: Run) -> None:
    """Work out afresh what waits, is blocked and is ready."""
    instances = {
        instance.task_id: instance for instance in statements.select(Instance, {"run": run.pk})
    }
    recounts: dict[int, list[int]] = {}
    held_back: dict[int | None, list[Instance]] = {}
    ready = []
    for instance, pending, blocker in standing(run.plan, instances):
        if instance.pending != pending:
            recounts.setdefault(pending, []).append(instance.pk)
        if instance.state not in UNSTARTED:
            continue
        cause_id = blocker.pk if blocker else None
        wanted = State.BLOCKED if blocker else State.WAITING
        if not pending:
            ready += [] if instance.state == State.QUEUED else [instance]
        elif (instance.state, instance.cause_id, instance.held_by) != (wanted, cause_id, ""):
            held_back.setdefault(cause_id, []).append(instance)
    for pending, ids in recounts.items():
        Instance.objects.filter(pk__in=ids).update(pending=pending)
    for cause_id, group in held_back.items():
        move(group, State.BLOCKED if cause_id else State.WAITING, cause_id=cause_id)
        forget_waits(group)
    admit(run, ready)


def forget_waits(instances: Collection[Instance]) -> None:
    Wait.objects.filter(instance__in=[instance.pk for instance in instances]).delete()


def settle(run: Run) -> None:
    """Bring the run's state in line with its instances."""
    _restate(run)
    run_moved.send(Run, run=run)


def _restate(run: Run) -> None:
    active = {"run": run.pk, "state": (State.QUEUED, State.RUNNING)}
    if statements.values(Instance, ("id",), active, limit=1):
        _set_state(run, State.RUNNING)
        return
    rows = statements.values(Instance, ("state", "held_by"), {"run": run.pk}, distinct=True)
    present = set(map(tuple, rows))
    if (State.WAITING, Hold.RETRY) in present:
        _set_state(run, State.RUNNING)
        return
    states = {State.BLOCKED if state == State.PAUSED else state for state, _ in present}
    _set_state(run, next((state for state in RESTING_ORDER if state in states), State.SUCCEEDED))
    if run.takes_turns:
        turns.pass_turn(run)


def _set_state(run: Run, state: State) -> None:
    if run.state == state:
        return
    run.state, run.finished_at = state, timezone.now() if state in ENDED else None
    statements.update(Run, {"id": run.pk}, state=state, finished_at=run.finished_at)
    if run.parent_id:
        nudge([run.parent_id])
    if state is State.RUNNING:
        run_moved.send(Run, run=run, resumed=True)
    else:
        run_settled.send(Run, run=run)
