"""Slots: what dependencies across workflows and periods read, and what instances leave behind."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from apps import statements
from apps.runs.excerpts import covered_ticks
from apps.runs.models import MISSED, STUCK, Attempt, Instance, Run, Slot, State, Trigger, Wait
from apps.runs.nudges import nudge
from apps.studio.models import Task, Workflow
from apps.studio.plans import Node
from apps.studio.schedules.timeline import Tick, Timeline
from apps.studio.schedules.windows import needed_slots, previous_slot
from apps.studio.specs import Edge
from apps.transactions import writes

# A month of minutes is more values than one query may hold.
PERIODS_A_QUERY = 5_000
TASK_COLUMNS = ("id", "submitted_in_id", "submitted_since")


def window_ticks(
    own: Timeline,
    task_id: int,
    edge: Edge,
    upstream: Task,
    plan_time: datetime,
    before_first_submit: bool = False,
) -> list[Tick]:
    """The slots of `upstream` that the edge stands for at this plan time."""
    if upstream.submitted_in is None or upstream.submitted_since is None:
        return []
    if edge.previous and edge.task_id == task_id:
        tick = previous_slot(own, plan_time, before_first_submit=before_first_submit)
        ticks = [tick] if tick else []
    else:
        ticks = needed_slots(
            downstream=own,
            upstream=upstream.submitted_in.timeline,
            plan_time=plan_time,
            window=edge.window,
            previous=edge.previous,
            before_first_submit=before_first_submit,
        )
    return [
        tick for tick in ticks if before_first_submit or tick.plan_time > upstream.submitted_since
    ]


def needed(run: Run, task_id: int, node: Node) -> dict[Task, list[Tick]]:
    """Every upstream slot of one instance, by upstream task."""
    tasks = statements.select(
        Task, {"id": {edge.task_id for edge in node.slot_edges}}, only=TASK_COLUMNS
    )
    homes = {"id": {run.workflow_id, *(task.submitted_in_id for task in tasks)} - {None}}
    workflows = {
        w.pk: w for w in statements.select(Workflow, homes, only=("id", "eras", "next_due"))
    }
    for task in tasks:
        task.submitted_in = workflows[task.submitted_in_id] if task.submitted_in_id else None
    own, upstreams = workflows[run.workflow_id].timeline, {task.pk: task for task in tasks}
    found: dict[Task, list[Tick]] = {}
    reads_history = run.trigger == Trigger.BACKFILL
    times = [tick.plan_time for tick in covered_ticks(run.plan, task_id)] or [run.plan_time]
    for edge in sorted(node.slot_edges, key=lambda edge: edge.task_id):
        if upstream := upstreams.get(edge.task_id):
            ticks = [
                tick
                for plan_time in times
                for tick in window_ticks(own, task_id, edge, upstream, plan_time, reads_history)
            ]
            found[upstream] = list(dict.fromkeys([*found.get(upstream, ()), *ticks]))
    return found


def stored(task_id: int, periods: Collection[str], lock: statements.Lock = "") -> list[Slot]:
    ordered, slots = sorted(periods), []
    for start in range(0, len(ordered), PERIODS_A_QUERY):
        wanted = {"task": task_id, "period": ordered[start : start + PERIODS_A_QUERY]}
        slots += statements.select(Slot, wanted, order=("period",), lock=lock)
    return slots


def lock_slots(task_id: int, ticks: Sequence[Tick], workflow: Workflow | None = None) -> list[Slot]:
    """Lock these slots, making any that nothing has touched yet."""
    times = {tick.period: tick.plan_time for tick in ticks}

    def state_at(plan_time: datetime) -> str:
        # A scheduled run makes its slots, so one that the scheduler has passed never had a run.
        passed = workflow and (workflow.next_due is None or plan_time < workflow.next_due)
        return MISSED if passed else State.WAITING

    slots = stored(task_id, times, "FOR NO KEY UPDATE")
    if new := sorted(times.keys() - {slot.period for slot in slots}):
        statements.insert(
            *(
                Slot(task_id=task_id, period=p, plan_time=times[p], state=state_at(times[p]))
                for p in new
            ),
            ignore_conflicts=True,
        )
        slots = stored(task_id, times, "FOR NO KEY UPDATE")
    for slot in slots:
        unrun = slot.instance_id is None and slot.state != State.SUCCEEDED
        if unrun and slot.plan_time != times[slot.period]:
            # The daily time was moved after a waiter made this slot.
            slot.plan_time, slot.state = times[slot.period], state_at(times[slot.period])
            change_slots([slot.pk], plan_time=slot.plan_time, state=slot.state)
    return slots


def lock_own_slots(run: Run, instance: Instance) -> list[Slot]:
    ticks = [Tick(run.plan_time, period) for period in instance.periods]
    return lock_slots(
        instance.task_id, ticks and (covered_ticks(run.plan, instance.task_id) or ticks)
    )


@statements.built_once
def _awaited_states(instance_id: int) -> QuerySet[Wait, tuple[str]]:
    waits = Wait.objects.filter(instance=instance_id)
    return waits.values_list("slot__state").distinct()


def wait_for(instance: Instance, unsatisfied: Iterable[Slot]) -> None:
    statements.delete(Wait, {"instance": instance.pk})
    statements.insert(*(Wait(instance_id=instance.pk, slot_id=slot.pk) for slot in unsatisfied))


def slot_verdict(run: Run, instance: Instance) -> State | None:
    """None if every upstream slot is satisfied; else the instance is to wait, or is blocked."""
    states = {state for [state] in _awaited_states(instance.pk)} - {State.SUCCEEDED}
    if not states:
        unsatisfied = [
            slot
            for task, ticks in needed(
                run, instance.task_id, run.plan.nodes[instance.task_id]
            ).items()
            for slot in lock_slots(task.pk, ticks, task.submitted_in)
            if slot.state != State.SUCCEEDED
        ]
        wait_for(instance, unsatisfied)
        states = {slot.state for slot in unsatisfied}
    if not states:
        return None
    return State.BLOCKED if states.intersection(STUCK) else State.WAITING


def change_slots(slot_ids: Collection[int], **changes: Any) -> None:
    if slot_ids:
        change_slots_where({"id": list(slot_ids)}, **changes)


def change_slots_where(where: Mapping[str, Any], **changes: Any) -> list[int]:
    """Returns their ids. The update locks the rows, so a waiter either sees it or is nudged."""
    ids = statements.update(Slot, where, **changes)
    nudge(pk for [pk] in statements.values(Wait, ("instance",), {"slot": ids}))
    return ids


def occupy(own_slots: Sequence[Slot], instance: Instance, attempt: Attempt) -> None:
    """Call with the slots locked. Only a waiter that they blocked has anything to learn."""
    changes = {"state": State.RUNNING, "instance": instance, "attempt": attempt, "marked_by": None}
    ids = [slot.pk for slot in own_slots]
    if any(slot.state in STUCK for slot in own_slots):
        change_slots(ids, **changes)
    elif ids:
        statements.update(Slot, {"id": ids}, **changes)


def declare_missed() -> None:
    """Block whatever waits for a slot that the scheduler has passed without making a run."""
    passed = Q(task__submitted_in__next_due=None) | Q(
        plan_time__lt=F("task__submitted_in__next_due")
    )
    missed = Slot.objects.filter(passed, instance=None, state=State.WAITING)

    @writes
    def declare(ids: list[int]) -> None:
        still = Slot.objects.filter(pk__in=ids, instance=None, state=State.WAITING)
        locked = still.select_for_update(no_key=True, skip_locked=True)
        change_slots(list(locked.values_list("pk", flat=True)), state=MISSED)

    if ids := list(missed.values_list("pk", flat=True)[:10_000]):
        declare(ids)


def mirror(instances: Iterable[Instance], state: State) -> None:
    """Show on unsatisfied slots that the instance they follow is stuck, or no longer is."""
    if ids := [instance.pk for instance in instances if instance.periods]:
        shown = state if state in STUCK else State.WAITING
        following = Slot.objects.select_for_update(no_key=True).filter(instance__in=ids)
        unsatisfied = following.exclude(state__in=(State.SUCCEEDED, State.RUNNING, shown))
        change_slots(list(unsatisfied.values_list("pk", flat=True)), state=shown)


def open_slots(instances: Sequence[Instance]) -> None:
    """Give new scheduled instances their slots. One that something else has run stays as it is."""
    by_slot = {(i.task_id, period): i for i in instances for period in i.periods}
    statements.insert(
        *(
            Slot(task_id=task_id, period=period, plan_time=i.run.plan_time, instance=i)
            for (task_id, period), i in by_slot.items()
        ),
        ignore_conflicts=True,
    )
    made_by_waiters = Slot.objects.select_for_update(no_key=True).filter(
        task__in={task_id for task_id, _ in by_slot},
        period__in={period for _, period in by_slot},
        instance=None,
    )
    for slot in made_by_waiters.exclude(state=State.SUCCEEDED):
        if instance := by_slot.get((slot.task_id, slot.period)):
            plan_time = instance.run.plan_time
            change_slots([slot.pk], instance=instance, plan_time=plan_time, state=State.WAITING)
