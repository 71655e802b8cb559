"""An install that a trial feeds and breaks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import Any

import psutil

from tests.server import Server, alive

Fault = Callable[[Random], None]


class Site(ABC):
    server: Server

    def __init__(self, folder: Path, lease: int) -> None:
        self.folder, self.lease = folder, lease
        self.ledger = folder / "ledger"
        self.ledger.mkdir(parents=True)
        self.settings = {
            "DATELOOM_LEASE_SECONDS": str(lease),
            "DATELOOM_TASK_WRITE": str(self.ledger),
        }

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """Start everything, leaving on the stack what ends it."""

    @abstractmethod
    def faults(self) -> list[Fault]: ...

    @abstractmethod
    def sql(self, statement: str, *values: object) -> list[Any]:
        """Run a statement on Dateloom's own database, with `%s` for each value."""

    def mend(self) -> None:  # noqa: B027
        """Replace the processes that faults have killed."""

    def figures(self) -> dict[str, int]:
        return {}

    def task_processes(self) -> list[psutil.Process]:
        """Found by where they work, since those that escape have no parent to go by."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                folder = Path(process.cwd())
                if folder.is_relative_to(self.folder) and "scratch" in folder.parts:
                    found.append(process)
        return alive(found)

    def helper_processes(self) -> list[psutil.Process]:
        return alive(
            process
            for process in psutil.process_iter(["cmdline"])
            if any(word.startswith(f"{self.folder}/") for word in process.info["cmdline"] or ())
        )
