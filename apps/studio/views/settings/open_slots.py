"""A workflow's past slots that are not satisfied, for the trigger form to offer."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db.models import Count, F
from django.utils.translation import gettext_noop

from apps.runs.models import MISSED, STUCK, Gap, Slot, State
from apps.studio.models import Task, Workflow
from apps.studio.schedules.timeline import Tick, Timeline

MOST_LISTED = 20
MOST_RECENT = 200
# A large workflow looks less far back, so that no more slots than this are counted.
MOST_COUNTED = 10_000
NEVER_RUN, SWITCHED_OFF = gettext_noop("never run"), gettext_noop("switched off")
_TELLING_FIRST = (State.FAILED, State.STOPPED, State.PAUSED, State.BLOCKED, State.WAITING)


class OpenSlot(NamedTuple):
    plan_time: datetime
    state: str


def open_slots(workflow: Workflow, now: datetime) -> list[OpenSlot]:
    """Newest first. Those that are running just now are left out."""
    tasks = dict(Task.objects.filter(submitted_in=workflow).values_list("pk", "submitted_since"))
    since = [at for at in tasks.values() if at]
    if not since:
        return []
    gaps = list(workflow.gaps.order_by("-last")[:MOST_LISTED])
    ticks = _candidates(workflow, gaps, now, min(MOST_RECENT, MOST_COUNTED // len(since)))
    slots = Slot.objects.filter(
        # Given a join instead of the ids, PostgreSQL reads every slot of the site.
        task__in=tasks,
        period__in=[tick.period for tick in ticks],
        plan_time__gt=F("task__submitted_since"),
    )
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for period, state, count in slots.values_list("period", "state").annotate(Count("pk")):
        counts[period][state] = count
    found = []
    for tick in ticks:
        states, expected = counts[tick.period], sum(at < tick.plan_time for at in since)
        if states.get(State.SUCCEEDED, 0) < expected and State.RUNNING not in states:
            state = next((each for each in _TELLING_FIRST if each in states), None)
            found.append(OpenSlot(tick.plan_time, state or _why_no_run(tick, gaps)))
    return found[:MOST_LISTED]


def _candidates(workflow: Workflow, gaps: list[Gap], now: datetime, recent: int) -> list[Tick]:
    """The latest slots, and older ones that a stuck run or the end of a gap points to."""
    timeline = workflow.timeline
    stuck = workflow.runs.filter(state__in=STUCK).exclude(period="").order_by("-plan_time")
    older = [*stuck.values_list("plan_time", flat=True)[:MOST_LISTED], *(g.last for g in gaps)]
    ticks = [*islice(_backwards(timeline, now), recent), *map(timeline.tick_at, older)]
    return sorted({tick for tick in ticks if tick and tick.plan_time <= now}, reverse=True)


def _backwards(timeline: Timeline, moment: datetime) -> Iterator[Tick]:
    while tick := timeline.previous_before(moment):
        yield tick
        moment = tick.plan_time


def _why_no_run(tick: Tick, gaps: list[Gap]) -> str:
    for gap in gaps:
        if gap.first <= tick.plan_time <= gap.last:
            return SWITCHED_OFF if gap.reason == Gap.Reason.OFF else MISSED
    return NEVER_RUN
