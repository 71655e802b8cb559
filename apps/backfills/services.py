"""Starting and controlling backfills. Each needs the operator role in every project touched."""

from datetime import datetime

from django.db import IntegrityError
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.backfills import feeding
from apps.backfills.feeding_groups import FAILURES
from apps.backfills.feeding_runs import BATCH
from apps.backfills.layout import Layout, lay_out
from apps.backfills.models import Backfill, Cue, Group
from apps.backfills.preview_history import history_warnings
from apps.backfills.request import Request
from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.access import require_role, role_in
from apps.projects.models import Role, User
from apps.projects.names import clean_name
from apps.runs import flow
from apps.runs.models import ENDED, Hold, Instance, Run, State
from apps.runs.reruns import RerunChoice, rerun_targets, reset
from apps.runs.snapshots import freeze, take_joint_snapshot
from apps.runs.stopping import stop_instances
from apps.studio.schedules.clock import local_day
from apps.studio.submit import lock_project
from apps.transactions import writes

LONGEST_KEY = 64


def create_backfill(*, user: User, request: Request, key: str = "") -> Backfill:
    """A `key` that this user has sent before gives the backfill that it made then."""
    if len(key) > LONGEST_KEY:
        raise Refused(
            Problem(
                _("The key is longer than {most} characters.").format(most=LONGEST_KEY), name="key"
            )
        )
    if made := _made_before(user, request, key):
        return made
    now = timezone.now()
    name = clean_name(request.name, "backfill") if request.name.strip() else ""
    layout = lay_out(user, request, now)
    _refuse_unconfirmed(layout)
    try:
        backfill = _store(user, layout, name, key, now)
    except IntegrityError:
        if made := _made_before(user, request, key):
            return made
        raise
    backfill.refresh_from_db()
    return backfill


def _made_before(user: User, request: Request, key: str) -> Backfill | None:
    made = Backfill.objects.filter(created_by=user, key=key).first() if key else None
    if made and made.workflow_id != request.selection.workflow_id:
        message = _("You have used this key for a backfill of another workflow. Choose another.")
        raise Refused(Problem(message, name="key"))
    return made


def _refuse_unconfirmed(layout: Layout) -> None:
    if not layout.blueprint.request.overwrite_history and layout.overwritten:
        advice = _("Confirm that (overwrite_history), or filter the source by date.")
        messages = [*history_warnings(layout), advice]
        raise Refused(*(Problem(message, name="overwrite_history") for message in messages))


def default_name(layout: Layout, now: datetime) -> str:
    selected, workflow = layout.selected, layout.selected.workflow
    start = selected.reach.tasks[selected.start_id].name if selected.start_id else workflow.name
    stem = f"{start}_{local_day(now, workflow.project.timezone):%Y%m%d}_"
    taken = Backfill.objects.filter(project=workflow.project_id, name__startswith=stem)
    return f"{stem}{taken.count() + 1}"


@writes
def _store(user: User, layout: Layout, name: str, key: str, now: datetime) -> Backfill:
    workflow, blueprint = layout.selected.workflow, layout.blueprint
    # So that two made at once get different numbers.
    lock_project(workflow.project_id)
    parts = [part for part in blueprint.parts.values() if part.task_ids]
    project_ids = {workflow.project_id, *(part.project_id for part in parts)}
    snapshot = take_joint_snapshot(project_ids, [part.plan for part in parts])
    start_at = max(now, blueprint.request.start_at or now)
    backfill = Backfill.objects.create(
        project_id=workflow.project_id,
        workflow=workflow,
        task_id=layout.selected.start_id,
        name=name or default_name(layout, now),
        key=key,
        frozen_id=freeze(blueprint.model_copy(update={"snapshot": snapshot})),
        first_date=min(layout.dates),
        last_date=max(layout.dates),
        date_count=len(layout.dates),
        task_count=len(blueprint.selected),
        instance_count=layout.instance_count,
        state=State.WAITING if start_at > now else State.RUNNING,
        added_made=not (blueprint.added or blueprint.joint_id),
        created_by=user,
        created_at=now,
        start_at=start_at,
    )
    backfill.projects.set(project_ids)
    Group.objects.bulk_create(
        Group(backfill=backfill, number=number, made=len(days) if blueprint.is_joint_alone else 0)
        for number, days in enumerate(layout.groups)
    )
    _audit(user, backfill, "create")
    if max(layout.counts.values()) * len(layout.groups) > BATCH or start_at > now:
        # A large one is left to the scheduler, so that it is accepted at once.
        Cue.objects.create(backfill=backfill, due_at=start_at)
    else:
        feeding.cue(backfill.pk)
    return backfill


