"""Where the engine of runs, which knows nothing of this app, hands over to it."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from apps import statements
from apps.backfills import feeding, needs
from apps.backfills.blueprint import load_blueprint
from apps.backfills.models import Step
from apps.runs import flow
from apps.runs.models import Run, State, Trigger
from apps.runs.signals import run_moved

flow.slot_verdicts[Trigger.BACKFILL] = needs.verdict


@receiver(run_moved)
def note_move(run: Run, resumed: bool = False, **_: Any) -> None:
    if run.trigger != Trigger.BACKFILL:
        return
    for backfill_id, digest in _backfill_of(run.pk):
        if resumed or run.state != State.RUNNING or load_blueprint(digest).crosses_runs:
            feeding.cue(backfill_id, run.pk)


@statements.built_once
def _backfill_of(run_id: int) -> QuerySet[Step, tuple[int, str]]:
    return Step.objects.filter(run=run_id).values_list("backfill", "backfill__frozen")
