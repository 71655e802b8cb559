"""Starting a site, keeping it busy, and reading what it uses."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from typing import Any

import psutil

from tests.server import Server, eventually

CHAINS, LENGTH = 20, 5
LOOK_SECONDS = 0.1
_days = count()


def launch(server: Server, places: int, workers: int = 1) -> Server:
    if not server.environment["REDIS_URL"]:
        return server.start("--workers", str(places))
    server.spawn("web", "--port", "0")
    server.spawn("scheduler")
    for _ in range(workers):
        server.spawn("worker", "--workers", str(places))
    return server


def chains(script: str) -> list[dict[str, Any]]:
    return [
        {
            "name": f"t{chain}_{link}",
            "kind": "shell",
            "script": script,
            "after": [f"t{chain}_{link - 1}"] if link else [],
        }
        for chain in range(CHAINS)
        for link in range(LENGTH)
    ]


def processes_of(server: Server) -> list[psutil.Process]:
    tops = [psutil.Process(process.pid) for process in server.processes]
    return [each for top in tops for each in (top, *top.children(recursive=True))]


def memory_mib(server: Server) -> float:
    """Of all its processes and their tasks, with shared pages counted once."""
    total = 0
    for process in processes_of(server):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def cpu_seconds(server: Server) -> float:
    """With tasks that have ended. PostgreSQL's and Redis's is left out."""
    total = 0.0
    for process in processes_of(server):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def own_cpu_seconds(server: Server) -> float:
    """Of the roles' processes alone. Python lets each use little more than one core."""
    return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in server.processes)


def stored_bytes() -> int:
    from django.db import connection

    sqlite = "select page_count * page_size from pragma_page_count, pragma_page_size"
    postgresql = "select pg_database_size(current_database())"
    with connection.cursor() as cursor:
        cursor.execute(sqlite if connection.vendor == "sqlite" else postgresql)
        return int(cursor.fetchone()[0])


def attempts_begun() -> int:
    from apps.runs.models import Attempt

    return Attempt.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


@dataclass(frozen=True)
class Stretch:
    instances: int
    seconds: float
    own_cpu_seconds: float
    cpu_seconds: float
    machine_busy: float

    HEADING = "a second  CPU ms each  with tasks  machine busy"

    @property
    def rate(self) -> float:
        return self.instances / self.seconds

    def __str__(self) -> str:
        scale = 1000 / max(1, self.instances)
        own, whole = self.own_cpu_seconds * scale, self.cpu_seconds * scale
        return f"{self.rate:8.0f}{own:13.1f}{whole:12.1f}{self.machine_busy:13.0f}%"


class Feed:
    """Triggers runs through the API, so that twice as many instances are ready as there are places.

    Each run has a plan time of its own, so its instances fill slots as scheduled ones do.
    """

    def __init__(self, server: Server, script: str, places: int) -> None:
        self.server, self.most_open = server, 2 * places // CHAINS + 3
        self.open_ids: list[int] = []
        server.apply("load", {"name": "fed", "tasks": chains(script)})

    def _still_open(self) -> list[int]:
        from apps.runs.models import Run

        states = dict(Run.objects.filter(pk__in=self.open_ids).values_list("pk", "state"))
        assert set(states.values()) <= {"running", "succeeded"}, self.server.output
        self.open_ids = [pk for pk, state in states.items() if state == "running"]
        return self.open_ids

    def keep_up(self, seconds: float) -> Stretch:
        psutil.cpu_percent()
        own, cpu = own_cpu_seconds(self.server), cpu_seconds(self.server)
        began, first = time.monotonic(), attempts_begun()
        while time.monotonic() < began + seconds:
            for _ in range(self.most_open - len(self._still_open())):
                day = date(2000, 1, 1) + timedelta(days=next(_days))
                self.open_ids.append(self.server.trigger("load", "fed", plan_time=str(day)))
            time.sleep(LOOK_SECONDS)
        return Stretch(
            attempts_begun() - first,
            time.monotonic() - began,
            own_cpu_seconds(self.server) - own,
            cpu_seconds(self.server) - cpu,
            psutil.cpu_percent(),
        )

    def finish(self) -> None:
        eventually(lambda: not self._still_open(), 600, LOOK_SECONDS)

    def stop(self) -> None:
        for run_id in self._still_open():
            self.server.call(f"/runs/{run_id}/stop", {})
