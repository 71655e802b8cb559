"""A worker's threads at work: once woken, each claims and executes instances until none is left."""

import logging
import threading
import time
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from django.db import Error, InterfaceError, OperationalError, connection

from apps.executors.execute import execute
from apps.executors.job import Job, Outcome, StopSignal
from apps.runs import broker
from apps.runs.attempts import append_log, record_outcome
from apps.runs.claiming import Claim, claim_next, waiting_queues
from apps.runs.connections import Connections
from apps.runs.models import Attempt, Process, Run
from apps.runs.places import Place, Places
from apps.transactions import writes

logger = logging.getLogger(__name__)

INTERRUPTED = "The worker was shut down while this attempt was running."


class Turn(NamedTuple):
    claim: Claim
    stop: StopSignal
    # Whether it was claimed as the backfills' share, perhaps ahead of other work.
    was_owed: bool


def _locks_what_others_claim(attempt: Attempt) -> bool:
    """Whether ending it locks a gate or upstream slots. A claim on top of those could deadlock."""
    run = attempt.instance.run
    children = run.plan.children.get(attempt.instance.task_id, ())
    return bool(attempt.gates) or any(map(run.awaits_slots, children))


class Crew:
    def __init__(self, process: Process, closed: threading.Event) -> None:
        self.process, self.queues = process, process.queues
        self.places = Places(process.capacity)
        self.connections = Connections()
        # By attempt.
        self.running: dict[int, StopSignal] = {}
        # It claims nothing after this monotonic time.
        self.trusted_until = 0.0
        self.draining = self._interrupting = False
        self._closed = closed

    def interrupt(self) -> None:
        self.draining = self._interrupting = True
        for stop in list(self.running.values()):
            stop.set()

    def wake(self, queue: str, hops: int) -> None:
        if not self.draining and (self._work(Place.ORDINARY) or self._is_all_taken()):
            return
        if hops:
            broker.wake(queue, hops - 1)
        self._work(Place.SPARE)
        self._work(Place.LENT)

    def _is_all_taken(self) -> bool:
        """A wake often finds that the thread that sent it has claimed the work meanwhile."""
        try:
            return not self._waiting_queues(Place.ORDINARY)
        except Error:
            return False

    def _work(self, place: Place) -> bool:
        """Returns whether there was such a place to work in."""
        if self.draining or not self.places.take(place):
            return False
        try:
            self._drain(place)
            while not self.places.leave(place, unless_needed=True):
                self._drain(place)
        except Exception:
            logger.exception("A claim failed; the sweep wakes this worker again")
            self.places.leave(place, unless_needed=False)
        return True

    def _waiting_queues(self, place: Place) -> list[str]:
        with self.connections.borrowed():
            return waiting_queues(self.queues, place.ranks, 2)

    def _drain(self, place: Place) -> None:
        # Looking first spares the database a write lock for every wake that finds nothing.
        queues = self._waiting_queues(place)
        if len(queues) > 1 and place is not Place.SPARE:
            broker.wake(queues[1])
        turn = self._claim_afresh(place) if queues else None
        while turn:
            turn = self._see_through(turn, place) or self._claim_afresh(place)

    def _claim_afresh(self, place: Place) -> Turn | None:
        with self.connections.borrowed():
            return self._claim(place)

    def _claim(self, place: Place, locked: Run | None = None) -> Turn | None:
        broker.will_claim(())
        trusted = time.monotonic() < self.trusted_until
        if not trusted or self.draining or not self.places.may_keep(place):
            return None
        # Before the claim, so that a lease that lapses after it keeps the job from starting.
        stop = StopSignal()
        with self.places.share(place) as is_owed:
            claim = claim_next(self.process, place.ranks, backfill_first=is_owed, locked=locked)
        if is_owed and not (claim and claim.is_backfill):
            self.places.found_no_backfill()
        return Turn(claim, stop, is_owed) if claim else None

    def _see_through(self, turn: Turn, place: Place) -> Turn | None:
        """Returns the next turn, if that was claimed along with the record of this one."""
        attempt, work = turn.claim.attempt, turn.claim.work
        if work is None:
            return None
        self.running[attempt.pk] = turn.stop
        try:
            with ExitStack() as share:
                if turn.claim.is_backfill:
                    share.enter_context(self.places.backfilling())
                    if turn.was_owed or self.places.was_refused(Place.LENT):
                        for passed_over in self._waiting_queues(Place.LENT)[:1]:
                            broker.wake(passed_over)
                outcome = self._execute(turn, work) if isinstance(work, Job) else work
                return self._record(attempt, outcome, place, share)
        finally:
            del self.running[attempt.pk]

    def _execute(self, turn: Turn, job: Job) -> Outcome:
        if self._interrupting:
            turn.stop.set()
        write_log = partial(self._log, turn.claim.attempt)
        outcome = execute(job, write_log, turn.stop, self.connections.borrowed)
        if outcome.state == "stopped" and self._interrupting:
            outcome.state, outcome.error = "failed", INTERRUPTED
        return outcome

    def _log(self, attempt: Attempt, text: str) -> None:
        with self.connections.borrowed():
            append_log(attempt.pk, text)

    def _record(
        self, attempt: Attempt, outcome: Outcome, place: Place, share: ExitStack
    ) -> Turn | None:
        """The work is done, so its result is worth waiting for the database."""
        claims_too = not _locks_what_others_claim(attempt)
        while True:
            try:
                with self.connections.borrowed():
                    return self._finish(attempt, outcome, place, claims_too, share)
            except (OperationalError, InterfaceError) as error:
                logger.warning("Attempt %s is not recorded yet: %s", attempt.pk, error)
                if self._closed.wait(1):
                    return None
            except Exception:
                # The fault may be the next claim's, which must not cost this result.
                if not claims_too:
                    raise
            claims_too = False

    @writes
    def _finish(
        self, attempt: Attempt, outcome: Outcome, place: Place, claims_too: bool, share: ExitStack
    ) -> Turn | None:
        broker.will_claim(self.queues if place is Place.ORDINARY else ())
        hooks = len(connection.run_on_commit)
        run = record_outcome(attempt, outcome)
        # Work that follows the commit can take long, and a claimed instance must not wait for it.
        is_all_done = len(connection.run_on_commit) == hooks
        if not (run and claims_too and is_all_done):
            return None
        # So that the next claim sees the backfills' place as free.
        share.close()
        return self._claim(place, run)
