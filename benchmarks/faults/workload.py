"""Waves of manual runs, scheduled runs and a backfill, whose tasks note when they start and end."""

import json
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, NamedTuple

from benchmarks.faults.site import Site
from tests.server import eventually

# A unit is one manual run of ten tasks, and one minute and one backfilled day of five each.
UNIT = 20
GRAPH_TASKS = 10
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
# Each task's parents, for two workflows that share a schedule.
PAIR = {
    "up": {"a": [], "b": ["a"], "c": ["a"]},
    "down": {"d": ["up.b", "up.c"], "e": ["d"]},
}
SCRIPT = """\
note() {{ echo "$1 $$ $EPOCHREALTIME" >> "{ledger}/{name} ${{sys_plan_datetime}}"; }}
note start
{work}
note end
"""
QUICK = "echo working"
LEAVING_A_PROCESS = "setsid sleep 3600 & sleep 0.1"
# If nothing ended it with its worker's lease, it would still be running beside its retry.
OUTLASTING = "sleep {seconds}"


class Key(NamedTuple):
    """One instance."""

    project: str
    workflow: str
    task: str
    plan_time: datetime

    def __str__(self) -> str:
        return f"{self.project}.{self.workflow}.{self.task} {self.plan_time:%F %T}"


Parents = dict[Key, list[Key]]


class Wave:
    """One project. `expected` is worked out here, without asking Dateloom."""

    def __init__(self, site: Site, project: str, units: int, rng: Random) -> None:
        self.site, self.project, self.units, self.rng = site, project, units, rng
        self.expected: Parents = {}
        self.graph = {
            f"t{n}": [f"t{parent}" for parent in rng.sample(range(n), min(n, rng.randint(0, 3)))]
            for n in range(GRAPH_TASKS)
        }

    def send(self) -> None:
        self._apply()
        days = [FIRST_DAY + n * DAY for n in range(self.units)]
        for day in days:
            self.site.server.trigger(self.project, "graph", plan_time=day.isoformat())
            self._expect("", {"graph": self.graph}, day)
            self._expect("daily_", PAIR, day)
        dates = {"from": f"{days[0]:%F}", "to": f"{days[-1]:%F}"}
        backfill = {"task": "daily_up.a", "downstream": "all", "basis": "plan", "groups": 3}
        self.site.server.call(f"/projects/{self.project}/backfills", backfill | {"dates": dates})
        self._fall_behind()

    def _apply(self) -> None:
        graph = self._workflow("", "graph", self.graph)
        graph["tasks"][0]["exclusive"] = True
        workflows = [graph]
        for prefix, schedule in (("daily_", "0 0 * * *"), ("minutely_", "* * * * *")):
            for name, tasks in PAIR.items():
                workflows.append(self._workflow(prefix, name, tasks) | {"schedule": schedule})
        workflows[-2]["tasks"][0]["after"].append({"task": "c", "period": "previous"})
        long = self._task("long", "long", [], OUTLASTING) | {"priority": 100}
        workflows.append({"name": "long", "tasks": [long]})
        self.site.server.apply(self.project, *workflows, timezone="UTC")

    def _workflow(self, prefix: str, name: str, tasks: dict[str, list[str]]) -> dict[str, Any]:
        return {
            "name": prefix + name,
            "tasks": [
                self._task(
                    prefix + name,
                    task,
                    [prefix + parent if "." in parent else parent for parent in parents],
                    LEAVING_A_PROCESS if self.rng.random() < 0.15 else QUICK,
                )
                for task, parents in tasks.items()
            ],
        }

    def _task(self, workflow: str, name: str, after: list[str], work: str) -> dict[str, Any]:
        script = SCRIPT.format(
            ledger=self.site.ledger,
            name=f"{self.project}.{workflow}.{name}",
            work=work.format(seconds=self.site.lease + 2),
        )
        retrying = {"retries": 100, "retry_delay": 1}
        return {"name": name, "kind": "shell", "script": script, "after": after, **retrying}

    def _expect(self, prefix: str, shape: dict[str, dict[str, list[str]]], at: datetime) -> None:
        def key(workflow: str, name: str) -> Key:
            elsewhere, _, task = name.rpartition(".")
            return Key(self.project, prefix + (elsewhere or workflow), task, at)

        for workflow, tasks in shape.items():
            for task, parents in tasks.items():
                self.expected[key(workflow, task)] = [key(workflow, name) for name in parents]

    def _fall_behind(self) -> None:
        """As if the minutely workflows had been submitted earlier, and no scheduler had run."""
        sql = self.site.sql
        workflows = sql(
            "select w.id, cast(w.eras as text) from studio_workflow w "
            "join projects_project p on p.id = w.project_id "
            "where p.name = %s and w.name in ('minutely_up', 'minutely_down') order by w.name desc",
            self.project,
        )
        submitted = datetime.fromisoformat(json.loads(workflows[0][1])["eras"][0]["since"])
        first = submitted.replace(second=0, microsecond=0) - (self.units - 1) * MINUTE
        since = first - MINUTE / 2
        for pk, text in workflows:
            eras = json.loads(text)
            eras["eras"][0]["since"] = since.isoformat()
            sql(
                "update studio_task set submitted_since = %s where submitted_in_id = %s",
                f"{since:%F %T}",
                pk,
            )
            sql(
                "update studio_workflow set eras = %s, next_due = %s, switched_on_at = null "
                "where id = %s",
                json.dumps(eras),
                f"{first:%F %T}",
                pk,
            )
        for minute in (first + n * MINUTE for n in range(self.units)):
            self._expect("minutely_", PAIR, minute)
            if minute > first:
                root = Key(self.project, "minutely_up", "a", minute)
                self.expected[root].append(root._replace(task="c", plan_time=minute - MINUTE))

    def start_long_task(self) -> None:
        """Returns once it runs, so that the next fault has something to hit."""
        at = FIRST_DAY + len(self.expected) * MINUTE
        self.site.server.trigger(self.project, "long", plan_time=at.isoformat())
        key = Key(self.project, "long", "long", at)
        self.expected[key] = []
        eventually((self.site.ledger / str(key)).exists, 120)
