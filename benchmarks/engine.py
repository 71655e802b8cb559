"""Times runs through the API of a real server: `python -m benchmarks.engine [WORKLOAD...]`.

Embedded by default. With DATABASE_URL (an empty database) and REDIS_URL it starts `web`, `worker`
and `scheduler` instead. Every task is `echo DATE` in bash, and four run at once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from tests.server import Server, eventually

Figures = Iterator[tuple[str, str]]
POLL_SECONDS = 0.005
SCRIPTS = {"shell": "echo ${bizdate}", "sql": "select ${bizdate}", "python": "print(${bizdate})"}


def task(name: str, *after: str) -> dict[str, Any]:
    return {"name": name, "kind": "shell", "script": "echo ${bizdate}", "after": list(after)}


def chain_of(length: int) -> list[dict[str, Any]]:
    return [task("t0"), *(task(f"t{n}", f"t{n - 1}") for n in range(1, length))]


def fan_of(width: int) -> list[dict[str, Any]]:
    wide = [task(f"t{n}", "first") for n in range(width)]
    return [task("first"), *wide, task("last", *(each["name"] for each in wide))]


def seconds_to_run(
    server: Server, tasks: list[dict[str, Any]], repeat: int, every: float = 0.02
) -> float:
    """The median time from the call that triggers a run until the API shows it succeeded."""
    server.apply("bench", {"name": "timed", "tasks": tasks})
    times = []
    for _ in range(repeat):
        began = time.perf_counter()
        run = server.wait(server.trigger("bench", "timed"), seconds=600, every=every)
        times.append(time.perf_counter() - began)
        assert run["state"] == "succeeded", run
    return statistics.median(times)


def single(server: Server) -> Figures:
    for kind, script in SCRIPTS.items():
        tasks = [{"name": "only", "kind": kind, "script": script}]
        yield f"one {kind} task", f"{seconds_to_run(server, tasks, 11, POLL_SECONDS) * 1000:.0f} ms"


def kinds(server: Server) -> Figures:
    for kind, script in SCRIPTS.items():
        tasks = [each | {"kind": kind, "script": script} for each in chain_of(200)]
        seconds = seconds_to_run(server, tasks, 3, every=0.05)
        yield f"each {kind} task of a chain of 200", f"{seconds / 200 * 1000:.1f} ms"
    bare = partial(subprocess.run, [sys.executable, "-c", "print(1)"], capture_output=True, env={})
    seconds = statistics.median(timeit.repeat(bare, number=1, repeat=51))
    yield "starting the interpreter alone", f"{seconds * 1000:.1f} ms"


def chain(server: Server) -> Figures:
    yield "chain of 40", f"{seconds_to_run(server, chain_of(40), 5):.2f} s"


def fan(server: Server) -> Figures:
    for width, repeat in ((200, 5), (2000, 3)):
        seconds = seconds_to_run(server, fan_of(width), repeat, every=0.05)
        yield (
            f"fan of 1, {width:,}, 1",
            f"{seconds:.2f} s, {seconds / (width + 2) * 1000:.1f} ms a task",
        )


def schedule_soon(server: Server, project: str, count: int, lead: int) -> datetime:
    due = (datetime.now(UTC) + timedelta(seconds=60 + lead)).replace(second=0, microsecond=0)
    cron = f"{due.minute} {due.hour} * * *"
    server.apply(
        project, *({"name": f"w{n}", "schedule": cron, "tasks": [task("t")]} for n in range(count))
    )
    time.sleep((due - datetime.now(UTC)).total_seconds())
    return due


def due(server: Server) -> Figures:
    plan_time = schedule_soon(server, "due", 1, lead=2)
    [run] = eventually(lambda: server.call("/projects/due/runs")["items"], every=0.2)
    server.wait(run["id"])
    delay = datetime.fromisoformat(server.instances(run["id"])["t"]["started_at"]) - plan_time
    yield "a due run starts after", f"{delay.total_seconds() * 1000:.0f} ms"


def crowd(server: Server) -> Figures:
    plan_time = schedule_soon(server, "crowd", 1000, lead=40)
    for label, query in (("queued", ""), ("succeeded", "&state=succeeded")):
        path = f"/projects/crowd/runs?limit=0{query}"
        eventually(lambda path=path: server.call(path)["count"] == 1000, 120, every=0.05)
        delay = (datetime.now(UTC) - plan_time).total_seconds()
        yield f"1,000 workflows due at once, all {label}", f"{delay:.2f} s"


def seconds_to_start(server: Server) -> float:
    times = []
    for _ in range(5):
        server.stop()
        began = time.perf_counter()
        launch(server)
        server.call("/eval", {"value": "bizdate"})
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def idle_mib(server: Server) -> float:
    time.sleep(10)
    tops = [psutil.Process(process.pid) for process in server.processes]
    processes = [each for top in tops for each in (top, *top.children(recursive=True))]
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def start(server: Server) -> Figures:
    yield "a second start, until the API answers", f"{seconds_to_start(server):.2f} s"
    yield "idle memory (PSS)", f"{idle_mib(server):.0f} MiB"


WORKLOADS: list[Callable[[Server], Figures]] = [single, kinds, chain, fan, due, crowd, start]


def launch(server: Server) -> None:
    if server.environment["REDIS_URL"]:
        server.spawn("web", "--port", "0")
        server.spawn("worker", "--workers", "4")
        server.spawn("scheduler")
    else:
        server.start("--workers", "4")


@contextmanager
def launched() -> Iterator[Server]:
    servers = {name: os.environ.get(name, "") for name in ("DATABASE_URL", "REDIS_URL")}
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home", PYTHONDONTWRITEBYTECODE="", **servers)
        try:
            server.command("migrate")
            launch(server)
            yield server
        finally:
            server.stop()


def main(workloads: list[Callable[[Server], Figures]]) -> None:
    with launched() as server:
        for workload in workloads:
            if workload.__name__ in sys.argv or len(sys.argv) == 1:
                for label, figure in workload(server):
                    print(f"{label:<48}{figure}", flush=True)


if __name__ == "__main__":
    main(WORKLOADS)
