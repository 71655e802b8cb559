"""The driver that a gateway holds open, which follows the source's settings."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from apps.sources.drivers import driver_for
from apps.sources.session import Driver, Location, Target


class Drivers:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._current: Driver | None = None
        self._users: Counter[Driver] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def using(self, target: Target) -> Iterator[Driver]:
        with self._lock:
            changed = target.settings != self._location.settings
            # DuckDB has no settings, and cannot open its file twice.
            if not self._current or (changed and target.kind != "duckdb"):
                location = replace(self._location, file=target.file, settings=target.settings)
                self._current, self._location = driver_for(target.kind)(location), location
            driver = self._current
            self._users[driver] += 1
        try:
            yield driver
        finally:
            with self._lock:
                self._users[driver] -= 1
                outdated = [d for d, n in self._users.items() if not n and d is not self._current]
                for each in outdated:
                    del self._users[each]
            for each in outdated:
                each.close()

    def close(self) -> None:
        for driver in self._users:
            driver.close()
