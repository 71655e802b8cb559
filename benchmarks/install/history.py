"""Runs that have ended, written as the engine would have left them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from json import dumps
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from apps.params.context import business_date
from apps.runs.creation import from_node, new_run
from apps.runs.inputs import Inputs, render_instance
from apps.runs.models import Attempt, Instance, LogChunk, Result, Run, Slot, Trigger
from apps.runs.snapshots import take_joint_snapshot
from apps.studio.models import Workflow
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
PLAIN_COLUMNS = ("project_id", "workflow_id", "snapshot_id", "excerpt", "timezone", "period")
PLAIN_COLUMNS += ("takes_turns", "state", "created_by_id")
# A task is rendered once, for this plan time, and each attempt's own dates replace these.
MODEL_TIME = datetime.fromisoformat("2001-02-03 04:05")
MODEL_TEXTS = ("2001-02-02", "2001-02-03", "04:05")


@dataclass(frozen=True)
class Past:
    """A run that is not stored yet, and when it began."""

    run: Run
    began: float
    may_fail: bool = True


def run_of(workflow: Workflow, trigger: Trigger, plan_time: datetime, **fields: Any) -> Run:
    run = new_run(
        project_id=workflow.project_id,
        workflow_id=workflow.pk,
        snapshot=_snapshot_of(workflow.project_id),
        trigger=trigger,
        plan_time=plan_time,
        **{"version_id": workflow.version_id} | fields,
    )
    run.workflow = workflow
    return run


@cache
def _snapshot_of(project_id: int) -> str:
    return take_joint_snapshot([project_id], [])


class History:
    def __init__(self, random: Random, operator_id: int) -> None:
        self.random, self.operator_id = random, operator_id
        # Of each task's latest scheduled instance, which other workflows read.
        self.last_attempts: dict[int, int] = {}
        self._records: dict[tuple[int, str], tuple[str, str]] = {}

    def write(self, runs: list[Past]) -> None:
        """Gives each run its id, its state and its end."""
        self.tables = {m: Table(m) for m in (Run, Instance, Attempt, LogChunk, Result, Slot)}
        for past in sorted(runs, key=lambda past: past.began):
            _Telling(self, past).tell()
            if len(self.tables[Instance].rows) >= BATCH_INSTANCES:
                self._store()
        self._store()

    def _store(self) -> None:
        for table in self.tables.values():
            table.store()

    def record_of(self, run: Run, task_id: int) -> tuple[str, str]:
        """The script and the values, at MODEL_TIME."""
        key = (task_id, run.plan.nodes[task_id].digest)
        if key not in self._records:
            model = copy(run)
            model.plan_time = MODEL_TIME.replace(tzinfo=ZoneInfo(run.timezone)).astimezone(UTC)
            rendered = render_instance(model, task_id, Inputs())
            params = [resolved.model_dump(mode="json") for resolved in rendered.params]
            self._records[key] = rendered.shown, dumps(params)
        return self._records[key]


class _Telling:
    """Of one run. At most one of its tasks fails or is stopped, and blocks those below it."""

    def __init__(self, history: History, past: Past) -> None:
        self.history, self.tables, self.random = history, history.tables, history.random
        self.run, self.plan, self.began = past.run, past.run.plan, past.began
        self.run.pk, self.run.state = self.tables[Run].last_id + 1, "succeeded"
        self.broken_id = None
        if past.may_fail and (luck := self.random.random()) < FAILING + STOPPED:
            self.broken_id = self.random.choice(self.plan.order)
            self.run.state = "failed" if luck < FAILING else "stopped"
        self.is_scheduled = self.run.trigger == Trigger.SCHEDULED
        self.plan_time = stamp(self.run.plan_time.timestamp())
        self.dated = _dating(self.run.plan_time, self.run.timezone)
        # By task: when it ended, its last attempt, and the instance that blocks its children.
        self.ends: dict[int, float] = {}
        self.attempts: dict[int, int] = {}
        self.causes: dict[int, int] = {}

    def tell(self) -> None:
        run = self.run
        for task_id in self.plan.order:
            self._add_instance(task_id)
        if self.is_scheduled:
            self.history.last_attempts |= self.attempts
        run.finished_at = datetime.fromtimestamp(max(self.ends.values()), UTC)
        self.tables[Run].add(
            **{column: getattr(run, column) for column in PLAIN_COLUMNS},
            version_id=run.version_id.hex,
            trigger=str(run.trigger),
            origin=str(run.origin),
            plan_time=self.plan_time,
            created_at=stamp(self.began),
            finished_at=stamp(run.finished_at.timestamp()),
        )

    def _add_instance(self, task_id: int) -> None:
        run, parents = self.run, self.plan.nodes[task_id].parents
        if lacking := [self.causes[parent] for parent in parents if parent in self.causes]:
            self.causes[task_id] = lacking[0]
            fate = {"state": "blocked", "pending": len(lacking), "cause_id": lacking[0]}
        else:
            fate = self._execute(task_id)
        copied = from_node(run, task_id)
        copied["periods"] = dumps(copied["periods"])
        pk = self.tables[Instance].add(
            project_id=run.project_id, run_id=run.pk, task_id=task_id, **copied, **fate
        )
        if run.period and (self.is_scheduled or not lacking):
            self.tables[Slot].add(
                task_id=task_id,
                period=run.period,
                plan_time=self.plan_time,
                state=fate["state"],
                instance_id=pk,
                attempt_id=self.attempts.get(task_id),
            )

    def _execute(self, task_id: int) -> dict[str, object]:
        """Adds the attempts of the next instance, and returns what they make of it."""
        node, pk = self.plan.nodes[task_id], self.tables[Instance].last_id + 1
        state = self.run.state if task_id == self.broken_id else "succeeded"
        tries = ["failed", state] if self.random.random() < TRIED_TWICE else [state]
        queued = end = max([self.began, *(self.ends[parent] for parent in node.parents)])
        script, params = map(self.dated, self.history.record_of(self.run, task_id))
        used = [self.attempts[parent] for parent in node.parents]
        if self.is_scheduled:
            used += [self.history.last_attempts[edge.task_id] for edge in node.slot_edges]
        for number, outcome in enumerate(tries, 1):
            start = end + 2 * self.random.random()
            end = start + (1 + task_id % 20) * (1 + self.random.random())
            times = {"started_at": stamp(start), "finished_at": stamp(end)}
            error = ERRORS[task_id % len(ERRORS)] if outcome == "failed" else ""
            attempt = self.tables[Attempt].add(
                instance_id=pk,
                number=number,
                version_id=self.run.version_id.hex,
                state=outcome,
                worker_name=f"worker-{pk % 4}:4242",
                stop_requested=outcome == "stopped",
                script=script,
                params=params,
                upstream_attempt_ids=dumps(used),
                error=error,
                **times,
            )
            self.tables[LogChunk].add(attempt_id=attempt, text=LOG + error)
        self.ends[task_id], self.attempts[task_id] = end, attempt
        if state != "succeeded":
            self.causes[task_id] = pk
        elif node.kind.runs_sql and (self.run.trigger == Trigger.TEMPORARY or task_id % 50 == 0):
            self.tables[Result].add(attempt_id=attempt, data=RESULT)
        was_acted_on = state == "stopped" or len(tries) > 1
        return {
            "state": state,
            "tries": len(tries),
            "attempt_id": attempt,
            "acted_by_id": self.history.operator_id if was_acted_on else None,
            "queued_at": stamp(queued),
            **times,
        }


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