def may_control(user: User, backfill: Backfill) -> bool:
    roles = (role_in(user, pk) for pk in backfill.projects.values_list("pk", flat=True))
    return all(role is not None and role >= Role.OPERATOR for role in roles)


def _lock_for(user: User, backfill: Backfill) -> Backfill:
    require_role(user, backfill.project_id, Role.OPERATOR)
    if not may_control(user, backfill):
        raise Refused(
            _(
                "{name} also runs tasks of a project that you do not operate. Ask someone"
                " who operates all of its projects."
            ).format(name=backfill.name)
        )
    return feeding.lock_backfill(backfill.pk)


def _change(user: User, backfill: Backfill, action: str, **changes: bool) -> None:
    Backfill.objects.filter(pk=backfill.pk).update(**changes)
    feeding.restate(feeding.lock_backfill(backfill.pk))
    feeding.cue(backfill.pk)
    _audit(user, backfill, action)


@writes
def pause(*, user: User, backfill: Backfill) -> None:
    """Dates that have begun go on to their end, and no other begins."""
    backfill = _lock_for(user, backfill)
    if backfill.stopped or not feeding.has_more(backfill):
        raise Refused(
            _("{name} has no date left to begin, so there is nothing to pause.").format(
                name=backfill.name
            )
        )
    if not backfill.paused:
        _change(user, backfill, "pause", paused=True)


@writes
def resume(*, user: User, backfill: Backfill) -> None:
    backfill = _lock_for(user, backfill)
    _refuse_stopped(backfill)
    if backfill.paused:
        _change(user, backfill, "resume", paused=False)


@writes
def stop(*, user: User, backfill: Backfill) -> None:
    """Ends what is running, and nothing new starts. One that has ended stays as it is."""
    backfill = _lock_for(user, backfill)
    # In a run that has failed, only what waits for another run could still start by itself.
    live = ~Q(run__state=State.FAILED) | Q(held_by__in=(Hold.SLOTS, Hold.CHILD))
    unended = Instance.objects.filter(live, run__step__backfill=backfill).exclude(state__in=ENDED)
    run_ids = sorted(set(unended.values_list("run", flat=True)))
    for run_id in run_ids:
        run = flow.lock_run(run_id)
        stop_instances(run, list(unended.filter(run=run)), user)
    if run_ids or feeding.has_more(backfill):
        _change(user, backfill, "stop", stopped=True, paused=False)


@writes
def rerun_failures(*, user: User, backfill: Backfill) -> int:
    """Returns how many instances run again. A group that they held goes on once they succeed."""
    backfill = _lock_for(user, backfill)
    _refuse_stopped(backfill)
    runs = Run.objects.filter(step__backfill=backfill, instances__state__in=FAILURES)
    # A task that is not repeatable is here only because that was confirmed.
    choice = RerunChoice(only_failed=True, repeat_all=True)
    count = 0
    for run_id in sorted(set(runs.values_list("pk", flat=True))):
        run = flow.lock_run(run_id)
        targets = rerun_targets(run, None, choice)
        reset(run, targets, user)
        count += len(targets.instances)
    if not count:
        raise Refused(
            _("Nothing in {name} has failed, so there is nothing to rerun.").format(
                name=backfill.name
            )
        )
    _change(user, backfill, "rerun")
    return count


def _refuse_stopped(backfill: Backfill) -> None:
    if backfill.stopped:
        raise Refused(
            _("{name} was stopped. Start a new backfill of the missing or failed slots.").format(
                name=backfill.name
            )
        )


def _audit(user: User, backfill: Backfill, action: str) -> None:
    action = f"backfill.{action}"
    audit.record(user, action, f"backfill:{backfill.pk}", project_id=backfill.project_id)
    # Their admins may be unable to open its page, or to know of the project that it starts in.
    for other in backfill.projects.exclude(pk=backfill.project_id):
        audit.record(user, action, f"project:{other}", project_id=other.pk, backfill=backfill.pk)
