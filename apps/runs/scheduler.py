"""The scheduler's loop."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError, connection
from django.utils import timezone

from apps.runs import leases, sweeps
from apps.runs.scheduling import create_due_runs

logger = logging.getLogger(__name__)


class Repeater(threading.Thread):
    """Calls a step again and again, surviving its errors and a lost database."""

    def __init__(self, step: Callable[[], object], seconds: float, until: threading.Event) -> None:
        super().__init__(name=step.__name__, daemon=True)
        self.step, self.seconds, self.until = step, seconds, until

    def run(self) -> None:
        while not self.until.is_set():
            try:
                self.step()
            except Exception:
                logger.exception("%s failed, and is tried again", self.name)
                connection.close()
                self.until.wait(1)
            # On the clock's own beat, so that work due on the minute starts on the minute.
            self.until.wait(self.seconds - time.time() % self.seconds)
        connection.close()


class Scheduler:
    """Each duty has its own thread, so that a slow one delays no other."""

    def __init__(self) -> None:
        self._closing = threading.Event()
        self._threads: list[Repeater] = []

    def start(self) -> None:
        self.process = leases.register(leases.SCHEDULER)
        leases.name_connections(self.process)
        sweeps.forget_the_dead()
        self.repeat(self.schedule, 0.5)
        self.repeat(sweeps.sweep, 0.5)
        self.repeat(self.renew, leases.RENEW_SECONDS)
        self.repeat(leases.free_locks, leases.RENEW_SECONDS)

    def repeat(self, duty: Callable[[], object], seconds: float) -> None:
        self._threads.append(Repeater(duty, seconds, self._closing))
        self._threads[-1].start()

    def schedule(self) -> None:
        create_due_runs(timezone.now())
        sweeps.start_delayed(timezone.now())

    def renew(self) -> None:
        leases.keep(self.process)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join(5)
        with suppress(DatabaseError):
            leases.retire(self.process)
