"""Scheduled runs of a workflow take turns, oldest ready first. The turn is being `running`."""

from collections.abc import Collection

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


def may_run(run: Run) -> bool:
    if not run.takes_turns or run.state == State.RUNNING:
        return True
    _lock(run.workflow_id)
    older = _in_line([run.workflow_id]).filter(run__plan_time__lt=run.plan_time)
    return not holders([run.workflow_id]).exists() and not older.exists()


def pass_turn(run: Run) -> None:
    """Call for a run that is not running, after its state is saved."""
    _lock(run.workflow_id)
    waiting = {"state": State.WAITING, "held_by": Hold.TURN.on(run.workflow_id)}
    if not statements.values(Instance, ("id",), waiting, limit=1):
        return
    line = _in_line([run.workflow_id])
    next_run = line.order_by("run__plan_time").values_list("run", flat=True).first()
    if next_run and not holders([run.workflow_id]).exists():
        nudge(line.filter(run=next_run).values_list("pk", flat=True))
