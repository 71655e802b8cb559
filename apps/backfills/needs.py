"""What a backfill's instance waits for outside its own run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps import statements
from apps.backfills.blueprint import Planned
from apps.backfills.models import Backfill, Group, Need, Step
from apps.backfills.wanted import still_wanted
from apps.runs.excerpts import covered_ticks
from apps.runs.models import STUCK, Instance, Run, Slot, State
from apps.runs.nudges import nudge
from apps.runs.slots import PERIODS_A_QUERY, wait_for
from apps.studio.schedules.timeline import Tick

# The upstream slots that hold a backfill. One with no instance was only ever waited for.
UNFINISHED = ~Q(state=State.SUCCEEDED) & Q(instance__isnull=False)


@statements.built_once
def _steps_between(
    backfill_id: int, workflow_id: int, first: str, last: str
) -> QuerySet[Step, tuple[int, str]]:
    steps = Step.objects.filter(backfill=backfill_id, workflow=workflow_id)
    return steps.filter(period__gte=first, period__lte=last).values_list("run", "period")


class OwnSlots:
    """The states of a backfill's own instances. One that is yet to be made is `waiting`."""

    def __init__(self, backfill: Backfill) -> None:
        self.backfill, self.blueprint = backfill, backfill.blueprint

    def states(self, wanted: Iterable[tuple[int, Tick]]) -> dict[tuple[int, Tick], str]:
        """By task and slot. Slots that the backfill does not run are left out."""
        by_workflow: dict[int, set[tuple[int, Tick]]] = defaultdict(set)
        for task_id, tick in wanted:
            if self.blueprint.includes(task_id, tick):
                by_workflow[self.blueprint.selected[task_id]].add((task_id, tick))
        states: dict[tuple[int, Tick], str] = {}
        for workflow_id, own in by_workflow.items():
            # Read first: an instance made in between must not pass for one that was skipped.
            to_come = [slot for slot in own if self._is_to_come(*slot)]
            states |= self._made_in(workflow_id, own)
            unmade = [slot for slot in to_come if slot not in states]
            states |= dict.fromkeys(self._still_wanted(workflow_id, unmade), State.WAITING)
        return states

    def _made_in(self, workflow_id: int, own: set[tuple[int, Tick]]) -> dict[tuple[int, Tick], str]:
        ticks = {tick.period: tick for _, tick in own}
        steps = _steps_between(self.backfill.pk, workflow_id, min(ticks), max(ticks))
        periods = {run_id: period for run_id, period in steps if period in ticks}
        run_ids, task_ids = list(periods), {task_id for task_id, _ in own}
        made = []
        for start in range(0, len(run_ids), PERIODS_A_QUERY):
            wanted = {"run": run_ids[start : start + PERIODS_A_QUERY], "task": task_ids}
            rows = statements.values(Instance, ("task", "run", "state"), wanted)
            made += [(task_id, periods[run_id], state) for task_id, run_id, state in rows]
        has_joint = any(task_id == self.blueprint.joint_id for task_id, _ in own)
        if has_joint and (joint := self.backfill.joint_instance()):
            covered = covered_ticks(joint.run.plan, joint.task_id)
            made += ((joint.task_id, tick.period, joint.state) for tick in covered)
        return {
            (task_id, ticks[period]): state
            for task_id, period, state in made
            if (task_id, ticks.get(period)) in own
        }

    def _still_wanted(
        self, workflow_id: int, unmade: list[tuple[int, Tick]]
    ) -> list[tuple[int, Tick]]:
        date_of = self.blueprint.parts[workflow_id].calendar.date_of
        runs = (Planned(workflow_id, date_of(tick), tick, (task_id,)) for task_id, tick in unmade)
        return [(run.task_ids[0], run.tick) for run in still_wanted(self.blueprint, runs)]

    def _is_to_come(self, task_id: int, tick: Tick) -> bool:
        if self.backfill.stopped:
            return False
        place = self.blueprint.places.get(self.blueprint.part_of(task_id).calendar.date_of(tick))
        if place is None or task_id == self.blueprint.joint_id:
            return not self.backfill.added_made
        return place[1] >= self._made[place[0]]

    @cached_property
    def _made(self) -> dict[int, int]:
        return dict(
            map(tuple, statements.values(Group, ("number", "made"), {"backfill": self.backfill.pk}))
        )


def verdict(run: Run, instance: Instance) -> State | None:
    """None if the instance may run; else it is to wait, or is blocked."""
    [[backfill_id]] = statements.values(Step, ("backfill",), {"run": run.pk})
    [backfill] = statements.select(Backfill, {"id": backfill_id})
    needs: list[Need] = []
    holding: list[Slot] = []
    for task_id, own, others in _upstream(OwnSlots(backfill), run, instance.task_id):
        needs += (
            Need(
                instance=instance,
                backfill=backfill,
                task_id=task_id,
                period=tick.period,
                plan_time=tick.plan_time,
                stuck=state in STUCK,
            )
            for tick, state in own.items()
            if state != State.SUCCEEDED
        )
        if not backfill.blueprint.request.ignore_unfinished_upstream:
            holding += _unfinished(task_id, others)
    statements.delete(Need, {"instance": instance.pk})
    statements.insert(*needs)
    wait_for(instance, set(holding))
    if any(need.stuck for need in needs) or any(slot.state in STUCK for slot in holding):
        return State.BLOCKED
    return State.WAITING if needs or holding else None


