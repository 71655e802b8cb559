"""The write turn: writers run side by side, until one of them has to run alone."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Cancelled(Exception):
    """The worker no longer wants this script to run."""


@dataclass(eq=False, slots=True)
class Ticket:
    alone: bool
    redefines: frozenset[str] = frozenset()
    may_write: frozenset[str] = frozenset()
    # Whether another writer ran at any time while this one did.
    overlapped: bool = False
    running: bool = False

    def excludes(self, other: "Ticket") -> bool:
        # Committing rows to a table that was redefined meanwhile can take DuckDB down.
        return self.alone or not self.redefines.isdisjoint(other.may_write)


class WriteTurns:
    """First come, first served, so a stream of writers cannot starve one that must be alone."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: list[Ticket] = []

    @contextmanager
    def turn(
        self, ticket: Ticket, *, cancelled: threading.Event, on_wait: Callable[[], None]
    ) -> Iterator[None]:
        with self._changed:
            self._line.append(ticket)
            must_wait = not self._may_run(ticket)
        try:
            if must_wait:
                on_wait()
            with self._changed:
                self._changed.wait_for(lambda: cancelled.is_set() or self._may_run(ticket))
                if cancelled.is_set():
                    raise Cancelled
                for other in self._line:
                    if other.running:
                        other.overlapped = ticket.overlapped = True
                ticket.running = True
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()

    def wake(self) -> None:
        """Let waiting scripts see that they were cancelled."""
        with self._changed:
            self._changed.notify_all()

    def _may_run(self, ticket: Ticket) -> bool:
        ahead = self._line[: self._line.index(ticket)]
        return not any(ticket.excludes(other) or other.excludes(ticket) for other in ahead)
