"""Backfills that have ended. Their dates are from before the first Submit."""

from datetime import date, timedelta

from django.utils import timezone

from apps.backfills.models import Step
from apps.backfills.request import Request
from apps.backfills.services import create_backfill
from apps.projects.models import User
from apps.runs.excerpts import Excerpt
from apps.runs.models import State, Trigger
from apps.runs.snapshots import freeze
from apps.studio.models import Workflow
from benchmarks.install.history import Past, run_of

GROUPS = 4
# Between two dates of a group, but all are done within the day.
MOST_APART, WITHIN = 1_200, 80_000


class PastBackfill:
    """Write its `runs` to history, and then call `end`."""

    def __init__(self, user: User, workflow: Workflow, days: int, last: date) -> None:
        asked = {
            "selection": {"workflow_id": workflow.pk},
            "dates": {"first": str(last - timedelta(days=days - 1)), "last": str(last)},
            "groups": min(GROUPS, days),
            "on_failure": "go_on",
            "add_stale_slots": False,
            "ignore_unfinished_upstream": True,
            # So that it makes no runs of its own.
            "start_at": timezone.now() + timedelta(minutes=1),
        }
        self.backfill = create_backfill(user=user, request=Request.checked(asked))
        self.steps: list[Step] = []
        self.runs: list[Past] = []
        for group, dates in enumerate(self.backfill.blueprint.groups):
            for place, day in enumerate(dates):
                self._add(workflow, day, group, place * min(MOST_APART, WITHIN / len(dates)))

    def _add(self, workflow: Workflow, day: date, group: int, seconds_later: float) -> None:
        backfill = self.backfill
        [planned] = backfill.blueprint.runs_on(day)
        run = run_of(
            workflow,
            Trigger.BACKFILL,
            planned.tick.plan_time,
            period=planned.tick.period,
            excerpt=freeze(Excerpt(task_ids=planned.task_ids)),
            created_by_id=backfill.created_by_id,
        )
        self.runs.append(Past(run, backfill.start_at.timestamp() + seconds_later))
        place = {"period": run.period, "business_date": day, "group": group}
        self.steps.append(Step(run=run, backfill=backfill, workflow=workflow, **place))

    def end(self) -> None:
        backfill, runs = self.backfill, [past.run for past in self.runs]
        for step in self.steps:
            step.succeeded = step.run.state == State.SUCCEEDED
        Step.objects.bulk_create(self.steps)
        states = {run.state for run in runs}
        backfill.state = next(s for s in ("stopped", "failed", "succeeded") if s in states)
        backfill.finished_at = max(run.finished_at or backfill.start_at for run in runs)
        backfill.made_count = backfill.instance_count
        backfill.save()
        backfill.cues.all().delete()
        for number, dates in enumerate(backfill.blueprint.groups):
            backfill.groups.filter(number=number).update(made=len(dates))
