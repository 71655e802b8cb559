"""Times the pages of large runs and long logs: `python -m benchmarks.history [--tasks N]`.

State is on SQLite, unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import os
import statistics
import tempfile
import time
from datetime import timedelta
from typing import Any

import django

RUNS = 25
CHAIN = 10
LOG_LINE = "2024-03-01 02:00:00 \x1b[32mINFO\x1b[0m loaded 1,000 rows into 订单 from part-00042\n"
LOG_CHUNKS, LINES_A_CHUNK = 2_000, 13


def fill(tasks: int) -> Any:
    """One workflow of short chains, whose newest run is half done. Returns the project's admin."""
    from django.db import connection, transaction

    from apps.projects.models import Project, User
    from apps.runs.attempts import append_log
    from tests.engine import Engine, flow, params, shell

    user = User.objects.create_user("admin", is_superuser=True)
    engine = Engine(Project.objects.create(name="big"), user)
    steps = [
        shell(f"load_{n}", "echo ${day} ${region}", after=[f"load_{n - 1}"] if n % CHAIN else [])
        for n in range(tasks)
    ]
    engine.apply(flow("wide", *steps, params=params(day="$[yyyy-MM-dd]", region="north")))
    run = engine.trigger("wide")
    claim = engine.claim()
    with transaction.atomic():
        for _ in range(LOG_CHUNKS):
            append_log(claim.attempt.pk, LOG_LINE * LINES_A_CHUNK)
    engine.finish(claim)
    with transaction.atomic():
        end(run, claim.attempt, tasks)
        for _ in range(RUNS - 2):
            end(engine.trigger("wide"), claim.attempt, 0)
        end(engine.trigger("wide"), claim.attempt, tasks // 2, only=True)
    for _ in range(3):
        engine.finish(engine.claim(), "failed")
    if connection.vendor == "postgresql":
        connection.cursor().execute("vacuum analyze")
    return user


def end(run: Any, like: Any, tried: int, only: bool = False) -> None:
    """Its first instances get an attempt. They succeed and, unless `only`, so do the rest."""
    from django.db.models import OuterRef, Subquery

    from apps import statements
    from apps.runs import flow
    from apps.runs.models import Attempt

    ids = list(run.instances.filter(tries=0).order_by("pk").values_list("pk", flat=True)[:tried])
    record = {"version_id": like.version_id, "script": like.script, "params": like.params}
    starts = (like.started_at - timedelta(seconds=len(ids) - n) for n in range(len(ids)))
    attempts = [
        Attempt(instance_id=pk, number=1, state="succeeded", started_at=at, **record)
        for pk, at in zip(ids, starts, strict=True)
    ]
    for attempt in attempts:
        attempt.finished_at = attempt.started_at + timedelta(seconds=8)
    statements.insert(*attempts)
    done = run.instances.filter(pk__in=ids) if only else run.instances
    done.update(state="succeeded", started_at=like.started_at, finished_at=run.created_at)
    own = Attempt.objects.filter(instance=OuterRef("pk")).values("pk")
    run.instances.filter(pk__in=ids).update(tries=1, attempt=Subquery(own))
    if not only:
        run.instances.update(pending=0)
    (flow.replan if only else flow.settle)(run)


def paths() -> dict[str, str]:
    from apps.runs.models import LogChunk, Run

    ended, running = Run.objects.earliest("pk"), Run.objects.latest("pk")
    chunk = LogChunk.objects.latest("pk")
    log, last = f"attempts/{chunk.attempt_id}/log/", running.instances.latest("pk")
    found = {}
    for name, run in (("ended", ended), ("running", running)):
        found |= {
            f"{name} run": f"runs/{run.pk}/",
            f"{name} run, last page": f"runs/{run.pk}/?page=1000",
            f"{name} run, parameters": f"runs/{run.pk}/?tab=parameters",
            f"{name} run, Gantt": f"runs/{run.pk}/gantt/",
            f"{name} run, graph's states": f"runs/{run.pk}/graph/states/",
            f"{name} run, in the editor": f"runs/{run.pk}/output/",
        }
    return found | {
        "graph's shape": f"runs/{ended.pk}/graph/shape/",
        "waiting instance": f"instances/{last.pk}/panel/",
        "task": f"tasks/{last.task_id}/history/",
        "grid": f"workflows/{ended.workflow_id}/",
        "grid, only trouble": f"workflows/{ended.workflow_id}/?troubled=1",
        "runs": "runs/",
        "overview": "overview/",
        "rerun dialog": f"repair/?action=rerun&run={ended.pk}",
        "stop dialog": f"repair/?action=stop&run={running.pk}",
        "log, whole": log,
        "log, following": f"{log}?after={chunk.pk - 1}",
        "log, download": f"{log}download/",
    }


def timed(client: Any, path: str, **headers: str) -> tuple[str, Any]:
    """The median milliseconds by the clock and of this process's CPU, and the last answer."""
    times = []
    for _ in range(5):
        clock, cpu = time.perf_counter(), time.process_time()
        answer = client.get(f"/p/big/{path}", headers=headers, SERVER_NAME="localhost")
        times.append((time.perf_counter() - clock, time.process_time() - cpu))
        assert answer.status_code in (200, 204), path
    medians = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    return "{:6.0f} ms {:5.0f} ms CPU".format(*medians), answer


def measure(user: Any) -> None:
    from django.test import Client

    client = Client()
    client.force_login(user)
    print(f"{'in full':^23}{'a poll with no change':^27}")
    for label, path in paths().items():
        whole, answer = timed(client, path)
        revision = answer.get("X-Revision")
        poll = timed(client, path, X_Revision=revision)[0] if revision else ""
        print(f"{whole} {poll:24} {len(answer.content) // 1000:5} kB  {label}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2_000, help="at most 5,000")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DATELOOM_HOME=home, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        measure(fill(options.tasks))


if __name__ == "__main__":
    main()
