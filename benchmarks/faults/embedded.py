"""`start` on SQLite, killed outright and left without disk space."""

import os
import resource
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from random import Random
from typing import Any

from benchmarks.faults.site import Fault, Site
from tests.server import Server

DISK = "size=256m"
# Above a task's script and its ledger, and below every page of the database.
FILE_SIZE_LIMIT = 4_000


class Embedded(Site):
    def open(self, stack: ExitStack) -> None:
        self.server = Server(self.folder / "home", **self.settings)
        mount = ["mount", "-t", "tmpfs", "-o", DISK, "tmpfs", self.server.home]
        # Root in a container may not be allowed to mount.
        self.has_own_disk = (
            os.geteuid() == 0 and not subprocess.run(mount, capture_output=True).returncode
        )
        if self.has_own_disk:
            stack.callback(subprocess.run, ["umount", "--lazy", self.server.home], check=True)
        stack.callback(self.server.stop)
        self.server.start("--workers", "4")

    def sql(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.server.home / "dateloom.db", timeout=30)) as db, db:
            return db.execute(statement.replace("%s", "?"), values).fetchall()

    def figures(self) -> dict[str, int]:
        assert self.sql("pragma integrity_check") == [("ok",)]
        has_died = self.server.processes[-1].poll() is not None
        return {"Processes that died by themselves": int(has_died)}

    def faults(self) -> list[Fault]:
        return [self.kill_the_server, self.fill_the_disk]

    def kill_the_server(self, rng: Random) -> None:
        self.server.processes[-1].kill()
        self.server.processes[-1].wait()
        self.server.start("--workers", "4")

    def fill_the_disk(self, rng: Random) -> None:
        with self._filled() if self.has_own_disk else self._size_limited():
            time.sleep(self.lease * rng.uniform(0.3, 1.3))

    @contextmanager
    def _filled(self) -> Iterator[None]:
        # SQLite would otherwise go on writing in the part of its journal that it has used before.
        self.sql("pragma wal_checkpoint(truncate)")
        filler = self.server.home / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        yield
        filler.unlink()

    @contextmanager
    def _size_limited(self) -> Iterator[None]:
        pid, limit = self.server.processes[-1].pid, resource.RLIMIT_FSIZE
        before = resource.prlimit(pid, limit)
        resource.prlimit(pid, limit, (FILE_SIZE_LIMIT, before[1]))
        yield
        resource.prlimit(pid, limit, before)
