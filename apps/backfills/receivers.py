"""Where the engine of runs, which knows nothing of this app, hands over to it."""

from typing import Any

from django.dispatch import receiver

from apps import statements
from apps.backfills import feeding, needs
from apps.backfills.blueprint import load_blueprint
from apps.backfills.models import Backfill, Step
from apps.runs import flow
from apps.runs.models import Run, State, Trigger
from apps.runs.signals import run_moved

flow.slot_verdicts[Trigger.BACKFILL] = needs.verdict


@receiver(run_moved)
def note_move(run: Run, resumed: bool = False, **_: Any) -> None:
    if run.trigger != Trigger.BACKFILL:
        return
    for [backfill_id] in statements.values(Step, ("backfill",), {"run": run.pk}):
        if resumed or run.state != State.RUNNING or _crosses_runs(backfill_id):
            feeding.cue(backfill_id, run.pk)


def _crosses_runs(backfill_id: int) -> bool:
    [[digest]] = statements.values(Backfill, ("frozen",), {"id": backfill_id})
    return load_blueprint(digest).crosses_runs
