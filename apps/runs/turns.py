"""Scheduled runs of a workflow take turns, oldest ready first. The turn is being `running`."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet

from apps import statements
from apps.runs.models import Hold, Instance, Run, State
from apps.runs.nudges import nudge
from apps.studio.models import Workflow


def _lock(workflow_id: int) -> None:
    statements.values(Workflow, ("id",), {"id": workflow_id}, lock="FOR NO KEY UPDATE")


def holders(workflow_ids: Collection[int]) -> QuerySet[Run]:
    return Run.objects.filter(workflow__in=workflow_ids, state=State.RUNNING, takes_turns=True)


def _in_line(workflow_ids: Collection[int]) -> QuerySet[Instance]:
    keys = [Hold.TURN.on(workflow_id) for workflow_id in workflow_ids]
    return Instance.objects.filter(state=State.WAITING, held_by__in=keys)


def busy_workflows(workflow_ids: Collection[int]) -> set[int]:
    """Those in which a new run would not have the turn. Call with the workflows locked."""
    return {
        *holders(workflow_ids).values_list("workflow", flat=True),
        *_in_line(workflow_ids).values_list("run__workflow", flat=True).distinct(),
    }


def _is_held(workflow_id: int) -> bool:
    holding = {"workflow": workflow_id, "state": State.RUNNING, "takes_turns": True}
    return bool(statements.values(Run, ("id",), holding))


@statements.built_once
def _first_in_line(key: str) -> QuerySet[Instance, tuple[int, datetime]]:
    line = Instance.objects.filter(state=State.WAITING, held_by=key).order_by("run__plan_time")
    return line.values_list("run", "run__plan_time")[:1]


def may_run(run: Run) -> bool:
    if not run.takes_turns or run.state == State.RUNNING:
        return True
    _lock(run.workflow_id)
    first = _first_in_line(Hold.TURN.on(run.workflow_id))
    is_oldest = all(plan_time >= run.plan_time for _, plan_time in first)
    return is_oldest and not _is_held(run.workflow_id)


def pass_turn(run: Run) -> None:
    """Call for a run that is not running, after its state is saved."""
    _lock(run.workflow_id)
    key = Hold.TURN.on(run.workflow_id)
    for next_run, _ in _first_in_line(key):
        if not _is_held(run.workflow_id):
            waiting = {"run": next_run, "state": State.WAITING, "held_by": key}
            nudge(pk for [pk] in statements.values(Instance, ("id",), waiting))
