"""The facts behind "why is this not running", read for many runs at once."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, F, Max, Min, Q
from django.db.models.functions import Coalesce, Left

from apps.backfills.models import Need, Step
from apps.runs import slots, turns
from apps.runs.models import STUCK, UNSUCCESSFUL, Hold, Instance, Run, Slot, State, Trigger, Wait
from apps.runs.views.operations.production import runs_in_brief
from apps.studio.models import Task

# How many runs away a root cause is looked for.
MAX_HOPS = 8
# The order in which instances explain their run, or the instance that waits for them.
URGENCY: dict[str, int] = {
    state: rank
    for rank, state in enumerate(
        (State.FAILED, State.STOPPED, State.PAUSED, State.BLOCKED, State.RUNNING, State.QUEUED)
    )
}


class Row(NamedTuple):
    """As much of an instance as a reason needs."""

    pk: int
    project_id: int
    run_id: int
    task_id: int
    name: str
    state: str
    pending: int
    marked: bool
    held_by: str
    cause_id: int | None
    due_at: datetime | None
    queue: str
    tries: int
    acted_by: str | None
    child_id: int | None
    stopping: bool | None
    error: str | None

    @property
    def hold(self) -> str:
        return self.held_by.partition(":")[0]

    @property
    def leads(self) -> bool:
        """It has not succeeded, and does not merely wait for others of its run."""
        follows = self.pending and self.state in (State.WAITING, State.BLOCKED)
        return self.state != State.SUCCEEDED and not follows

    @property
    def urgency(self) -> int:
        return URGENCY.get(self.state, len(URGENCY))


_COLUMNS = (
    *Row._fields[:-4],
    "acted_by__username",
    "child_run",
    "attempt__stop_requested",
    Left("attempt__error", 400),
)
_OF_A_SLOT = (
    *("period", "plan_time", "state", "instance__run"),
    *(f"task__{name}" for name in ("project", "name", "submitted_since")),
    *(f"task__submitted_in__{name}" for name in ("name", "eras", "schedule_on")),
)


@dataclass
class Awaited:
    """The unsatisfied slots of one upstream task, and the one that matters most."""

    task: Task
    slot: Slot
    count: int
    # The plan time of the last one.
    latest: datetime
    # Whether the waiter's own backfill runs them. `slot` then stands for its instance there.
    in_backfill: bool = False


def _rows(condition: Q) -> list[Row]:
    found = Instance.objects.filter(condition).order_by("pk").values_list(*_COLUMNS)
    return [Row(*values) for values in found]


def _firsts(run_ids: set[int]) -> tuple[list[Row], Counter[tuple[int, str]]]:
    """Of leading rows: all that run, each run's first in every other state, and the counts."""
    held = (State.WAITING, State.BLOCKED)
    leading = Instance.objects.filter(
        Q(pending=0) | ~Q(state__in=held), run__in=run_ids, state__in=UNSUCCESSFUL
    )
    groups = list(leading.values_list("run", "state").annotate(Min("pk"), Count("pk")))
    ids = [first for *_, first, _count in groups]
    if running := [run_id for run_id, state, *_ in groups if state == State.RUNNING]:
        ids += leading.filter(run__in=running, state=State.RUNNING).values_list("pk", flat=True)
    rows = _rows(Q(pk__in=ids))
    return rows, Counter({(run_id, state): count for run_id, state, _, count in groups})


def _needs(waiters: Q) -> Iterator[tuple[int, Awaited]]:
    """What instances wait for within their backfills, by waiting instance."""
    needs = Need.objects.filter(waiters)
    groups = list(
        needs.values_list("instance", "backfill", "task").annotate(
            count=Count("pk"),
            latest=Max("plan_time"),
            first=Coalesce(Min("plan_time", filter=Q(stuck=True)), Min("plan_time")),
            key=Coalesce(Min("period", filter=Q(stuck=True)), Min("period")),
        )
    )
    tasks = Task.objects.select_related("submitted_in").defer("script", "submitted_in__draft")
    upstream = tasks.in_bulk({group[2] for group in groups})
    steps = Step.objects.filter(
        backfill__in={group[1] for group in groups}, period__in={group[-1] for group in groups}
    )
    instances = Instance.objects.filter(task__in=upstream, run__in=steps.values("run"))
    placed = instances.annotate(backfill=F("run__step__backfill"), period=F("run__period"))
    made = {(each.backfill, each.task_id, each.period): each for each in placed}
    for instance_id, backfill_id, task_id, count, latest, plan_time, period in groups:
        own = made.get((backfill_id, task_id, period))
        state = own.state if own else State.WAITING
        slot = Slot(period=period, plan_time=plan_time, state=state, instance=own)
        yield instance_id, Awaited(upstream[task_id], slot, count, latest, in_backfill=True)


