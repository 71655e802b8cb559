"""When a group may begin its next date."""

from datetime import date

from django.db.models import QuerySet

from apps import statements
from apps.backfills.feeding_runs import Batch
from apps.backfills.models import Backfill, Cue, Group, Step
from apps.params.context import business_date
from apps.runs.models import Nudge, State, Wait

FAILURES = (State.FAILED, State.STOPPED)


def open_steps(backfill_id: int) -> QuerySet[Step]:
    return Step.objects.filter(backfill=backfill_id, succeeded=False)


@statements.built_once
def _open_runs_on(backfill_id: int, day: date) -> QuerySet[Step, tuple[int]]:
    return open_steps(backfill_id).filter(business_date=day).values_list("run")


@statements.built_once
def _running_days(backfill_id: int) -> QuerySet[Step, tuple[date]]:
    running = open_steps(backfill_id).filter(run__state=State.RUNNING)
    return running.values_list("business_date").distinct()


@statements.built_once
def _failed_days(backfill_id: int, group: int) -> QuerySet[Step, tuple[date]]:
    failed = open_steps(backfill_id).filter(group=group, run__instances__state__in=FAILURES)
    return failed.values_list("business_date").distinct()


def advance(backfill: Backfill, batch: Batch) -> None:
    """Call with the backfill locked."""
    if _wait_for_joint(backfill):
        return
    blueprint = backfill.blueprint
    busy_days = {day for [day] in _running_days(backfill.pk)}
    for group in statements.select(Group, {"backfill": backfill.pk}, order=("number",)):
        days, before = blueprint.groups[group.number], (group.made, group.held_at)
        if group.made == len(days) or group.held_at in busy_days:
            continue
        if group.made and days[group.made - 1] in busy_days:
            continue
        if blueprint.request.on_failure == "hold":
            group.held_at = _first_failure(group, days)
        may_go = not (group.held_at or backfill.paused)
        while may_go and group.made < len(days) and not batch.is_full:
            if group.made and not _is_finished(backfill, days[group.made - 1]):
                break
            runs_before = batch.runs_made
            group.made += batch.make(blueprint.runs_on(days[group.made]), group.number)
            # A date with no run is over at once.
            may_go = batch.runs_made == runs_before
        if (group.made, group.held_at) != before:
            statements.update(Group, {"id": group.pk}, made=group.made, held_at=group.held_at)


def _wait_for_joint(backfill: Backfill) -> bool:
    """Whether the instance for all dates keeps the groups back.

    Dates made while it runs would all start together when it ends, instead of in turn.
    """
    blueprint, joint = backfill.blueprint, backfill.joint_instance()
    if joint is None:
        return False
    is_held = joint.state in FAILURES and blueprint.request.on_failure == "hold"
    if not is_held and joint.run.state not in (State.RUNNING, State.WAITING):
        return False
    for group in backfill.groups.all():
        days = blueprint.groups[group.number]
        held_at = days[group.made] if is_held and group.made < len(days) else None
        if held_at != group.held_at:
            group.held_at = held_at
            group.save(update_fields=["held_at"])
    return True


def _first_failure(group: Group, days: tuple[date, ...]) -> date | None:
    failed_days = {day for [day] in _failed_days(group.backfill_id, group.number)}
    return next((day for day in days[: group.made] if day in failed_days), None)


def _is_finished(backfill: Backfill, day: date) -> bool:
    """Whether all that is left of the date waits for another date, or for an operator."""
    if not _open_runs_on(backfill.pk, day):
        return True
    steps = open_steps(backfill.pk).filter(business_date=day)
    runs = steps.values("run")
    # In this order, as a nudge becomes a running run and that a cue, but a cue stays as it is.
    if (
        Nudge.objects.filter(instance__run__in=runs).exists()
        or steps.filter(run__state=State.RUNNING).exists()
        or Cue.objects.filter(run__in=runs).exists()
    ):
        return False
    waits = Wait.objects.filter(
        instance__run__in=runs,
        instance__state=State.WAITING,
        slot__state__in=(State.WAITING, State.RUNNING),
    )
    awaited = waits.values_list("slot__plan_time", "instance__run__timezone").distinct()
    return all(business_date(plan_time, zone) != day for plan_time, zone in awaited)
