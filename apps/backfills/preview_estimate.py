"""How long a backfill would take, judging by its tasks' last runs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sized
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import median

from django.db.models import OuterRef, Subquery, Sum

from apps.backfills.layout import Layout
from apps.runs.leases import WORKER, alive
from apps.runs.models import Instance, State
from apps.studio.models import Task
from apps.studio.specs import Kind, Mode

RUNS_CONSULTED = 3
# Among more tasks than this, one run of each evens out as well.
MANY_TASKS = 300


@dataclass(frozen=True)
class Estimate:
    seconds: float
    # Tasks that have never succeeded. Each is taken to be like the others.
    unknown_count: int


def estimate(layout: Layout, periods: Mapping[int, Sized]) -> Estimate | None:
    """The longer of the longest group's chain, and all the work shared among the workers."""
    tasks = layout.selected.tasks
    executing = [
        task_id
        for task_id, own in periods.items()
        if own and tasks[task_id].node.kind != Kind.NOOP and layout.mode_of(task_id) is Mode.NORMAL
    ]
    known = _usual_seconds(executing)
    if not known:
        return None
    typical = median(known.values())
    seconds = {task_id: known.get(task_id, typical) for task_id in executing}
    work = {task_id: seconds[task_id] * len(periods[task_id]) for task_id in executing}
    workers = alive(WORKER)
    places = workers.aggregate(places=Sum("capacity"))["places"] or 1

    # On an average date. A weekly task counts for a seventh, and slots of one date overlap.
    dates = len(layout.dates)
    a_date = {task_id: min(seconds[task_id], work[task_id] / dates) for task_id in executing}
    bounds = [
        sum(work.values()) / places,
        _longest_chain(layout, a_date) * max(map(len, layout.groups)),
        *(work[task_id] for task_id in executing if _runs_in_turn(layout, task_id)),
    ]
    share = layout.slot_count / sum(map(len, periods.values()))
    return Estimate(max(bounds) * share, len(executing) - len(known))


def _usual_seconds(task_ids: Collection[int]) -> dict[int, float]:
    # A range, an order and an exclusion that only the index by task can serve. With the plain
    # conditions PostgreSQL walks all of history for each task that has never succeeded.
    own = Instance.objects.filter(task__gte=OuterRef("pk"), task__lte=OuterRef("pk"))
    real = own.filter(dry_run=False, marked=False).exclude(state__in=set(State) - {State.SUCCEEDED})
    newest = real.order_by("-task_id", "-pk").values("pk")
    lengths = defaultdict(list)
    for back in range(1 if len(task_ids) > MANY_TASKS else RUNS_CONSULTED):
        ids = Task.objects.filter(pk__in=task_ids).values(n=Subquery(newest[back : back + 1]))
        rows = Instance.objects.filter(pk__in=ids).values_list(
            "task", "started_at", "finished_at", "periods"
        )
        for task_id, started_at, finished_at, periods in rows:
            if started_at and finished_at:
                seconds = (finished_at - started_at).total_seconds()
                lengths[task_id].append(seconds / (len(periods) or 1))
    return {task_id: median(seconds) for task_id, seconds in lengths.items()}


def _runs_in_turn(layout: Layout, task_id: int) -> bool:
    task = layout.selected.tasks[task_id]
    return task.node.settings.exclusive or any(up.task_id == task_id for up in task.upstream)


def _longest_chain(layout: Layout, seconds: Mapping[int, float]) -> float:
    above = {
        task_id: [up.task_id for up in task.upstream if not up.previous]
        for task_id, task in layout.selected.tasks.items()
    }
    ends: dict[int, float] = {}
    for task_id in TopologicalSorter(above).static_order():
        ends[task_id] = max(map(ends.__getitem__, above[task_id]), default=0)
        ends[task_id] += seconds.get(task_id, 0)
    return max(ends.values())
