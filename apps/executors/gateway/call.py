"""What an errand is given to work with."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from apps.executors.failure import Failure
from apps.executors.gateway.turns import Cancelled, Ticket, WriteTurns
from apps.executors.gateway.wire import Channel, Errand
from apps.sources.session import Driver, Effect, Session, Statement
from apps.texts import gettext as _


class Call:
    def __init__(
        self, driver: Driver, turns: WriteTurns, errand: Errand, body: Channel, staging: Path
    ) -> None:
        self.arguments: dict[str, Any] = errand.arguments
        self.driver = driver
        self.dialect: str = driver.dialect
        self.timezone = errand.timezone
        self.body = io.BufferedReader(_Body(body, self.check))
        self.staging = staging
        self._turns = turns
        self._session: Session | None = None
        self._cancelled = threading.Event()
        self._interrupts: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    @property
    def session(self) -> Session:
        """Connected on first use. What the errand leaves uncommitted is rolled back."""
        if self._session is None:
            self._session = self.driver.connect(self.timezone)
            with self._lock:
                self._interrupts.append(self._session.cancel)
        self.check()
        return self._session

    def write_turn(self) -> AbstractContextManager[None]:
        """Be the only writer, on a database that needs that."""
        if not self.driver.takes_turns:
            return nullcontext()
        return self._turns.turn(Ticket(alone=True), cancelled=self._cancelled, on_wait=lambda: None)

    def check(self) -> None:
        """End the errand here if its caller has gone."""
        if self._cancelled.is_set():
            raise Cancelled

    @contextmanager
    def interruptible(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Have a cancel call `interrupt`, from another thread, for work outside the session."""
        with self._lock:
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

    def one_statement(self, sql: str) -> Statement:
        statements = self.driver.split(sql)
        if len(statements) != 1:
            raise Failure(
                _("Give exactly one SQL statement. This text has {count}.").format(
                    count=len(statements)
                )
            )
        return statements[0]

    def reading_statement(self, sql: str) -> Statement:
        statement = self.one_statement(sql)
        if statement.effect is not Effect.READ:
            raise Failure(_("This statement does more than read. Run it in a SQL task."))
        return statement

    def cancel(self) -> None:
        self._cancelled.set()
        self._turns.wake()
        with self._lock:
            for interrupt in self._interrupts:
                interrupt()

    def close(self) -> None:
        if self._session:
            with self._lock:
                self._interrupts.remove(self._session.cancel)
            self._session.close()


class _Body(io.RawIOBase):
    """Ends only where the caller said so: a body that was cut off is never taken for whole."""

    def __init__(self, channel: Channel, check: Callable[[], None]) -> None:
        self._channel = channel
        self._check = check
        self._piece = memoryview(b"")
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._check()
        while not self._piece and not self._ended:
            message = self._channel.receive()
            if message is None:
                raise Cancelled
            self._piece = memoryview(message.get("bytes", b""))
            self._ended = "end" in message
        size = min(len(buffer), len(self._piece))
        buffer[:size] = self._piece[:size]
        self._piece = self._piece[size:]
        return size
