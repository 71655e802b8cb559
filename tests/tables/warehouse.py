"""A data source with logical tables on it, driven through the real engine."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from apps.executors.execute import execute
from apps.executors.job import Job, StopSignal
from apps.runs.creation import new_run, store_runs
from apps.runs.excerpts import Covered, Excerpt
from apps.runs.models import Trigger
from apps.runs.snapshots import freeze, take_snapshot
from apps.studio.apply import apply_document
from apps.studio.plans import load_plan
from apps.studio.project_document import ProjectDocument
from apps.studio.table_history import SubmittedTable
from apps.transactions import writes
from tests.engine import flow

ZONE = "Asia/Shanghai"


def fields(*names, **expressions):
    return [*names, *({"name": name, "expression": text} for name, text in expressions.items())]


def fact(name="facts", source="orders", **more):
    plain = {"key": ["id"], "event_time": "at", "fields": fields("id", "city", "amount")}
    return {"kind": "fact", "name": name, "from": source, **plain, **more}


def metric(name, atomic_metric, period="1d", business_filter=""):
    shared = {"atomic_metric": atomic_metric, "business_filter": business_filter}
    return {"name": name, "period": period, **shared}


def summary(*metrics, name="daily", grain=("city",), **more):
    return {"kind": "summary", "name": name, "grain": grain, "metrics": metrics, **more}


def atomic(name, expression, table="facts"):
    return {"name": name, "table": table, "expression": expression}


def plan_time(day):
    return datetime.combine(date.fromisoformat(str(day)) + timedelta(1), time(2), ZoneInfo(ZONE))


class Warehouse:
    def __init__(self, engine, source):
        self.engine, self.source = engine, source

    def native(self, sql):
        """Tests quote names with double quotes."""
        return sql.replace('"', "`").replace("``", '"') if self.source.kind == "mysql" else sql

    def sql(self, script, zone=ZONE, temporary=False):
        """The last result's rows."""
        job = Job(
            "sql",
            self.native(script),
            self.source.project_id,
            zone,
            source=self.source,
            temporary=temporary,
        )
        outcome = execute(job, print, StopSignal())
        assert outcome.state == "succeeded", outcome.error
        return [tuple(row) for row in outcome.results[-1].rows] if outcome.results else None

    def orders(self, *rows):
        values = ", ".join(repr(row).replace("None", "null") for row in rows)
        moment = "datetime" if self.source.kind == "mysql" else "timestamp"
        self.sql(
            "create table if not exists orders "
            f'(id int, "at" {moment}, city varchar(20), amount int);'
            f"insert into orders values {values}"
        )

    def task(self, table):
        return {"name": table["name"], "kind": "table", "source": self.source.name, "table": table}

    def apply(self, *tables, confirm=False, schedule="0 2 * * *", params=(), **more):
        workflow = flow(
            "dw", *map(self.task, tables), schedule=schedule, timezone=ZONE, params=params
        )
        document = {"project": self.engine.project.name, "workflows": [workflow], **more}
        return apply_document(
            user=self.engine.user,
            document=ProjectDocument.checked(document),
            confirm_table_changes=confirm,
        )

    def submitted(self, name):
        task = self.engine.task(name)
        return SubmittedTable(load_plan(task.workflow.version_id), task.pk)

    def start(self, name, *days, fields=()):
        """A run of one table: for several days, in one instance."""
        task = self.engine.task(name)
        workflow = task.workflow
        ticks = [plan_time(day) for day in days]
        slots = [
            Covered(business_date=day, plan_time=at, period=str(at.date()))
            for day, at in zip(days, ticks, strict=True)
        ]
        excerpt = Excerpt(
            task_ids=[task.pk],
            fields={task.pk: fields} if fields else {},
            covers={task.pk: slots} if len(days) > 1 else {},
        )
        run = new_run(
            project_id=task.project_id,
            workflow_id=workflow.pk,
            version_id=workflow.version_id,
            snapshot=take_snapshot(task.project_id, load_plan(workflow.version_id)),
            trigger=Trigger.MANUAL,
            plan_time=ticks[-1],
            period=slots[-1].period,
            excerpt=freeze(excerpt),
        )
        writes(store_runs)([run])
        return run

    def attempt(self, name, *days, fields=()):
        run = self.start(name, *days, fields=fields)
        self.engine.work()
        return run.instances.get().attempt

    def write(self, name, *days, fields=()):
        attempt = self.attempt(name, *days, fields=fields)
        assert attempt.state == "succeeded", attempt.error
        return attempt
