"""A few connections for a worker's many threads, which need none while their tasks run.

Django's own pool would not do: it is for PostgreSQL only, and sets a connection up at every loan.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from queue import LifoQueue

from django.db import DEFAULT_DB_ALIAS, Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper

MOST = 12
# One that has lain idle for longer is checked before its next statement.
TRUSTED_SECONDS = 1


class Connections:
    def __init__(self) -> None:
        # Last in, first out, so that no more are opened than are needed at once.
        self._idle: LifoQueue[tuple[BaseDatabaseWrapper, float]] = LifoQueue()
        self._line = threading.Lock()
        for _ in range(MOST):
            database = connections.create_connection(DEFAULT_DB_ALIAS)
            database.inc_thread_sharing()
            self._idle.put((database, 0.0))

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Make one of them this thread's. An error of the database closes it."""
        # In line, or a thread that returns one would take it straight back, ahead of the rest.
        with self._line:
            database, returned_at = self._idle.get()
        connections[DEFAULT_DB_ALIAS] = database
        try:
            if time.monotonic() - returned_at > TRUSTED_SECONDS:
                database.close_if_unusable_or_obsolete()
            yield
        except Error:
            database.close()
            raise
        finally:
            del connections[DEFAULT_DB_ALIAS]
            self._idle.put((database, time.monotonic()))

    def close(self) -> None:
        for database, _ in list(self._idle.queue):
            database.close()