def _upstream(
    own_slots: OwnSlots, run: Run, start_id: int
) -> Iterator[tuple[int, dict[Tick, str], set[Tick]]]:
    """By task: the backfill's own slots upstream, and the others that are directly upstream.

    The walk goes on through slots that are left out, along at most one cross-cycle edge.
    """
    blueprint = own_slots.blueprint
    start = Tick(run.plan_time, run.period)
    frontier = {(start_id, False): set(covered_ticks(run.plan, start_id)) or {start}}
    seen: dict[int, set[Tick]] = defaultdict(set)
    direct = True
    while frontier:
        reached: dict[tuple[int, bool], set[Tick]] = defaultdict(set)
        for (task_id, looped), ticks in frontier.items():
            for tick in ticks:
                for upstream_id, window, previous in blueprint.upstream_slots(task_id, tick):
                    if direct or not (previous and (looped or upstream_id == task_id)):
                        reached[upstream_id, looped or previous].update(window)
        for (task_id, _), ticks in reached.items():
            # The run itself keeps its own instances in order.
            ticks -= seen[task_id] | ({start} if task_id in run.plan.nodes else set())
            seen[task_id] |= ticks
        states = own_slots.states((t, tick) for (t, _), ticks in reached.items() for tick in ticks)
        frontier = {}
        for (task_id, looped), ticks in sorted(reached.items(), key=lambda item: item[0]):
            own = {tick: states[task_id, tick] for tick in ticks if (task_id, tick) in states}
            others = ticks - own.keys()
            yield task_id, own, others if direct else set()
            if others and task_id in blueprint.follower_ids:
                frontier[task_id, looped] = others
        direct = False


def _unfinished(task_id: int, ticks: Collection[Tick]) -> list[Slot]:
    """Locked, so that a change to one is either seen here or nudges the waiter."""
    if not (periods := {tick.period for tick in ticks}):
        return []
    span = Slot.objects.filter(UNFINISHED, task=task_id, period__range=(min(periods), max(periods)))
    locked = span.select_for_update(no_key=True).defer("outputs").order_by("period")
    return [slot for slot in locked if slot.period in periods]


def touched_by(backfill: Backfill, periods: Mapping[int, str]) -> list[Need]:
    """The needs to review after these runs, given with their periods, have moved.

    Their own are among them, so of a waiter and its upstream that commit at once, the later sees
    both.
    """
    ids = {
        pk
        for run_id, period in periods.items()
        for [pk] in (*_needs_of(run_id), *_needs_with_news(backfill.pk, run_id, period))
    }
    needs = statements.select(Need, {"id": ids}) if ids else []
    joint = backfill.joint_instance()
    on_joint = (
        backfill.needs.filter(task=joint.task_id) if joint and joint.run_id in periods else ()
    )
    return list({*needs, *on_joint})


@statements.built_once
def _needs_of(run_id: int) -> QuerySet[Need, tuple[int]]:
    return Need.objects.filter(instance__run=run_id).values_list("pk")


@statements.built_once
def _needs_with_news(backfill_id: int, run_id: int, period: str) -> QuerySet[Need, tuple[int]]:
    awaited = Instance.objects.filter(run=run_id, task=OuterRef("task"))
    ended = awaited.filter(state__in=(State.SUCCEEDED, *STUCK))
    needs = Need.objects.filter(backfill=backfill_id, period=period)
    return needs.filter(Exists(ended) | Q(Exists(awaited), stuck=True)).values_list("pk")


def review(backfill: Backfill, needs: Iterable[Need]) -> None:
    """Drop the needs that are met, and nudge each instance for which that changes anything."""
    awaited = {need: (need.task_id, Tick(need.plan_time, need.period)) for need in needs}
    states = OwnSlots(backfill).states(set(awaited.values()))
    met, changed = [], set()
    for need, slot in awaited.items():
        state = states.get(slot)
        if state == State.SUCCEEDED:
            met.append(need)
        if state is None or need.stuck != (state in STUCK):
            changed.add(need.instance_id)
    if met:
        statements.delete(Need, {"id": [need.pk for need in met]})
        relieved = {need.instance_id for need in met}
        left = statements.values(Need, ("instance",), {"instance": relieved}, distinct=True)
        changed |= relieved.difference(pk for [pk] in left)
    if changed:
        # No other gets a new verdict, so its need would stay changed and nudge it for ever.
        held = {"id": changed, "state": (State.WAITING, State.BLOCKED), "pending": 0}
        nudge(pk for [pk] in statements.values(Instance, ("id",), held))
