"""Making the runs that have fallen due. Any number of schedulers may do this at once."""

import logging
from collections import deque
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError
from django.db.models import Q, QuerySet

from apps.runs import slots
from apps.runs.creation import new_run, store_runs
from apps.runs.models import Gap, Run, Trigger
from apps.runs.reruns import schedule_values
from apps.runs.snapshots import take_snapshot
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.schedules.timeline import Tick, Timeline
from apps.transactions import gave_way, give_way, writes

logger = logging.getLogger(__name__)

# After downtime a workflow runs this many of its newest due slots; older ones are missed.
CATCH_UP_RUNS = 500
BATCH = 100
# A batch ends early at this size, so that no transaction holds the database for long.
BATCH_INSTANCES = 2_000
FAULT_PAUSE = timedelta(minutes=1)
INSTANT = timedelta(microseconds=1)


def _due(now: datetime) -> QuerySet[Workflow]:
    not_set_aside = Q(fault_retry_at=None) | Q(fault_retry_at__lte=now)
    return Workflow.objects.filter(not_set_aside, next_due__lte=now).order_by("next_due")


def create_due_runs(now: datetime) -> None:
    while ids := list(_due(now).values_list("pk", flat=True)[:BATCH]):
        try:
            progress = _advance(ids, now)
        except Exception as error:
            if isinstance(error, OperationalError | InterfaceError) and not gave_way(error):
                raise
            progress = sum(_advance_or_set_aside(workflow_id, now) for workflow_id in ids)
        if not progress:
            # Another scheduler has them, or a worker has their slots.
            return
        slots.declare_missed()


def _advance_or_set_aside(workflow_id: int, now: datetime) -> int:
    try:
        return _advance([workflow_id], now)
    except (OperationalError, InterfaceError) as error:
        if gave_way(error):
            return 0
        raise
    except Exception as error:
        logger.exception("Workflow %s is set aside", workflow_id)
        fault = f"{type(error).__name__}: {error}"[:2000]
        return Workflow.objects.filter(pk=workflow_id).update(
            fault=fault, fault_retry_at=now + FAULT_PAUSE
        )


@writes
def _advance(ids: list[int], now: datetime) -> int:
    # This locks workflows and then slots, and a worker that ends a run does the reverse.
    give_way()
    workflows = _due(now).filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
    snapshots: dict[object, str] = {}
    runs: list[Run] = []
    moved: dict[datetime | None, list[int]] = {}
    room = BATCH_INSTANCES
    for workflow in workflows:
        assert workflow.version_id is not None
        plan, timeline = load_plan(workflow.version_id), workflow.timeline
        key = (workflow.project_id, *sorted(plan.child_workflow_ids))
        snapshots[key] = snapshots.get(key) or take_snapshot(workflow.project_id, plan)
        ticks = _ticks_to_run(workflow, timeline, now) if plan.order else []
        through = now
        for tick in ticks:
            runs.append(
                new_run(
                    project_id=workflow.project_id,
                    workflow_id=workflow.pk,
                    version_id=workflow.version_id,
                    snapshot=snapshots[key],
                    trigger=Trigger.SCHEDULED,
                    plan_time=tick.plan_time,
                    period=tick.period,
                    # After a change of zone, the old one may keep a last day.
                    timezone=(timeline.era_for(tick.plan_time) or plan.settings).timezone,
                    given=schedule_values(plan),
                )
            )
            room -= len(plan.order)
            if room <= 0:
                through = tick.plan_time
                break
        following = timeline.next_after(through)
        moved.setdefault(following.plan_time if following else None, []).append(workflow.pk)
        if room <= 0:
            break
    if runs := _not_made_yet(runs):
        store_runs(runs)
    for next_due, workflow_ids in moved.items():
        advanced = Workflow.objects.filter(pk__in=workflow_ids)
        advanced.update(next_due=next_due, fault="", fault_retry_at=None)
    return sum(map(len, moved.values()))


def _not_made_yet(runs: list[Run]) -> list[Run]:
    """A Submit that overlaps a slot's plan time can set `next_due` back to that slot."""
    made = Run.objects.filter(
        trigger=Trigger.SCHEDULED,
        workflow__in={run.workflow_id for run in runs},
        period__in={run.period for run in runs},
    )
    taken = set(made.values_list("workflow", "period"))
    return [run for run in runs if (run.workflow_id, run.period) not in taken]


def _ticks_to_run(workflow: Workflow, timeline: Timeline, now: datetime) -> deque[Tick]:
    """The due slots, less those that were switched off or are past the cap, which become gaps."""
    assert workflow.next_due is not None
    newest: deque[Tick] = deque()
    gaps: dict[str, Gap] = {}
    for tick in timeline.ticks(workflow.next_due - INSTANT, now):
        if workflow.schedule_on and tick.plan_time >= (workflow.switched_on_at or tick.plan_time):
            newest.append(tick)
            if len(newest) <= CATCH_UP_RUNS:
                continue
            reason, tick = Gap.Reason.MISSED, newest.popleft()
        else:
            reason = Gap.Reason.OFF
        if reason not in gaps:
            gaps[reason] = _gap_from(workflow, timeline, reason, tick)
        gaps[reason].last = tick.plan_time
        gaps[reason].count += 1
    for gap in gaps.values():
        gap.save()
    return newest


def _gap_from(workflow: Workflow, timeline: Timeline, reason: str, tick: Tick) -> Gap:
    """The gap that this slot extends or begins."""
    before = timeline.previous_before(tick.plan_time)
    gap = workflow.gaps.filter(reason=reason, last=before.plan_time).first() if before else None
    return gap or Gap(workflow=workflow, reason=reason, first=tick.plan_time, count=0)
