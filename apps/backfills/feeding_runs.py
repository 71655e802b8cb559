"""Making a backfill's runs, a batch at a time."""

from collections.abc import Iterable

from apps.backfills.blueprint import Planned
from apps.backfills.layout import still_wanted
from apps.backfills.models import Backfill, Step
from apps.runs.creation import new_run, store_runs
from apps.runs.excerpts import Excerpt
from apps.runs.models import Run, Trigger
from apps.runs.snapshots import freeze

# A batch ends at about this many instances, so that no transaction holds the database for long.
BATCH = 1_000
# What storing a run, or looking at a date, costs in instances.
OVERHEAD = 20


class Batch:
    def __init__(self, backfill: Backfill) -> None:
        self.backfill, self.blueprint = backfill, backfill.blueprint
        self.room, self.runs_made = BATCH, 0
        self._excerpts: dict[tuple[int, ...], str] = {}

    @property
    def is_full(self) -> bool:
        return self.room <= 0

    def make(self, planned: Iterable[Planned], group: int | None) -> bool:
        """Make those that do not exist yet. Returns False if some are left for another batch."""
        wanted = still_wanted(self.blueprint, self._unmade(list(planned)))
        self.room -= OVERHEAD * (not wanted)
        steps = []
        for plan in wanted:
            if self.is_full:
                break
            self.room -= OVERHEAD + len(plan.task_ids)
            steps.append(
                Step(
                    run=self._run(plan),
                    backfill=self.backfill,
                    workflow_id=plan.workflow_id,
                    period=plan.tick.period,
                    business_date=plan.business_date,
                    group=group,
                )
            )
        if steps:
            store_runs([step.run for step in steps], lambda: Step.objects.bulk_create(steps))
        self.runs_made += len(steps)
        return len(steps) == len(wanted)

    def _unmade(self, planned: list[Planned]) -> list[Planned]:
        days = {plan.business_date for plan in planned}
        steps = self.backfill.steps.filter(business_date__in=days)
        made = set(steps.values_list("workflow", "period"))
        return [plan for plan in planned if (plan.workflow_id, plan.tick.period) not in made]

    def _run(self, plan: Planned) -> Run:
        part = self.blueprint.parts[plan.workflow_id]
        return new_run(
            project_id=part.project_id,
            workflow_id=plan.workflow_id,
            version_id=part.version_id,
            snapshot=self.blueprint.snapshot,
            trigger=Trigger.BACKFILL,
            plan_time=plan.tick.plan_time,
            period=plan.tick.period,
            timezone=part.calendar.zone_at(plan.tick.plan_time),
            given=part.given,
            excerpt=self._excerpt(plan.task_ids),
            created_by_id=self.backfill.created_by_id,
        )

    def _excerpt(self, task_ids: tuple[int, ...]) -> str:
        if task_ids not in self._excerpts:
            modes = {t: self.blueprint.modes[t] for t in task_ids if t in self.blueprint.modes}
            self._excerpts[task_ids] = freeze(Excerpt(task_ids=task_ids, modes=modes))
        return self._excerpts[task_ids]
