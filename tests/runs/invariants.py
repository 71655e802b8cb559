"""What must be true between any two transactions, worked out from the rows alone."""

from collections import Counter, defaultdict
from functools import cache

from apps.runs.models import Attempt, Gate, Instance, Nudge, Run, Slot, Wait

BLOCKING = {"failed", "stopped", "paused", "blocked", "missed"}


class Rows:
    def __init__(self):
        self.runs = Run.objects.in_bulk()
        self.instances = Instance.objects.in_bulk()
        self.attempts = Attempt.objects.defer("script", "params").in_bulk()
        self.slots = Slot.objects.in_bulk()
        self.by_run = defaultdict(dict)
        for instance in self.instances.values():
            instance.run = self.runs[instance.run_id]
            self.by_run[instance.run_id][instance.task_id] = instance
        self.running = [attempt for attempt in self.attempts.values() if attempt.state == "running"]

    def parents(self, instance):
        node, siblings = instance.run.plan.nodes.get(instance.task_id), self.by_run[instance.run_id]
        return [siblings[task] for task in node.parents if task in siblings] if node else []


def check_invariants(cap):
    rows = Rows()
    _check_order(rows)
    _check_attempts(rows, cap)
    _check_slots(rows)
    _check_runs(rows)
    if not Nudge.objects.exists():
        _check_reasons(rows)
    return rows


def _check_order(rows):
    @cache
    def done(instance):
        return instance.state == "succeeded" and (
            instance.marked or all(map(done, rows.parents(instance)))
        )

    @cache
    def blocks(instance):
        passes_on = instance.state == "succeeded" and not instance.marked
        return instance.state in BLOCKING or (
            passes_on and any(map(blocks, rows.parents(instance)))
        )

    for instance in rows.instances.values():
        if instance.task_id not in instance.run.plan.nodes:
            continue
        parents, about = rows.parents(instance), vars(instance)
        assert instance.pending == sum(not done(parent) for parent in parents), about
        if instance.state == "queued":
            assert not instance.pending, about
        elif instance.state in ("waiting", "blocked"):
            assert bool(instance.pending) != bool(instance.held_by), about
            if instance.pending:
                assert (instance.state == "blocked") == any(map(blocks, parents)), about
                assert (instance.state == "blocked") == bool(instance.cause_id), about
        if instance.cause_id:
            assert rows.instances[instance.cause_id].state in BLOCKING, about


def _check_attempts(rows, cap):
    running = sorted(i.attempt_id for i in rows.instances.values() if i.state == "running")
    assert running == sorted(attempt.pk for attempt in rows.running)
    tries = Counter(attempt.instance_id for attempt in rows.attempts.values())
    assert all(instance.tries == tries[pk] for pk, instance in rows.instances.items())
    holders = Counter()
    for attempt in rows.running:
        instance = rows.instances[attempt.instance_id]
        node = instance.run.plan.nodes[instance.task_id]
        if node.settings.exclusive and not instance.dry_run:
            holders[f"task:{instance.task_id}"] += 1
        if node.kind == "sql" and not instance.dry_run:
            holders[f"source:{node.settings.source_id}"] += 1
    assert holders == dict(Gate.objects.exclude(holders=0).values_list("key", "holders"))
    assert all(count <= (cap if "source" in key else 1) for key, count in holders.items())


def _check_slots(rows):
    executing = [
        (instance.task_id, period, instance.pk)
        for instance in rows.instances.values()
        for period in instance.periods
        if instance.state == "running"
    ]
    slots = rows.slots.values()
    shown = [(s.task_id, s.period, s.instance_id) for s in slots if s.state == "running"]
    assert sorted(executing) == sorted(shown)
    for slot in slots:
        if slot.state == "succeeded":
            assert slot.marked_by_id or rows.attempts[slot.attempt_id].state == "succeeded"
        elif slot.instance_id:
            state = rows.instances[slot.instance_id].state
            assert (slot.state in BLOCKING) == (state in BLOCKING), (vars(slot), state)


def _check_runs(rows):
    for run in rows.runs.values():
        instances = rows.by_run[run.pk].values()
        states = {"running" if i.hold == "retry" else i.state for i in instances}
        states = {{"queued": "running", "paused": "blocked"}.get(s, s) for s in states}
        order = ("running", "stopped", "waiting", "failed", "blocked", "succeeded")
        assert run.state == next(state for state in order if state in states), (run.pk, states)
    turns = [r.workflow_id for r in rows.runs.values() if r.takes_turns and r.state == "running"]
    assert len(turns) == len(set(turns))


def _check_reasons(rows):
    """With no nudge outstanding, whatever holds an instance back is still there."""
    awaited = defaultdict(set)
    for instance_id, slot_id in Wait.objects.values_list("instance", "slot"):
        awaited[instance_id].add(rows.slots[slot_id].state)
    turns = {r.workflow_id for r in rows.runs.values() if r.takes_turns and r.state == "running"}
    children = {run.parent_id: run for run in rows.runs.values()}
    for instance in rows.instances.values():
        child, about = children.get(instance.pk), vars(instance)
        if instance.hold == "slots":
            assert awaited[instance.pk] - {"succeeded"}, about
            assert (instance.state == "blocked") == bool(awaited[instance.pk] & BLOCKING), about
        elif instance.hold == "turn":
            assert instance.run.workflow_id in turns, about
        elif instance.hold == "child":
            assert child.state in ("blocked", "running"), about
        elif instance.state == "running" and not rows.attempts[instance.attempt_id].worker_id:
            assert child.state == "running", about
