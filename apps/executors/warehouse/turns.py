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
    # Whether another writer ran at any time while this one did.
    overlapped: bool = False
    running: bool = False


class WriteTurns:
    """First come, first served, so a stream of writers cannot starve one that must be alone."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: list[Ticket] = []

    @contextmanager
    def turn(
        self, *, alone: bool, cancelled: threading.Event, on_wait: Callable[[], None]
    ) -> Iterator[Ticket]:
        ticket = Ticket(alone)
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
            yield ticket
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
        return not any(ticket.alone or other.alone for other in ahead)
