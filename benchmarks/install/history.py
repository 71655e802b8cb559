"""Runs that have ended, written as the engine would have left them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from json import dumps
from random import Random
from uuid import UUID
from zoneinfo import ZoneInfo

from apps.params.context import business_date
from apps.runs.creation import from_node
from apps.runs.inputs import Inputs, render_instance
from apps.runs.models import Attempt, Instance, LogChunk, Result, Run, Slot, Trigger
from benchmarks.install.bulk import Table, stamp

BATCH_INSTANCES = 20_000
# Of runs, and of instances.
FAILING, STOPPED, TRIED_TWICE = 0.03, 0.005, 0.01
ERRORS = (
    "Catalog Error: Table with name staging does not exist!",
    "The script exited with code 1.",
    "Conversion Error: Could not convert string 'n/a' to DOUBLE",
)
LOG = "".join(f"Loaded batch {n} of 3: 4,096 rows\n" for n in (1, 2, 3))
RESULT = dumps(
    {
        "columns": ["city", "amount"],
        "types": ["VARCHAR", "DOUBLE"],
        "rows": [[f"city {n}", n * 1.5] for n in range(20)],
    }
)
# A task is rendered once, for this plan time, and each attempt's own dates replace these.
MODEL_TIME = datetime.fromisoformat("2001-02-03 04:05")
MODEL_TEXTS = ("2001-02-02", "2001-02-03", "04:05")


@dataclass(frozen=True)
class Past:
    """A run that is not stored yet, and when it began."""

    run: Run
    began: float
    may_fail: bool = True


@dataclass(frozen=True)
class Model:
    """What all the instances of one version of a task have in common."""

    name: str
    queue: str
    rank: int
    script: str
    params: str


class History:
    def __init__(self, random: Random, operator_id: int) -> None:
        self.random, self.operator_id = random, operator_id
        self.last_attempts: dict[int, int] = {}
        self.records: dict[tuple[int, str], tuple[str, str]] = {}
        self.models: dict[tuple[UUID, str], dict[int, Model]] = {}

    def write(self, runs: list[Past]) -> None:
        """Gives each run its id and its state."""
        self.runs = Table(
            Run,
            "project_id workflow_id version_id snapshot_id excerpt trigger origin plan_time "
            "timezone period takes_turns state created_by_id created_at finished_at",
        )
        self.instances = Table(
            Instance,
            "project_id run_id task_id name periods queue rank state pending cause_id acted_by_id "
            "tries attempt_id queued_at started_at finished_at",
        )
        self.attempts = Table(
            Attempt,
            "instance_id number version_id state worker_name stop_requested started_at "
            "finished_at script params upstream_attempt_ids error",
        )
        self.logs = Table(LogChunk, "attempt_id text")
        self.results = Table(Result, "attempt_id data")
        self.slots = Table(Slot, "task_id period plan_time state instance_id attempt_id")
        for past in sorted(runs, key=lambda past: past.began):
            self._add(past)
            if len(self.instances.rows) >= BATCH_INSTANCES:
                self._store()
        self._store()

    def _store(self) -> None:
        for table in self.runs, self.instances, self.attempts, self.logs, self.results, self.slots:
            table.store()

    def _models_of(self, run: Run) -> dict[int, Model]:
        key = (run.version_id, run.trigger)
        if key not in self.models:
            self.models[key] = {task_id: self._model(run, task_id) for task_id in run.plan.order}
        return self.models[key]

    def _model(self, run: Run, task_id: int) -> Model:
        key = (task_id, run.plan.nodes[task_id].digest)
        if key not in self.records:
            model = Run(
                project_id=run.project_id,
                version_id=run.version_id,
                snapshot_id=run.snapshot_id,
                timezone=run.timezone,
                plan_time=MODEL_TIME.replace(tzinfo=ZoneInfo(run.timezone)).astimezone(UTC),
            )
            rendered = render_instance(model, task_id, Inputs())
            params = [resolved.model_dump(mode="json") for resolved in rendered.params]
            self.records[key] = rendered.shown, dumps(params)
        copied = from_node(run, task_id)
        return Model(copied["name"], copied["queue"], copied["rank"], *self.records[key])  # type: ignore[arg-type]

    def _add(self, past: Past) -> None:
        run, plan, random = past.run, past.run.plan, self.random.random
        run.pk, run.state = self.runs.last_id + 1, "succeeded"
        broken, luck = None, random()
        if past.may_fail and luck < FAILING + STOPPED:
            broken, run.state = (
                self.random.choice(plan.order),
                "failed" if luck < FAILING else "stopped",
            )
        periods = dumps([run.period] if run.period else [])
        plan_time, version = stamp(run.plan_time.timestamp()), run.version_id.hex
        dated = _dating(run.plan_time, run.timezone)
        has_results = run.trigger == Trigger.TEMPORARY
        ends: dict[int, float] = {}
        attempts: dict[int, int] = {}
        causes: dict[int, int] = {}
        for task_id, model in self._models_of(run).items():
            node, pk = plan.nodes[task_id], self.instances.last_id + 1
            same = (run.project_id, run.pk, task_id, model.name, periods, model.queue, model.rank)
            attempt = None
            if lacking := [causes[parent] for parent in node.parents if parent in causes]:
                state, causes[task_id] = "blocked", lacking[0]
                self.instances.add(*same, state, len(lacking), lacking[0], None, 0, *[None] * 4)
            else:
                state = run.state if task_id == broken else "succeeded"
                queued = end = max([past.began, *(ends[parent] for parent in node.parents)])
                used = [attempts[parent] for parent in node.parents]
                if run.trigger == Trigger.SCHEDULED:
                    used += [self.last_attempts[edge.task_id] for edge in node.slot_edges]
                record = (dated(model.script), dated(model.params), str(used))
                tries = ["failed", state] if random() < TRIED_TWICE else [state]
                for number, outcome in enumerate(tries, 1):
                    start = end + 2 * random()
                    end = start + (1 + task_id % 20) * (1 + random())
                    times = (stamp(start), stamp(end))
                    error = ERRORS[task_id % len(ERRORS)] if outcome == "failed" else ""
                    worker, stopped = f"worker-{pk % 4}:4242", outcome == "stopped"
                    attempt = self.attempts.add(
                        pk, number, version, outcome, worker, stopped, *times, *record, error
                    )
                    self.logs.add(attempt, LOG + error)
                assert attempt
                if state != "succeeded":
                    causes[task_id] = pk
                elif node.kind.runs_sql and (has_results or task_id % 50 == 0):
                    self.results.add(attempt, RESULT)
                ends[task_id], attempts[task_id] = end, attempt
                if run.trigger == Trigger.SCHEDULED:
                    self.last_attempts[task_id] = attempt
                actor = self.operator_id if state == "stopped" or len(tries) > 1 else None
                self.instances.add(
                    *same, state, 0, None, actor, len(tries), attempt, stamp(queued), *times
                )
            if run.period and (attempt or run.trigger == Trigger.SCHEDULED):
                self.slots.add(task_id, run.period, plan_time, state, pk, attempt)
        run.finished_at = datetime.fromtimestamp(max(ends.values()), UTC)
        self.runs.add(
            *(run.project_id, run.workflow_id, version, run.snapshot_id, run.excerpt),
            *(
                str(run.trigger),
                str(run.origin),
                plan_time,
                run.timezone,
                run.period,
                run.takes_turns,
            ),
            *(run.state, run.created_by_id, stamp(past.began), stamp(max(ends.values()))),
        )


@cache
def _dating(plan_time: datetime, zone: str) -> Callable[[str], str]:
    local = plan_time.astimezone(ZoneInfo(zone))
    own = (str(business_date(plan_time, zone)), str(local.date()), f"{local:%H:%M}")
    pairs = list(zip(MODEL_TEXTS, own, strict=True))

    def dated(text: str) -> str:
        for model, real in pairs:
            text = text.replace(model, real)
        return text

    return dated
