"""The install's life, told in order: people, definitions, months of runs, and last night."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from json import dumps
from random import Random
from typing import Any

import time_machine
from django.contrib.auth.hashers import make_password
from django.db import connection

from apps.backfills.models import Backfill, Step
from apps.backfills.request import Request
from apps.backfills.services import create_backfill
from apps.documents import as_json
from apps.lineage.tracing import catch_up
from apps.projects.models import AuditEvent, Project, Role, User
from apps.projects.services import add_member, create_project
from apps.runs import leases
from apps.runs.creation import new_run
from apps.runs.excerpts import Excerpt
from apps.runs.models import Attempt, Instance, Run, State, Trigger
from apps.runs.scheduling import create_due_runs
from apps.runs.snapshots import freeze, take_snapshot
from apps.studio.apply import apply_document
from apps.studio.models import Link, Task, Version, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.project_document import ProjectDocument
from apps.upkeep import outcomes
from benchmarks.install import PASSWORD, PROJECT, Size, definitions
from benchmarks.install.belongings import add_belongings
from benchmarks.install.bulk import Table, loading, stamp
from benchmarks.install.history import History, Past
from tests.engine import Engine

DAY = timedelta(days=1)
SMALL_PROJECTS = ("finance", "marketing", "labs")
ROLES = {
    "developer": Role.DEVELOPER,
    "operator": Role.OPERATOR,
    "viewer": Role.VIEWER,
    **dict.fromkeys(definitions.OWNERS[2:], Role.DEVELOPER),
}
# History has this many stretches, and each but the first begins with new versions.
STRETCHES = 3
# Shares of all instances: in the backfill of `core`, and in scheduled runs.
LARGE_BACKFILL, SCHEDULED = 0.1, 0.88
# How many of the last workflows the real engine takes through their last night.
LAST_NIGHT = 2 * definitions.FAMILY


def morning_zone(now: datetime) -> str:
    """Where it is between 9 and 10."""
    return f"Etc/GMT{(now.hour - 9 + 14) % 24 - 14:+d}"


def fill(size: Size, say: Callable[[str], object] = str) -> None:
    began, life = time.monotonic(), Life(size)
    with loading():
        for done in life.live():
            say(f"{time.monotonic() - began:5.0f} s  {done}")
    counts = (f"{m.objects.count():,} {m.__name__}" for m in (Workflow, Task, Run, Instance))
    say(f"{time.monotonic() - began:5.0f} s  {', '.join(counts)}")


def rest() -> None:
    """Leaves the database as its own background work would."""
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("pragma wal_checkpoint(truncate)" if is_sqlite else "vacuum analyze")


class Life:
    def __init__(self, size: Size) -> None:
        self.size, self.random = size, Random(size.seed)
        self.now = datetime.now(UTC).replace(microsecond=0)
        self.documents = definitions.workflows_of(size, self.random)
        a_day = sum(
            len(document["tasks"]) * (24 if definitions.is_hourly(number) else 1)
            for number, document in enumerate(self.documents)
        )
        self.days = max(STRETCHES, round(size.instances * SCHEDULED / a_day))
        self.start = self.now - self.days * DAY
        self.acts: list[tuple[float, int, int, str, str, str]] = []

    def live(self) -> Iterator[str]:
        with time_machine.travel(self.start):
            self.found()
        yield "definitions"
        self.history = History(self.random, self.people["operator"].pk)
        edges = [self.start + self.days * n // STRETCHES * DAY for n in range(STRETCHES + 1)]
        for number in range(STRETCHES):
            after, through = edges[number : number + 2]
            with time_machine.travel(after):
                self.revise(number)
                backfills = self.begin_backfills(number)
            steps = [step for backfill in backfills for step in self.steps_of(backfill, after)]
            runs = [*self.scheduled(after, through), *self.by_hand(after, through)]
            self.history.write([*runs, *(past for _, past in steps)])
            self.end_backfills(backfills, [step for step, _ in steps])
            self.acts += [_started(past) for past in runs if past.run.created_by_id]
            yield f"history through {through:%Y-%m-%d}"
        self.last_night()
        self.write_audit()
        add_belongings(self.admin, self.project, Project.objects.get(name=SMALL_PROJECTS[0]))
        yield "last night, and the audit log"
        catch_up(list(Project.objects.values_list("pk", flat=True)))
        for _ in range(Attempt.objects.count() // outcomes.FOLD_ATTEMPTS + 1):
            outcomes.fold_outcomes()
        yield "lineage and metrics"

    def apply(self, project: str, workflows: list[Any], **fields: Any) -> None:
        document = ProjectDocument.checked({"project": project, "workflows": workflows, **fields})
        apply_document(user=self.admin, document=document)

    def found(self) -> None:
        password = make_password(PASSWORD)
        self.admin = User.objects.create(username="admin", password=password, is_superuser=True)
        self.people = {n: User.objects.create(username=n, password=password) for n in ROLES}
        self.project, *small = (
            create_project(actor=self.admin, name=name, timezone=morning_zone(self.now))
            for name in (PROJECT, *SMALL_PROJECTS)
        )
        for name, role in ROLES.items():
            add_member(actor=self.admin, project=self.project, user=self.people[name], role=role)
        add_member(
            actor=self.admin, project=small[0], user=self.people["developer"], role=Role.VIEWER
        )
        workflows = [*self.documents, definitions.defined_workflow()]
        self.apply(PROJECT, workflows, params=definitions.GLOBALS, **definitions.SHELVES)
        for project in small:
            tasks = definitions.tasks_of(project.name, 5, None, self.random)
            first = self.documents[0]["tasks"][0]["name"]
            tasks[0]["after"] = [{"project": PROJECT, "workflow": definitions.CORE, "task": first}]
            workflow = definitions.workflow("report", tasks, "0 7 * * *")
            self.apply(project.name, [workflow], params=definitions.GLOBALS[:1])

    def revise(self, number: int) -> None:
        if number:
            some = [self.documents[0], *self.documents[1::7]]
            self.apply(PROJECT, [definitions.revised(d, number, self.random) for d in some])
        self.workflows = list(Workflow.objects.exclude(next_due=None).order_by("pk"))
        self.snapshots = {
            project_id: take_snapshot(project_id, _plan(workflow))
            for project_id, workflow in {w.project_id: w for w in self.workflows}.items()
        }

    def run_of(self, workflow: Workflow, trigger: Trigger, at: datetime, **fields: Any) -> Run:
        fields = {"version_id": workflow.version_id} | fields
        return new_run(
            project_id=workflow.project_id,
            workflow_id=workflow.pk,
            snapshot=self.snapshots[workflow.project_id],
            trigger=trigger,
            plan_time=at,
            **fields,
        )

    def scheduled(self, after: datetime, through: datetime) -> Iterator[Past]:
        # A failure that is never repaired would block those that wait for it.
        awaited = set(Link.objects.values_list("target", flat=True))
        left = {document["name"] for document in self.documents[1:][-LAST_NIGHT:]}
        for workflow in self.workflows:
            timeline, end = workflow.timeline, through
            if through == self.now:
                # Whatever began in the last minutes would still be running.
                end -= timedelta(minutes=5)
                if workflow.name in left:
                    end -= DAY
            for tick in timeline.ticks(after, end):
                run = self.run_of(workflow, Trigger.SCHEDULED, tick.plan_time, period=tick.period)
                yield Past(run, tick.plan_time.timestamp(), workflow.pk not in awaited)
            following = timeline.next_after(end)
            assert following
            Workflow.objects.filter(pk=workflow.pk).update(next_due=following.plan_time)

    def by_hand(self, after: datetime, through: datetime) -> Iterator[Past]:
        """Manual runs, and ten times as many of one task's draft."""
        span = (through - after - timedelta(hours=1)).total_seconds()
        for number in range(max(2, self.size.instances // 200 // STRETCHES)):
            workflow = self.random.choice(self.workflows[: self.size.workflows])
            at = after + timedelta(seconds=int(self.random.uniform(0, span)))
            user = self.people[self.random.choice(definitions.OWNERS[1:])]
            trigger, version_id = Trigger.MANUAL, workflow.version_id
            if number % 10:
                draft = as_json(_one_task(_plan(workflow), self.random))
                version = Version(workflow=workflow, plan=draft, created_by=user, created_at=at)
                trigger, version_id = Trigger.TEMPORARY, version.pk
                version.save(force_insert=True)
            run = self.run_of(workflow, trigger, at, version_id=version_id, created_by=user)
            run.workflow = workflow
            yield Past(run, at.timestamp())

    def begin_backfills(self, number: int) -> list[Backfill]:
        """Of dates before the first Submit. They are told to start later, so they make no runs."""
        own = self.workflows[1 : self.size.workflows]
        daily = [w for n, w in enumerate(own, 1) if not definitions.is_hourly(n)]
        wanted = dict.fromkeys(
            daily[number :: max(STRETCHES, len(daily) // 10)], min(30, self.days)
        )
        if number == STRETCHES - 1:
            days = self.size.instances * LARGE_BACKFILL / len(self.documents[0]["tasks"])
            wanted[self.workflows[0]] = min(1_000, max(2, round(days)))
        last = (self.start - 3 * DAY).date()
        requests = (
            {
                "selection": {"workflow_id": workflow.pk},
                "dates": {"first": str(last - (days - 1) * DAY), "last": str(last)},
                "groups": min(4, days),
                "on_failure": "go_on",
                "add_stale_slots": False,
                "ignore_unfinished_upstream": True,
                "start_at": datetime.now(UTC) + timedelta(minutes=1),
            }
            for workflow, days in wanted.items()
            if not workflow.backfills.exists()
        )
        operator = self.people["operator"]
        return [create_backfill(user=operator, request=Request.checked(r)) for r in requests]

    def steps_of(self, backfill: Backfill, began: datetime) -> Iterator[tuple[Step, Past]]:
        blueprint, workflow = backfill.blueprint, backfill.workflow
        for group, days in enumerate(blueprint.groups):
            for place, day in enumerate(days):
                [planned] = blueprint.runs_on(day)
                period, excerpt = planned.tick.period, freeze(Excerpt(task_ids=planned.task_ids))
                run = self.run_of(
                    workflow,
                    Trigger.BACKFILL,
                    planned.tick.plan_time,
                    period=period,
                    excerpt=excerpt,
                    created_by_id=backfill.created_by_id,
                )
                step = Step(run=run, backfill=backfill, workflow=workflow, period=period)
                step.business_date, step.group = day, group
                seconds = 60 + place * min(1200, 80_000 / len(days))
                yield step, Past(run, began.timestamp() + seconds)

    def end_backfills(self, backfills: list[Backfill], steps: list[Step]) -> None:
        for step in steps:
            step.succeeded = step.run.state == State.SUCCEEDED
        Step.objects.bulk_create(steps)
        for backfill in backfills:
            runs = [step.run for step in steps if step.backfill == backfill]
            states = {run.state for run in runs}
            backfill.state = next(s for s in ("stopped", "failed", "succeeded") if s in states)
            backfill.finished_at = max(run.finished_at or self.start for run in runs)
            backfill.made_count = backfill.instance_count
            backfill.save()
            backfill.cues.all().delete()
            for number, days in enumerate(backfill.blueprint.groups):
                backfill.groups.filter(number=number).update(made=len(days))

    def last_night(self) -> None:
        """The real engine leaves runs that are failed, blocked, waiting and about to retry."""
        with time_machine.travel(self.now - timedelta(minutes=5)):
            engine = Engine(self.project, self.admin)
            create_due_runs(datetime.now(UTC))
            last = self.documents[1:][-LAST_NIGHT:]
            failing = [last[n]["tasks"][0]["name"] for n in (1, 3, -7) if n < len(last) >= -n]
            engine.pretend(failing)
            leases.retire(engine.worker)

    def write_audit(self) -> None:
        tasks = list(self.project.tasks.values_list("pk", "owner"))
        first, last = self.start.timestamp(), self.now.timestamp() - 3600
        for _ in range(self.size.audit_events - len(self.acts)):
            (task_id, owner_id), at = self.random.choice(tasks), self.random.uniform(first, last)
            self.acts.append((at, self.project.pk, owner_id, "task.edit", f"task:{task_id}", "{}"))
        events = Table(AuditEvent, "at project_id actor_id action subject detail")
        for at, *rest in sorted(self.acts):
            events.add(stamp(at), *rest)
        events.store()


def _plan(workflow: Workflow) -> Plan:
    assert workflow.version_id
    return load_plan(workflow.version_id)


def _one_task(plan: Plan, random: Random) -> Plan:
    task_id = random.choice(plan.order)
    node = plan.nodes[task_id].model_copy(update={"parents": (), "slot_edges": ()})
    return Plan(settings=plan.settings, order=(task_id,), nodes={task_id: node})


def _started(past: Past) -> tuple[float, int, int, str, str, str]:
    run = past.run
    action = "run.trigger" if run.trigger == Trigger.MANUAL else "run.temporary"
    detail = dumps({"workflow": run.workflow.name})
    return past.began, run.project_id, run.created_by_id or 0, action, f"run:{run.pk}", detail
