"""Runs one SQL script on one connection: its transaction, its write turn and its repeat."""

import threading
import time
from contextlib import AbstractContextManager, closing
from itertools import chain
from typing import Any

from apps.executors import limits
from apps.executors.failure import Failure
from apps.executors.gateway.results import Results, count_rows
from apps.executors.gateway.turns import Cancelled, Ticket, WriteTurns
from apps.executors.gateway.wire import Channel, Script
from apps.executors.masking import Masker, storable
from apps.sources.session import (
    Driver,
    Effect,
    MayLackZones,
    QueryError,
    Session,
    Statement,
    follow_dates,
)

COMMITS_PART_WAY = {Effect.BEGIN, Effect.COMMIT, Effect.ROLLBACK, Effect.STANDALONE}
EXCERPT_CHARACTERS = 60


class Conflict(Failure):
    """A failure that another writer may have caused."""


class ScriptRun:
    grace = limits.QUERY_GRACE_SECONDS

    def __init__(self, driver: Driver, turns: WriteTurns, script: Script, channel: Channel) -> None:
        self._driver = driver
        self._turns = turns
        self._script = script
        self._channel = channel
        self._masker = Masker(script.secrets)
        self._results = Results(self._masker, script.outputs, script.max_rows)
        self._cancelled = threading.Event()
        # The session that may be interrupted; never one that is cleaning up.
        self._session: Session | None = None
        self._session_lock = threading.Lock()
        self._in_transaction = False
        # While this is set, a cancel is sure to come before the next statement.
        self.connecting = False
        self.ended = False

    def cancel(self) -> None:
        self._cancelled.set()
        self._turns.wake()
        with self._session_lock:
            if self._session:
                self._session.cancel()

    def run(self) -> dict[str, Any]:
        """Send the log and the results, and return the last message."""
        end: dict[str, Any]
        try:
            end = {"outputs": self._run_in_turn()}
        except Cancelled:
            end = {"cancelled": True}
        except QueryError as error:
            end = {"error": str(error), "line": None}
        except Failure as failure:
            end = {"error": str(failure), "line": failure.line}
        finally:
            self.ended = True
        if "error" in end and self._cancelled.is_set():
            end = {"cancelled": True}
        for result in self._results.kept:
            self._channel.send(result=result)
        return end

    def _run_in_turn(self) -> list[tuple[str, str, str]]:
        statements = self._driver.split(self._script.text)
        effects = {statement.effect for statement in statements}
        if not self._driver.takes_turns or effects <= {Effect.READ, Effect.EXTERNAL}:
            return self._attempt(statements)
        repeatable = not self._script.autocommit and effects <= {Effect.READ, Effect.WRITE}
        if repeatable:
            ticket = Ticket(
                alone=False,
                redefines=frozenset().union(*(each.redefines for each in statements)),
                may_write=frozenset().union(*(each.may_write for each in statements)),
            )
            with self._turn(ticket):
                try:
                    return self._attempt(statements)
                except Conflict:
                    if not ticket.overlapped:
                        raise
            self._log("Another task wrote at the same time. Rolled back, and starting again.")
            self._results = Results(self._masker, self._script.outputs, self._script.max_rows)
        with self._turn(Ticket(alone=True)):
            return self._attempt(statements)

    def _turn(self, ticket: Ticket) -> AbstractContextManager[None]:
        return self._turns.turn(
            ticket,
            cancelled=self._cancelled,
            on_wait=lambda: self._log("Waiting for other tasks to finish writing."),
        )

    def _attempt(self, statements: list[Statement]) -> list[tuple[str, str, str]]:
        self._in_transaction = False
        self.connecting = True
        with closing(self._driver.connect(self._script.timezone)) as session:
            self.connecting = False
            self._session = session
            try:
                if self._script.offset_at is not None and isinstance(session, MayLackZones):
                    session.use_offset_at(self._script.offset_at)
                if self._script.by_hand:
                    follow_dates(session)
                self._log_notices(session)
                for number, statement in enumerate(statements, 1):
                    self._check_cancelled()
                    self._run_statement(session, number, statement)
                if self._in_transaction and self._script.autocommit:
                    raise Failure("A BEGIN has no COMMIT, so its work was rolled back. Add one.")
                # Before the commit, so that a task that fails over a variable changes nothing.
                variables = self._results.variables()
                self._check_cancelled()
                try:
                    self._end_transaction(session)
                except QueryError as error:
                    kind = Conflict if error.conflict else Failure
                    raise kind(f"The script could not be committed: {error}") from None
                return variables
            finally:
                with self._session_lock:
                    self._session = None

    def _run_statement(self, session: Session, number: int, statement: Statement) -> None:
        started = time.monotonic()
        try:
            summary = self._execute(session, number, statement)
        except QueryError as error:
            line = statement.line + error.line - 1
            excerpt = " ".join(self._masker.shorten(statement.text, EXCERPT_CHARACTERS).split())
            kind = Conflict if error.conflict else Failure
            raise kind(f"Line {line}, statement {number} ({excerpt}): {error}", line) from None
        finally:
            self._log_notices(session)
        milliseconds = 1000 * (time.monotonic() - started)
        self._log(f"Statement {number}, line {statement.line}: {summary} in {milliseconds:,.0f} ms")

    def _execute(self, session: Session, number: int, statement: Statement) -> str:
        effect = statement.effect
        if effect in COMMITS_PART_WAY:
            self._end_transaction(session, keep=effect is not Effect.ROLLBACK)
            if effect in (Effect.COMMIT, Effect.ROLLBACK):
                return "done"
        elif not self._in_transaction and not self._script.autocommit:
            session.begin()
            self._in_transaction = True
        # One more of each than is kept shows whether something was cut.
        reply = session.execute(
            statement,
            max_rows=self._script.max_rows + 1,
            max_characters=limits.VALUE_CHARACTERS + 1,
        )
        self._in_transaction |= effect is Effect.BEGIN
        if reply.columns:
            replies = chain([reply], reply.following)
            return ", then ".join(self._results.add(each, number) for each in replies)
        return "done" if reply.changed is None else f"{count_rows(reply.changed)} written"

    def _end_transaction(self, session: Session, *, keep: bool = True) -> None:
        if self._in_transaction:
            self._in_transaction = False
            if keep:
                session.commit()
            else:
                session.rollback()

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _log_notices(self, session: Session) -> None:
        for notice in session.notices:
            self._log(storable(notice))
        session.notices.clear()

    def _log(self, line: str) -> None:
        self._channel.send(log=line + "\n")
