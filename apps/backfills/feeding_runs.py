"""Making a backfill's runs, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence

from apps import statements
from apps.backfills.blueprint import Planned
from apps.backfills.models import JOINT, Backfill, Step
from apps.backfills.wanted import still_wanted
from apps.runs.creation import new_run, store_runs
from apps.runs.excerpts import Covered, Excerpt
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
        wanted = still_wanted(self.blueprint, self._unmade(list(self._without_joint(planned))))
        self.room -= OVERHEAD * (not wanted)
        steps = []
        for plan in wanted:
            if self.is_full:
                break
            self.room -= OVERHEAD + len(plan.task_ids)
            if plan.task_ids not in self._excerpts:
                self._excerpts[plan.task_ids] = self._excerpt(plan.task_ids)
            steps.append(self._step(plan, self._excerpts[plan.task_ids], plan.tick.period, group))
        self._store(steps)
        return len(steps) == len(wanted)

    def make_joint(self) -> None:
        """Make the one instance for all the dates, if there is to be one."""
        task_id = self.blueprint.joint_id
        if task_id is None or self.backfill.joint_instance():
            return
        self.room -= OVERHEAD
        if slots := still_wanted(self.blueprint, self.blueprint.slots_of(task_id)):
            covered = [
                Covered(business_date=day, plan_time=tick.plan_time, period=tick.period)
                for _, day, tick, _ in slots
            ]
            self._store([self._step(slots[-1], self._excerpt((task_id,), covered), JOINT, 0)])

    def _without_joint(self, planned: Iterable[Planned]) -> Iterator[Planned]:
        joint_id = self.blueprint.joint_id
        for plan in planned:
            if joint_id is None or not self.blueprint.is_joint(joint_id, plan.business_date):
                yield plan
            elif task_ids := tuple(t for t in plan.task_ids if t != joint_id):
                yield plan._replace(task_ids=task_ids)

    def _step(self, plan: Planned, excerpt: str, period: str, group: int | None) -> Step:
        return Step(
            run=self._run(plan, excerpt),
            backfill=self.backfill,
            workflow_id=plan.workflow_id,
            period=period,
            business_date=plan.business_date,
            group=group,
        )

    def _store(self, steps: list[Step]) -> None:
        if steps:
            store_runs([step.run for step in steps], lambda: statements.insert(*steps))
            backfill = self.backfill
            backfill.made_count += sum(len(step.run.plan.order) for step in steps)
            statements.update(Backfill, {"id": backfill.pk}, made_count=backfill.made_count)
        self.runs_made += len(steps)

    def _unmade(self, planned: list[Planned]) -> list[Planned]:
        days = {plan.business_date for plan in planned}
        steps = {"backfill": self.backfill.pk, "business_date": days}
        made = set(map(tuple, statements.values(Step, ("workflow", "period"), steps)))
        return [plan for plan in planned if (plan.workflow_id, plan.tick.period) not in made]

    def _run(self, plan: Planned, excerpt: str) -> Run:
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
            excerpt=excerpt,
            created_by_id=self.backfill.created_by_id,
        )

    def _excerpt(self, task_ids: tuple[int, ...], covered: Sequence[Covered] = ()) -> str:
        blueprint = self.blueprint
        excerpt = Excerpt(
            task_ids=task_ids,
            modes={t: blueprint.modes[t] for t in task_ids if t in blueprint.modes},
            fields={t: fields for t in task_ids if (fields := blueprint.fields_of(t))},
            covers={task_ids[0]: tuple(covered)} if covered else {},
        )
        return freeze(excerpt)