class Standstill:
    """Each hop to other runs costs a fixed number of queries, however many are explained."""

    def __init__(self, readable: Collection[int]) -> None:
        self.readable = readable
        self.runs: dict[int, Run] = {}
        self.rows: dict[int, Row] = {}
        self.by_task: dict[int, dict[int, Row]] = {}
        self.awaited: dict[int, list[Awaited]] = {}
        self._whole: set[int] = set()
        self._alone: set[int] = set()
        self._counts: dict[tuple[int, str], int] = {}
        self._fronts: dict[int, dict[int, Row]] = {}
        self._holders: dict[str, list[Row]] = {}

    def load(self, run_ids: Iterable[int], *, whole: bool = True) -> None:
        """Unless `whole`, read only what `leading` and `count_like` need."""
        wanted = set(run_ids) - (self._whole if whole else set(self.by_task))
        for _ in range(MAX_HOPS):
            if not wanted:
                return
            wanted = self._load_hop(wanted, whole) - self._whole
            whole = True

    def load_runs(self, runs: Collection[Run]) -> None:
        """For what `runs_in_brief` gave in a readable project, which is not read again."""
        self.runs |= {run.pk: run for run in runs}
        self.load((run.pk for run in runs), whole=False)

    def load_instances(self, instances: Collection[Instance]) -> None:
        """For instances of many runs. Only one that waits for parents needs the rest of its run."""
        self.load(i.run_id for i in instances if i.state == State.WAITING and i.pending)
        if alone := [i for i in instances if i.run_id not in self._whole]:
            ids = {pk for i in alone for pk in (i.pk, i.cause_id) if pk}
            self.load(self._load_hop({i.run_id for i in alone}, whole=False, only=ids))
            self._alone |= {i.pk for i in alone}

    def row(self, run_id: int, instance_id: int) -> Row | None:
        if instance_id not in self._alone:
            self.load([run_id])
        return self.rows.get(instance_id)

    def _load_hop(self, run_ids: set[int], whole: bool, only: Collection[int] = ()) -> set[int]:
        if unread := run_ids - self.runs.keys():
            self.runs |= runs_in_brief().filter(project__in=self.readable).in_bulk(unread)
        known = run_ids & self.runs.keys()
        if whole:
            # One that succeeded stands between a rerun above it and what waits below.
            telling = ~Q(state=State.SUCCEEDED) | Q(marked=True) | Q(pending__gt=0)
            rows = _rows(Q(run__in=known) & telling)
            self._whole |= run_ids
            counts = Counter((row.run_id, row.state) for row in rows if row.leads)
        elif only:
            rows, counts = [r for r in _rows(Q(pk__in=only)) if r.run_id in known], Counter()
        else:
            rows, counts = _firsts(known)
        self._counts |= counts
        self.by_task |= {run_id: {} for run_id in known}
        for row in rows:
            self.rows[row.pk] = self.by_task[row.run_id][row.task_id] = row
        further = {row.child_id for row in rows if row.child_id}
        if any(row.hold == Hold.SLOTS for row in rows):
            further |= self._load_waits(known, None if whole else [row.pk for row in rows])
        return further

    def _load_waits(self, run_ids: set[int], only: list[int] | None) -> set[int]:
        waiters = Q(instance__run__in=run_ids) if only is None else Q(instance__in=only)
        waits = Wait.objects.filter(waiters).exclude(slot__state=State.SUCCEEDED)
        groups = list(
            waits.values_list("instance", "slot__task").annotate(
                count=Count("pk"),
                latest=Max("slot__plan_time"),
                oldest=Min("slot__period"),
                stuck=Min("slot__period", filter=Q(slot__state__in=STUCK)),
            )
        )
        candidates = Slot.objects.filter(
            task__in={task_id for _, task_id, *_ in groups},
            period__in={stuck or oldest for *_, oldest, stuck in groups},
        )
        candidates = candidates.select_related("task__submitted_in", "instance").only(*_OF_A_SLOT)
        found = {(slot.task_id, slot.period): slot for slot in candidates}
        awaited: dict[int, list[Awaited]] = {}
        for instance_id, task_id, count, latest, oldest, stuck in groups:
            slot = found[task_id, stuck or oldest]
            awaited.setdefault(instance_id, []).append(Awaited(slot.task, slot, count, latest))
        if any(self.runs[pk].trigger == Trigger.BACKFILL for pk in run_ids):
            for instance_id, needed in _needs(waiters):
                awaited.setdefault(instance_id, []).append(needed)
        for each in awaited.values():
            each.sort(key=lambda a: (a.slot.state not in STUCK, a.slot.plan_time, a.task.pk))
        self.awaited |= awaited
        leading = (each[0].slot.instance for each in awaited.values())
        return {instance.run_id for instance in leading if instance}

    def window_size(self, row: Row, task: Task) -> int:
        run = self.runs[row.run_id]
        edges = [e for e in run.plan.nodes[row.task_id].slot_edges if e.task_id == task.pk]
        own = run.workflow.timeline
        reads_history = run.trigger == Trigger.BACKFILL
        windows = (
            slots.window_ticks(own, row.task_id, edge, task, run.plan_time, reads_history)
            for edge in edges
        )
        return len({tick.period for window in windows for tick in window})

    def parents(self, row: Row) -> list[Row]:
        """The nearest above it that have not succeeded. As in `flow.standing`, a mark cuts."""
        loaded, nodes = self.by_task[row.run_id], self.runs[row.run_id].plan.nodes
        found, seen, passed = [], set(), [row]
        for each in passed:
            for task_id in nodes[each.task_id].parents if each.task_id in nodes else ():
                if task_id not in seen and (parent := loaded.get(task_id)):
                    seen.add(task_id)
                    if parent.state != State.SUCCEEDED:
                        found.append(parent)
                    elif not parent.marked:
                        passed.append(parent)
        return found

    def front(self, row: Row) -> Row:
        """The instance upstream in the same run that has to move first."""
        if row.run_id not in self._fronts:
            fronts = self._fronts[row.run_id] = {}
            for task_id in self.runs[row.run_id].plan.order:
                if each := self.by_task[row.run_id].get(task_id):
                    above = self.parents(each) if each.state == State.WAITING else []
                    ahead = (fronts[parent.task_id] for parent in above)
                    fronts[task_id] = min(ahead, key=lambda r: r.urgency, default=each)
        return self._fronts[row.run_id].get(row.task_id, row)

    def leading(self, run_id: int) -> list[Row]:
        """The instances that account for a run's state, the most telling first."""
        if run_id not in self.by_task:
            return []
        state = self.runs[run_id].state
        rows = [row for row in self.by_task[run_id].values() if row.leads]
        if state == State.RUNNING:
            rows = [r for r in rows if r.state not in STUCK]
        return sorted(rows, key=lambda row: (row.state != state, row.urgency))

    def count_like(self, row: Row) -> int:
        """How many of its run's leading instances are in its state."""
        return self._counts.get((row.run_id, row.state), 1)

    @cached_property
    def _running(self) -> list[tuple[int, list[str]]]:
        return list(
            Instance.objects.filter(state=State.RUNNING).values_list("pk", "attempt__gates")
        )

    def holders(self, row: Row) -> list[Row]:
        """The instances that hold the slot, exclusive task or data source that it needs."""
        if (key := row.held_by) not in self._holders:
            if row.hold == Hold.SLOT:
                condition = Q(slots=key.partition(":")[2], state=State.RUNNING)
            else:
                condition = Q(pk__in=[pk for pk, gates in self._running if key in (gates or ())])
            self._holders[key] = _rows(condition)
        return self._holders[key]

    @cached_property
    def turn_holders(self) -> dict[int, Run]:
        """By workflow, in every project that the user may read."""
        running = Run.objects.filter(project__in=self.readable, state=State.RUNNING)
        return {run.workflow_id: run for run in turns.holders(running.values("workflow"))}  # type: ignore[arg-type]
