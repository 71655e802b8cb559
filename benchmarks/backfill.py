"""Times backfills on a real server: `python -m benchmarks.backfill [WORKLOAD...]`.

Set up as `benchmarks.engine` is: embedded by default, with four tasks at once.
"""

import statistics
import time
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import psutil

from benchmarks.engine import POLL_SECONDS, Figures, fan_of, main, task
from tests.server import ENDED, Server, eventually
from tests.visitor import Browser

FIRST = date(2024, 1, 1)


def asking(days: int, **fields: Any) -> dict[str, Any]:
    dates = {"from": str(FIRST), "to": str(FIRST + timedelta(days=days - 1))}
    return {"dates": dates, **fields}


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    return call(*arguments), time.perf_counter() - began


def wait(server: Server, backfill: int) -> None:
    eventually(lambda: server.call(f"/backfills/{backfill}")["state"] in ENDED, 120, every=0.05)


def stop(server: Server, backfill: int) -> None:
    server.call(f"/backfills/{backfill}/stop", {})
    wait(server, backfill)


def seconds_for_a_month(server: Server) -> float:
    server.apply("month", {"name": "w", "tasks": [task("a"), task("b", "a"), task("c", "b")]})

    def run() -> None:
        made = server.call("/projects/month/backfills", asking(30, workflow="w", groups=4))
        wait(server, made["id"])
        assert server.call(f"/backfills/{made['id']}")["state"] == "succeeded"

    return statistics.median(timed(run)[1] for _ in range(5))


def month(server: Server) -> Figures:
    yield "30 dates of a chain of 3, in 4 groups", f"{seconds_for_a_month(server):.2f} s"


def year(server: Server) -> Figures:
    server.apply("year", {"name": "w", "schedule": "0 2 * * *", "tasks": fan_of(1998)})
    path, web = "/projects/year/backfills", psutil.Process(server.processes[0].pid)
    browser = Browser(server)
    for days in (30, 365, 1000):
        body, what = asking(days, task="w.first", downstream="all"), f"2,000 tasks, {days:,} days"
        preview, seconds = timed(server.call, path, body | {"preview": True})
        assert preview["instance_count"] == 2000 * days
        yield f"{what}: previewed", f"{seconds:.2f} s"
        made, seconds = timed(server.call, path, body)
        yield f"{what}: accepted", f"{seconds:.2f} s"
        eventually(lambda: server.call(f"/backfills/{made['id']}/instances?limit=0")["count"])  # noqa: B023
        seconds = timed(browser.send, f"/p/year/backfills/{made['id']}/")[1]
        yield f"{what}: heat map", f"{seconds:.2f} s"
        yield f"{what}: memory (RSS)", f"{web.memory_info().rss / 2**20:.0f} MiB"
        stop(server, made["id"])


def crowded(server: Server) -> Figures:
    slow = {"name": "slow", "kind": "shell", "script": "sleep 600"}
    server.apply("full", {"name": "w", "tasks": [slow]}, {"name": "quick", "tasks": [task("t")]})
    backfill = server.call("/projects/full/backfills", asking(30, workflow="w", groups=12))["id"]
    running = f"/backfills/{backfill}/instances?limit=0&state=running"
    eventually(lambda: server.call(running)["count"] == 4)

    def run() -> None:
        server.wait(server.trigger("full", "quick"), every=POLL_SECONDS)

    seconds = max(timed(run)[1] for _ in range(10))
    yield "a run while a backfill fills the workers", f"{seconds * 1000:.0f} ms at worst"
    stop(server, backfill)


if __name__ == "__main__":
    main([month, year, crowded])
