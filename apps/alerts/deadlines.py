"""Finding slots that were not done by their time. It reads the schedule, so it needs no run."""

import logging
from collections import deque
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from django.db import InterfaceError, OperationalError
from django.utils.translation import gettext as _

from apps.alerts.models import Event, Kind, Rule
from apps.runs.models import ORDER_IN_RUN, Run, Slot, State, Trigger
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.schedules.clock import DAY, INSTANT, instants_on, local_day
from apps.studio.schedules.timeline import Tick, Timeline
from apps.transactions import writes

logger = logging.getLogger(__name__)

# After downtime, deadlines this far back are still checked, for a workflow's newest slots.
LOOK_BACK = timedelta(days=7)
MOST_SLOTS = 1_440


def check_deadlines(now: datetime) -> None:
    # Deadlines fall on whole minutes, so most calls find no rule.
    minute = now.replace(second=0, microsecond=0)
    for rule in Rule.objects.filter(checked_through__lt=minute):
        assert rule.checked_through is not None
        after = max(rule.checked_through, minute - LOOK_BACK)
        workflows = Workflow.objects.filter(project=rule.project_id, deleted_at=None)
        covered = workflows.filter(pk__in=rule.workflow_ids) if rule.workflow_ids else workflows
        events: list[Event] = []
        for workflow in covered.exclude(version=None).defer("draft"):
            try:
                events += _late(rule, workflow, after, minute)
            except (OperationalError, InterfaceError):
                raise
            except Exception:
                logger.exception("The deadlines of workflow %s could not be checked", workflow.pk)
        _store(rule, minute, events)


@writes
def _store(rule: Rule, through: datetime, events: list[Event]) -> None:
    unchanged = Rule.objects.filter(pk=rule.pk, checked_through=rule.checked_through)
    if unchanged.update(checked_through=through):
        Event.objects.bulk_create(events, ignore_conflicts=True)


def fallen_due(
    rule: Rule, timeline: Timeline, zone: str, after: datetime, through: datetime
) -> Iterator[tuple[Tick, str]]:
    """The slots with after < deadline <= through, each with its deadline as a sentence."""
    if rule.done_within:
        allowed = timedelta(minutes=rule.done_within)
        for tick in timeline.ticks(after - allowed, through - allowed):
            if not tick.day or rule.done_by is None:
                yield (
                    tick,
                    _("It was to be done within {count} min of its plan time.").format(
                        count=rule.done_within
                    ),
                )
    if rule.done_by is not None:
        first, last = _latest(rule.done_by, zone, after), _latest(rule.done_by, zone, through)
        for tick in timeline.ticks(first - INSTANT, last - INSTANT):
            if tick.day or not rule.done_within:
                yield tick, _("It was to be done by {time}.").format(time=f"{rule.done_by:%H:%M}")


def _latest(at: time, zone: str, through: datetime) -> datetime:
    """When the clock last reached this time of day."""
    minutes, today = frozenset([at.hour * 60 + at.minute]), local_day(through, zone)
    instants = (i for back in range(3) for i in instants_on(minutes, zone, today - back * DAY))
    return max(instant for instant in instants if instant <= through)


def _late(rule: Rule, workflow: Workflow, after: datetime, through: datetime) -> list[Event]:
    timeline = workflow.timeline
    era = timeline.era_for(through)
    if era is None:
        return []
    due = deque(fallen_due(rule, timeline, era.timezone, after, through), MOST_SLOTS)
    runs = _runs_by_period(workflow, [tick.plan_time for tick, _deadline in due]) if due else {}
    events = []
    for tick, deadline in due:
        run = runs.get(tick.period)
        excused = run.state == State.SUCCEEDED if run else _was_off(workflow, tick)
        if excused or _is_satisfied(workflow, tick):
            continue
        standing = (
            _("Its run's state is {state}.").format(state=run.get_state_display().lower())
            if run
            else _("No run was made.")
        )
        events.append(
            Event(
                channel_id=rule.channel_id,
                kind=Kind.LATE,
                key=f"late:{workflow.pk}:{tick.period}",
                workflow_id=workflow.pk,
                run_id=run.pk if run else None,
                subject=workflow.name,
                plan_time=tick.plan_time,
                timezone=era.timezone,
                error=f"{deadline} {standing}{_first_error(run)}",
            )
        )
    return events


def _runs_by_period(workflow: Workflow, plan_times: list[datetime]) -> dict[str, Run]:
    span = (min(plan_times), max(plan_times))
    runs = Run.objects.filter(workflow=workflow, plan_time__range=span, trigger=Trigger.SCHEDULED)
    return {run.period: run for run in runs.only("period", "state")}


def _was_off(workflow: Workflow, tick: Tick) -> bool:
    return not workflow.schedule_on or tick.plan_time < (workflow.switched_on_at or tick.plan_time)


def _is_satisfied(workflow: Workflow, tick: Tick) -> bool:
    """By a manual run, a backfill or an operator's mark."""
    assert workflow.version_id is not None
    task_ids = load_plan(workflow.version_id).order
    slots = Slot.objects.filter(task__in=task_ids, period=tick.period, state=State.SUCCEEDED)
    return slots.count() == len(task_ids)


def _first_error(run: Run | None) -> str:
    if run is None:
        return ""
    failures = run.instances.filter(state=State.FAILED).order_by(ORDER_IN_RUN)
    failed = failures.values_list("name", "attempt__error").first()
    return f"\n{failed[0]}: {failed[1]:.500}" if failed else ""
