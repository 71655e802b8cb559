"""What operators do to runs. Each service takes some instances of one run, or (None) all."""

from collections.abc import Collection
from enum import StrEnum

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.languages import listed
from apps.projects import audit
from apps.projects.models import User
from apps.runs import flow, slots
from apps.runs.models import UNSTARTED, Instance, Run, Slot, State, Trigger
from apps.runs.reruns import RerunChoice, Targets, adopt_version, rerun_targets, reset
from apps.runs.snapshots import take_snapshot
from apps.runs.stopping import STOPPABLE, stop_instances
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.transactions import writes

Ids = Collection[int] | None


class Action(StrEnum):
    STOP = "stop"
    MARK = "mark"
    PAUSE = "pause"
    RESUME = "resume"


APPLIES_TO = {
    Action.STOP: (*STOPPABLE, State.RUNNING),
    Action.MARK: (*STOPPABLE, State.FAILED, State.STOPPED),
    Action.PAUSE: UNSTARTED,
    Action.RESUME: (State.PAUSED,),
}


def action_targets(run: Run, instance_ids: Ids, action: Action) -> list[Instance]:
    """What the action would touch."""
    if action is Action.STOP and instance_ids is None and run.state == State.FAILED:
        return []
    instances = run.instances.filter(state__in=APPLIES_TO[action]).order_by("pk")
    return list(instances if instance_ids is None else instances.filter(pk__in=instance_ids))


@writes
def act(*, user: User, run: Run, action: Action, instance_ids: Ids = None) -> list[Instance]:
    run = flow.lock_run(run.pk)
    # Locked, so that no worker claims one between being chosen and being moved.
    list(run.instances.filter(state=State.QUEUED).select_for_update(no_key=True).values_list("pk"))
    targets = action_targets(run, instance_ids, action)
    if not targets:
        return []
    if action is Action.STOP:
        stop_instances(run, targets, user)
    else:
        if action is Action.MARK:
            _mark(user, run, targets)
        else:
            state = State.PAUSED if action is Action.PAUSE else State.WAITING
            flow.move(targets, state, only_from=APPLIES_TO[action], acted_by=user)
        flow.forget_waits(targets)
        flow.replan(run)
    _audit(user, run, action, targets)
    return targets


def _mark(user: User, run: Run, targets: list[Instance]) -> None:
    Instance.objects.filter(pk__in=[instance.pk for instance in targets]).update(
        state=State.SUCCEEDED,
        marked=True,
        acted_by=user,
        finished_at=timezone.now(),
        held_by="",
        cause=None,
        due_at=None,
    )
    for instance in targets:
        idle = [s.pk for s in slots.lock_own_slots(run, instance) if s.state != State.RUNNING]
        slots.change_slots(
            idle, state=State.SUCCEEDED, instance=instance, attempt=None, marked_by=user
        )


@writes
def mark_slots(*, user: User, project_id: int, slot_ids: Collection[int]) -> None:
    """Satisfy slots that have no instance to mark: missed ones, and those switched off."""
    chosen = Slot.objects.filter(pk__in=slot_ids, task__project=project_id, instance=None)
    ids = list(chosen.select_for_update(of=["self"], no_key=True).values_list("pk", flat=True))
    slots.change_slots(ids, state=State.SUCCEEDED, marked_by=user)
    audit.record(user, "slot.mark", "slots", project_id=project_id, slot_ids=ids)


@writes
def rerun(*, user: User, run: Run, choice: RerunChoice, instance_ids: Ids = None) -> Targets:
    run = flow.lock_run(run.pk)
    targets = rerun_targets(run, instance_ids, choice)
    if not targets.instances:
        names = listed(instance.name for instance in targets.spared)
        if names:
            raise Refused(
                _("{names} is not repeatable. Confirm that it may run again.").format(names=names)
            )
        if choice.only_failed:
            raise Refused(_("Nothing here has failed, so there is nothing to rerun."))
        raise Refused(_("Nothing here has ended, so there is nothing to rerun."))
    if choice.latest:
        _adopt_latest(run, targets, add_all=instance_ids is None, add_downstream=choice.downstream)
    reset(run, targets, user)
    _audit(user, run, "rerun", targets.instances)
    return targets


def _adopt_latest(run: Run, targets: Targets, *, add_all: bool, add_downstream: bool) -> None:
    workflow = Workflow.objects.get(pk=run.workflow_id)
    if run.trigger == Trigger.TEMPORARY:
        raise Refused(_("A temporary run has no later version. Run the draft again instead."))
    if workflow.version_id is None or workflow.deleted_at:
        raise Refused(
            _("{name} is no longer in production. Use the original version.").format(
                name=workflow.name
            )
        )
    snapshot = take_snapshot(run.project_id, load_plan(workflow.version_id))
    adopt_version(
        run, workflow.version_id, snapshot, targets, add_all=add_all, add_downstream=add_downstream
    )


def _audit(user: User, run: Run, action: str, instances: list[Instance]) -> None:
    tasks = [instance.name for instance in instances]
    audit.record(user, f"run.{action}", f"run:{run.pk}", project_id=run.project_id, tasks=tasks)
