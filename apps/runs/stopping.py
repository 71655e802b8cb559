"""Stop. An instance that is running shows `stopped` only once its worker says so."""

from collections.abc import Collection

from django.utils import timezone

from apps.projects.models import User
from apps.runs import flow
from apps.runs.models import ENDED, UNSTARTED, Attempt, Instance, Run, State

STOPPABLE = (*UNSTARTED, State.PAUSED)


def stop_locked_run(run: Run, user: User | None) -> None:
    if run.state in (State.SUCCEEDED, State.FAILED):
        return
    stop_instances(run, list(Instance.objects.filter(run=run).exclude(state__in=ENDED)), user)


def stop_instances(run: Run, instances: Collection[Instance], user: User | None) -> None:
    ids = [instance.pk for instance in instances]
    idle = [instance for instance in instances if instance.state in STOPPABLE]
    flow.move(idle, State.STOPPED, only_from=STOPPABLE, finished_at=timezone.now(), acted_by=user)
    flow.forget_waits(idle)
    # Read after the move, so that one claimed a moment ago is among them.
    running = Instance.objects.filter(pk__in=ids, state=State.RUNNING)
    running.update(acted_by=user)
    Attempt.objects.filter(instance__in=running, state=State.RUNNING).update(stop_requested=True)
    for child_id in Run.objects.filter(parent__in=ids).values_list("pk", flat=True):
        stop_locked_run(flow.lock_run(child_id), user)
    flow.replan(run)
