"""Trying edges on real slots, for schedules that may not have been submitted yet."""

from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import islice

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.languages import listed
from apps.studio.graphs import reachable, reverse
from apps.studio.schedules.timeline import Tick, Timeline
from apps.studio.schedules.windows import needed_slots
from apps.studio.specs import Edge, WorkflowSettings
from apps.studio.world import Outline, World

SAMPLE_SLOTS = 8


def _timeline(settings: WorkflowSettings) -> Timeline:
    return Timeline().changed(settings.schedule, settings.timezone, timezone.now())


def sample_window(
    own: WorkflowSettings, upstream: WorkflowSettings, edge: Edge, plan_time: datetime | None = None
) -> list[Tick]:
    """The slots that an edge waits for, by default at the next plan time."""
    mine, now = _timeline(own), timezone.now()
    if plan_time is None:
        plan_time = tick.plan_time if (tick := mine.next_after(now)) else now
    return needed_slots(
        downstream=mine,
        upstream=_timeline(upstream),
        plan_time=plan_time,
        window=edge.window,
        previous=edge.previous,
        before_first_submit=True,
    )


def refuse_slot_cycles(edges: Mapping[int, Collection[int]], world: World) -> None:
    """An edge to a previous period breaks a cycle only if the way round leads back in time."""
    dependants = reverse(edges)
    for task_id in edges:
        home = world.home(task_id)
        assert home is not None
        looking_back = [e for e in home.slot_edges(task_id) if e.previous]
        if not any(e.task_id not in home.tasks or e.window.kind != "default" for e in looking_back):
            continue
        loop = reachable([task_id], edges) & reachable([task_id], dependants)
        starts = islice(_timeline(home.settings).ticks(timezone.now()), SAMPLE_SLOTS if loop else 0)
        for tick in starts:
            if _comes_back(task_id, tick.plan_time, loop, world):
                names = listed(sorted(h.full_name(t) for t in loop if (h := world.home(t))))
                task = home.full_name(task_id)
                message = _(
                    "{names} would wait for each other in a cycle: the previous period of"
                    " {task} still needs a slot that needs it. Choose an earlier window "
                    "for one of the edges."
                ).format(names=names, task=task)
                raise Refused(Problem(message, name="after", task_id=task_id))


def _comes_back(start: int, plan_time: datetime, loop: set[int], world: World) -> bool:
    """Follow the latest slot of each window: earlier ones need nothing that it does not."""
    latest, frontier = {start: plan_time}, {start}
    for _step in loop:
        moved = set()
        for task_id in frontier:
            home = world.home(task_id)
            assert home is not None
            for edge in home.tasks[task_id].settings.after:
                at = _latest(home, edge, latest[task_id], world) if edge.task_id in loop else None
                if at and edge.task_id == start and at >= plan_time:
                    return True
                if at and (edge.task_id not in latest or at > latest[edge.task_id]):
                    latest[edge.task_id] = at
                    moved.add(edge.task_id)
        frontier = moved
    return False


def _latest(home: Outline, edge: Edge, plan_time: datetime, world: World) -> datetime | None:
    if home.is_same_run(edge):
        return plan_time
    upstream = world.home(edge.task_id)
    ticks = sample_window(home.settings, upstream.settings, edge, plan_time) if upstream else []
    return ticks[-1].plan_time if ticks else None
