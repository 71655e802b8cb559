"""Times backup, restore, metrics and retention: `python -m benchmarks.upkeep [--instances N]`.

State is on SQLite, unless DATABASE_URL names an empty PostgreSQL database. The restore is into
SQLite, unless --restore-to names another.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import django

from benchmarks.finding import fill
from tests.server import MANAGE

TASKS = 1_000
LONG_AGO = datetime(2024, 1, 1, 2, 0, 0, 123456, tzinfo=UTC)
LOG = "".join(f"Loaded batch {n} of 10, 4,096 rows\n" for n in range(10))


def insert_for_each(model: Any, source: str, columns: dict[str, str], **values: Any) -> None:
    from django.db import connection

    rest = [
        field
        for field in model._meta.local_concrete_fields
        if field.column not in ("id", *columns) and (not field.null or field.name in values)
    ]
    names = ", ".join(f'"{name}"' for name in [*columns, *(field.column for field in rest)])
    selected = ", ".join([*columns.values(), *["%s"] * len(rest)])
    with connection.cursor() as cursor:
        cursor.execute(
            f"insert into {model._meta.db_table} ({names}) select {selected} from {source}",
            [f.get_db_prep_save(values.get(f.name, f.get_default()), connection) for f in rest],
        )


def fill_history(instances: int) -> Any:
    """Every instance has an attempt and a log, and every tenth a result. Returns the admin."""
    from apps.runs.models import Attempt, LogChunk, Result, Run

    admin = fill(TASKS, instances)
    Run.objects.update(origin="scheduled")
    insert_for_each(
        Attempt,
        "runs_instance i join runs_run r on r.id = i.run_id",
        {"instance_id": "i.id", "version_id": "r.version_id", "state": "i.state", "number": "1"},
        started_at=LONG_AGO,
        finished_at=LONG_AGO,
        script="insert into sales select * from orders where day = '2024-01-01'",
    )
    insert_for_each(LogChunk, "runs_attempt", {"attempt_id": "id"}, text=LOG)
    data = {"columns": ["city", "n"], "types": ["VARCHAR", "INTEGER"], "rows": [["华东", 1]] * 100}
    insert_for_each(Result, "runs_attempt where id %% 10 = 0", {"attempt_id": "id"}, data=data)
    return admin


def time_command(*arguments: str, **environment: str) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([*MANAGE, *arguments], env=os.environ | environment)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = used.ru_utime + used.ru_stime
    clock = time.perf_counter() - began
    print(f"{arguments[0]}: {clock:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB at most\n")


def time_metrics() -> None:
    from apps.runs.models import Attempt
    from apps.upkeep import metrics, outcomes

    for _ in range(Attempt.objects.count() // outcomes.FOLD_ATTEMPTS + 1):
        outcomes.fold_outcomes()
    metrics.exposition()
    began = time.perf_counter()
    metrics.exposition()
    print(f"metrics: {(time.perf_counter() - began) * 1000:.0f} ms")


def time_retention(admin: Any) -> None:
    """Without its pauses, while another thread writes as a task would."""
    from apps.projects.models import Project
    from apps.runs.models import LogChunk
    from apps.transactions import writes
    from apps.upkeep import retention

    began = time.perf_counter()
    for kind in retention.KINDS:
        retention.sizes(kind)
    print(f"sizes: {(time.perf_counter() - began) * 1000:.0f} ms")
    waits: list[float] = []
    done = threading.Event()

    def write() -> None:
        while not done.wait(0.01):
            asked = time.perf_counter()
            writes(Project.objects.update)(timezone="UTC")
            waits.append(time.perf_counter() - asked)

    retention.set_retention(admin, logs=30, results=30)
    writer, expirer = threading.Thread(target=write), retention.Expirer()
    writer.start()
    began, cpu = time.perf_counter(), time.thread_time()
    while expirer.expire_some():
        pass
    done.set()
    writer.join()
    assert not LogChunk.objects.exists()
    print(
        f"retention: {time.perf_counter() - began:.1f} s, {time.thread_time() - cpu:.1f} s of CPU; "
        f"a write beside it took {max(waits, default=0) * 1000:.0f} ms at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=1_000_000)
    parser.add_argument("--restore-to", default="", metavar="URL")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DATELOOM_HOME": f"{folder}/a", "DJANGO_SETTINGS_MODULE": "config.settings"}
        subprocess.run([*MANAGE, "migrate", "--verbosity=0", "--skip-checks"], check=True)
        django.setup()
        admin, archive = fill_history(options.instances), str(Path(folder, "backup.zip"))
        time_command("backup", archive)
        time_command(
            "restore", archive, DATELOOM_HOME=f"{folder}/b", DATABASE_URL=options.restore_to
        )
        time_metrics()
        time_retention(admin)


if __name__ == "__main__":
    main()
