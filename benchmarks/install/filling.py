"""The install's life, told in order: people, definitions, months of runs, and last night."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from json import dumps
from operator import itemgetter
from random import Random
from typing import Any

import time_machine
from django.contrib.auth.hashers import make_password
from django.db import connection

from apps.documents import as_json
from apps.lineage.tracing import catch_up
from apps.projects.models import AuditEvent, Project, Role, User
from apps.projects.services import add_member, create_project
from apps.runs import leases
from apps.runs.models import Attempt, Instance, Run, Trigger
from apps.runs.scheduling import create_due_runs
from apps.studio.apply import apply_document
from apps.studio.models import Link, Task, Version, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.project_document import ProjectDocument
from apps.upkeep import outcomes
from benchmarks.install import PASSWORD, PROJECT, Size, definitions
from benchmarks.install.backfills import PastBackfill
from benchmarks.install.belongings import add_belongings
from benchmarks.install.bulk import Table, loading, stamp
from benchmarks.install.history import History, Past, run_of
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
        self.by_people: list[Past] = []

    def live(self) -> Iterator[str]:
        with time_machine.travel(self.start):
            self.found()
        yield "definitions"
        history = History(self.random, self.people["operator"].pk)
        edges = [self.start + self.days * n // STRETCHES * DAY for n in range(STRETCHES + 1)]
        for number in range(STRETCHES):
            after, through = edges[number : number + 2]
            with time_machine.travel(after):
                self.revise(number)
                backfills = self.backfills(number)
            by_hand = list(self.by_hand(after, through))
            backfilled = [past for backfill in backfills for past in backfill.runs]
            history.write([*self.scheduled(after, through), *by_hand, *backfilled])
            for backfill in backfills:
                backfill.end()
            self.by_people += by_hand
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
                run = run_of(workflow, Trigger.SCHEDULED, tick.plan_time, period=tick.period)
                yield Past(run, tick.plan_time.timestamp(), workflow.pk not in awaited)
            following = timeline.next_after(end)
            assert following
            Workflow.objects.filter(pk=workflow.pk).update(next_due=following.plan_time)

    def by_hand(self, after: datetime, through: datetime) -> Iterator[Past]:
        """Manual runs, and nine times as many of one task's draft."""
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
            run = run_of(workflow, trigger, at, version_id=version_id, created_by=user)
            yield Past(run, at.timestamp())

    def backfills(self, stretch: int) -> list[PastBackfill]:
        """Of about ten daily workflows in each stretch, and in the last also of `core`."""
        core, *others = self.workflows[: self.size.workflows]
        daily = [w for number, w in enumerate(others, 1) if not definitions.is_hourly(number)]
        chosen = daily[stretch :: max(STRETCHES, len(daily) // 10)]
        days_of = dict.fromkeys(chosen, min(30, self.days))
        if stretch == STRETCHES - 1:
            days = self.size.instances * LARGE_BACKFILL / len(self.documents[0]["tasks"])
            days_of[core] = min(1_000, max(2, round(days)))
        operator, last = self.people["operator"], (self.start - 3 * DAY).date()
        return [PastBackfill(operator, workflow, days, last) for workflow, days in days_of.items()]

    def last_night(self) -> None:
        """The real engine leaves runs that are failed, blocked, waiting and about to retry."""
        with time_machine.travel(self.now - timedelta(minutes=5)):
            engine = Engine(self.project, self.admin)
            create_due_runs(datetime.now(UTC))
            # The second of each family is the one that waits to retry.
            firsts = [document["tasks"][0]["name"] for document in self.documents[1:][-LAST_NIGHT:]]
            engine.pretend(failing={*firsts[1:4:2], *firsts[13:14]})
            leases.retire(engine.worker)

    def write_audit(self) -> None:
        """The runs that people started, and for the rest edits of drafts."""
        events = [_event_of(past) for past in self.by_people]
        tasks = list(self.project.tasks.order_by("pk").values_list("pk", "owner"))
        first, last = self.start.timestamp(), self.now.timestamp() - 3600
        for _ in range(self.size.audit_events - len(events)):
            (task_id, owner_id), at = self.random.choice(tasks), self.random.uniform(first, last)
            edit = {"action": "task.edit", "subject": f"task:{task_id}"}
            events.append({"at": stamp(at), "actor_id": owner_id, **edit})
        table = Table(AuditEvent)
        for event in sorted(events, key=itemgetter("at")):
            table.add(project_id=self.project.pk, **event)
        table.store()


def _plan(workflow: Workflow) -> Plan:
    assert workflow.version_id
    return load_plan(workflow.version_id)


def _one_task(plan: Plan, random: Random) -> Plan:
    task_id = random.choice(plan.order)
    node = plan.nodes[task_id].model_copy(update={"parents": (), "slot_edges": ()})
    return Plan(settings=plan.settings, order=(task_id,), nodes={task_id: node})


def _event_of(past: Past) -> dict[str, Any]:
    run = past.run
    return {
        "at": stamp(past.began),
        "actor_id": run.created_by_id,
        "action": "run.trigger" if run.trigger == Trigger.MANUAL else "run.temporary",
        "subject": f"run:{run.pk}",
        "detail": dumps({"workflow": run.workflow.name}),
    }
