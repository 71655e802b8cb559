"""Times Ctrl-K and the tree at size: `python -m benchmarks.finding [--tasks N] [--instances N]`.

State is on SQLite, unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from unittest.mock import patch

import django

TARGET_MS = 100
TASKS_A_WORKFLOW = 10
FIRST_RUN = datetime(2024, 1, 1, 2, tzinfo=UTC)
SEARCHES = [
    "l",
    "LOAD_7",
    "orders_12 load",
    "每日订单 77",
    "nowhere to be found",
    "/amount_39",
    "@sales_4",
    "#77",
    "orders 2024-01-05",
    "2024-01-05",
]


def script_of(number: int) -> str:
    columns = "".join(f"  sum(amount_{n}) over (partition by city) as c{n},\n" for n in range(40))
    return (
        f"-- 每日订单 {number}\ninsert into sales_{number}\nselect\n{columns}  1\n"
        f"from sales_{number // 2}"
    )


def fill(tasks: int, instances: int) -> Any:
    """Returns the project's admin."""
    from django.db import connection

    from apps.projects.models import Project, User
    from apps.runs.models import Instance, Run, Snapshot
    from apps.studio.models import Folder, Task, Version, Workflow
    from apps.studio.specs import Kind, TaskSpec

    user = User.objects.create_user("admin", is_superuser=True)
    project = Project.objects.create(name="big")
    folders = Folder.objects.bulk_create(Folder(project=project, path=f"f{n}") for n in range(50))
    workflows = Workflow.objects.bulk_create(
        Workflow(project=project, name=f"orders_{n}", folder=folders[n % len(folders)])
        for n in range(tasks // TASKS_A_WORKFLOW)
    )
    drafts = [
        Task(project=project, workflow=workflows[n % len(workflows)], owner=user)
        for n in range(tasks)
    ]
    for number, task in enumerate(drafts):
        task.spec = TaskSpec(name=f"load_{number}", kind=Kind.SQL, script=script_of(number))
        task.submitted_in, task.submitted_digest = task.workflow, task.digest
    Task.objects.bulk_create(drafts, batch_size=500)
    version = Version.objects.create(workflow=workflows[0], plan={}, created_by=user)
    project.workflows.update(version=version)
    add_tables(project, drafts, version)
    shared = {
        "project": project,
        "version": version,
        "snapshot": Snapshot.objects.create(digest="none", content={}),
        "timezone": "Asia/Shanghai",
        "state": "succeeded",
    }
    for day in range(max(1, instances // tasks)):
        plan_time = FIRST_RUN + timedelta(days=day)
        Run.objects.bulk_create(Run(workflow=w, plan_time=plan_time, **shared) for w in workflows)
    given = {"project_id": "r.project_id", "run_id": "r.id", "task_id": "t.id", "name": "t.name"}
    given |= {"state": "r.state", "rank": "0"}
    rest = [
        field
        for field in Instance._meta.local_concrete_fields
        if field.column not in ("id", *given) and not field.null
    ]
    columns = ", ".join(f'"{name}"' for name in [*given, *(field.column for field in rest)])
    with connection.cursor() as cursor:
        cursor.execute(
            f"insert into runs_instance ({columns}) "
            f"select {', '.join([*given.values(), *['%s'] * len(rest)])} "
            "from runs_run r join studio_task t on t.workflow_id = r.workflow_id",
            [field.get_db_prep_save(field.get_default(), connection) for field in rest],
        )
        if connection.vendor == "postgresql":
            cursor.execute("vacuum analyze")
    return user


def add_tables(project: Any, tasks: list[Any], version: Any) -> None:
    """Each task writes a table and reads another, and half as many are in a cached catalog."""
    from apps.lineage.models import Trace, Use
    from apps.sources.session import TableInfo
    from apps.studio.views.catalog.cache import read_tables

    source = project.sources.get()
    Trace.objects.bulk_create(Trace(task=task, version_id=version.pk) for task in tasks)
    Use.objects.bulk_create(
        Use(task=task, source=source, table=f"sales_{n if writes else n // 2}", writes=writes)
        for n, task in enumerate(tasks)
        for writes in (True, False)
    )
    tables = [TableInfo("main", f"sales_{n}", "table", "销售") for n in range(len(tasks) // 2)]
    with patch("apps.executors.asking.catalog", return_value=tables):
        read_tables(source)


def timed(client: Any, path: str, text: str) -> tuple[float, float]:
    """Milliseconds by the clock, and of this process's CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    assert client.get(f"/p/big/{path}", {"q": text}, SERVER_NAME="localhost").status_code == 200
    return (time.perf_counter() - clock) * 1000, (time.process_time() - cpu) * 1000


def report(label: str, times: list[tuple[float, float]]) -> float:
    clock, cpu = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{clock:6.0f} ms {cpu:6.0f} ms CPU   {label}")
    return float(clock)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--instances", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DATELOOM_HOME=home, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        from django.core.management import call_command
        from django.test import Client

        call_command("migrate", verbosity=0)
        client = Client()
        client.force_login(fill(options.tasks, options.instances))
        report("the tree", [timed(client, "ide/tree/", "") for _ in range(3)])
        report("the first opening, which reads every script", [timed(client, "find/", "")])
        slowest = max(
            report(text, [timed(client, "find/", text) for _ in range(7)]) for text in SEARCHES
        )
    return 0 if slowest <= TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
