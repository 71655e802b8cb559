"""Three workers and two schedulers on PostgreSQL and Redis, and what can befall them."""

import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from random import Random
from threading import Timer
from typing import Any

import psutil
import psycopg

from benchmarks.faults.servers import Postgres, Redis
from benchmarks.faults.site import Fault, Site
from tests.server import Server

ROLES = {"worker": 3, "scheduler": 2}
PLACES = "4"


class Deployed(Site):
    def open(self, stack: ExitStack) -> None:
        self.postgres, self.redis = Postgres(), Redis()
        stack.callback(self.postgres.close)
        self.postgres.start()
        self.redis.start()
        stack.callback(self.redis.kill)
        servers = {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.server = Server(self.folder / "home", **servers, **self.settings)
        stack.callback(self.server.stop)
        self.server.command("migrate", "--skip-checks")
        self.server.spawn("web", "--port", "0")
        self.running: dict[str, list[subprocess.Popen[bytes]]] = {role: [] for role in ROLES}
        self.mend()

    def mend(self) -> None:
        for role, count in ROLES.items():
            options = ["--workers", PLACES] if role == "worker" else []
            while len(self.running[role]) < count:
                self.running[role].append(self.server.spawn(role, *options))

    def sql(self, statement: str, *values: object) -> list[Any]:
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

    def figures(self) -> dict[str, int]:
        log = self.postgres.log.read_text()
        (self.folder / "postgres.log").write_text(log)
        return {
            "Deadlocks": log.count("deadlock detected"),
            "Processes that died by themselves": sum(
                process.poll() is not None for role in self.running.values() for process in role
            ),
        }

    def faults(self) -> list[Fault]:
        return [
            self.kill_a_worker,
            self.freeze_a_worker,
            self.kill_a_scheduler,
            self.freeze_a_scheduler,
            self.flush_redis,
            self.restart_redis,
            self.restart_postgresql,
        ]

    def _victim(self, role: str, rng: Random) -> subprocess.Popen[bytes]:
        """One that is at work, if any is."""
        candidates = rng.sample(self.running[role], len(self.running[role]))
        parents = set()
        for task in self.task_processes():
            with suppress(psutil.Error):
                parents.add(task.ppid())
        return max(candidates, key=lambda process: process.pid in parents)

    def _kill(self, role: str, rng: Random) -> None:
        victim = self._victim(role, rng)
        victim.kill()
        victim.wait()
        self.running[role].remove(victim)

    def _freeze(self, role: str, rng: Random) -> None:
        """It wakes before its tasks are ended, before its lease is, or when others have them."""
        victim = self._victim(role, rng)
        victim.send_signal(signal.SIGSTOP)
        seconds = self.lease * rng.choice([0.5, 0.85, 1.5, 1.5, 3])
        thaw = Timer(seconds, victim.send_signal, [signal.SIGCONT])
        thaw.daemon = True
        thaw.start()

    def kill_a_worker(self, rng: Random) -> None:
        self._kill("worker", rng)

    def freeze_a_worker(self, rng: Random) -> None:
        self._freeze("worker", rng)

    def kill_a_scheduler(self, rng: Random) -> None:
        self._kill("scheduler", rng)

    def freeze_a_scheduler(self, rng: Random) -> None:
        self._freeze("scheduler", rng)

    def flush_redis(self, rng: Random) -> None:
        self.redis.flush()

    def restart_redis(self, rng: Random) -> None:
        self.redis.kill()
        time.sleep(rng.random())
        self.redis.start()

    def restart_postgresql(self, rng: Random) -> None:
        self.postgres.stop(rng.choice(["fast", "immediate"]))
        time.sleep(self.lease * rng.choice([0, 0, 0.3, 1.2]))
        self.postgres.start()
