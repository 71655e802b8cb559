"""A worker: Celery wakes it, and it claims and executes instances until none is left."""

import logging
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController
from django.db import DatabaseError, InterfaceError, OperationalError, connection

from apps import statements
from apps.executors import lifecycle
from apps.executors.execute import execute
from apps.executors.job import Job, Outcome, StopSignal
from apps.runs import broker, leases
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.claiming import Claim, claim_next, claimable
from apps.runs.models import Attempt, Instance
from apps.runs.scheduler import Repeater
from apps.runs.sweeps import fail_as_lost

logger = logging.getLogger(__name__)

# Its tasks are ended this long after the last renewal: well before the lease runs out.
TRUSTED_SECONDS = leases.LEASE.total_seconds() - 5
STOP_CHECK_SECONDS = 0.2
ORPHAN_SIGHTINGS = 3
INTERRUPTED = "The worker was shut down while this attempt was running."


class Places:
    """How many instances run at once. One place more is kept for what must start promptly."""

    def __init__(self, capacity: int) -> None:
        self._changed = threading.Condition()
        self._size = {False: capacity, True: 1}
        self._taken = {False: 0, True: 0}
        self._look_again = {False: False, True: False}

    def take(self, prompt_only: bool) -> bool:
        with self._changed:
            if self._taken[prompt_only] == self._size[prompt_only]:
                # A holder that has just found nothing must not leave without seeing this work.
                self._look_again[prompt_only] = True
                return False
            self._taken[prompt_only] += 1
            return True

    def leave(self, prompt_only: bool, *, unless_needed: bool) -> bool:
        with self._changed:
            if unless_needed and self._look_again[prompt_only]:
                self._look_again[prompt_only] = False
                return False
            self._taken[prompt_only] -= 1
            self._changed.notify_all()
            return True

    def wait_until_empty(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not any(self._taken.values()), seconds)


class Worker:
    def __init__(self, capacity: int, queues: list[str]) -> None:
        self.capacity, self.queues = capacity, queues
        self.places = Places(capacity)
        self._running: dict[int, StopSignal] = {}
        self._orphans: Counter[int] = Counter()
        self._trusted_until = 0.0
        self._draining = self._interrupting = False
        self._closed = threading.Event()

    def start(self) -> None:
        self.process = leases.register(leases.WORKER, queues=self.queues, capacity=self.capacity)
        self.renew()
        Repeater(self.renew, leases.RENEW_SECONDS, self._closed).start()
        if leases.is_only_process():
            leases.vouched_for.add(self.process.pk)
            Repeater(self.trust_from_now, leases.RENEW_SECONDS, self._closed).start()
        Repeater(self.pass_on_stops, STOP_CHECK_SECONDS, self._closed).start()

        @broker.app.task(name=broker.WAKE, shared=False)
        def wake(queue: str, hops: int) -> None:
            self.wake(queue, hops)

        # Without this, the pool's threads look for the task in Celery's default app.
        setup_worker_optimizations(broker.app)
        self._celery = WorkController(
            app=broker.app,
            pool_cls="threads",
            # Threads beyond the places answer wakes while every place is busy.
            concurrency=self.capacity + 3,
            queues=[broker.celery_queue(queue) for queue in self.queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        threading.Thread(target=self._celery.start, name="celery", daemon=True).start()

    def wake(self, queue: str, hops: int) -> None:
        if not self._draining and self.places.take(prompt_only=False):
            self._work(prompt_only=False)
            return
        if hops:
            broker.wake(queue, hops - 1)
        if not self._draining and self.places.take(prompt_only=True):
            self._work(prompt_only=True)

    def _work(self, *, prompt_only: bool) -> None:
        try:
            connection.close_if_unusable_or_obsolete()
            while True:
                self._drain(prompt_only)
                if self.places.leave(prompt_only, unless_needed=True):
                    return
        except Exception:
            logger.exception("A claim failed; the sweep wakes this worker again")
            self.places.leave(prompt_only, unless_needed=False)
            connection.close()

    def _drain(self, prompt_only: bool) -> None:
        # Looking first spares the database a write lock for every wake that finds nothing.
        wanted = claimable(self.queues, prompt_only=prompt_only)
        queues = [queue for [queue] in statements.values(Instance, ("queue",), wanted, limit=2)]
        if len(queues) > 1 and not prompt_only:
            broker.wake(queues[1])
        while queues and not self._draining and time.monotonic() < self._trusted_until:
            claim = claim_next(self.process, prompt_only=prompt_only)
            if claim is None:
                return
            if claim.work is not None:
                self._see_through(claim, () if prompt_only else tuple(self.queues))

    def _see_through(self, claim: Claim, continuing: tuple[str, ...]) -> None:
        attempt, work = claim.attempt, claim.work
        stop = self._running[attempt.pk] = StopSignal()
        try:
            if self._interrupting:
                stop.set()
            outcome = (
                execute(work, partial(self._log, attempt), stop) if isinstance(work, Job) else work
            )
            assert outcome is not None
            if outcome.state == "stopped" and self._interrupting:
                outcome.state, outcome.error = "failed", INTERRUPTED
            self._record(attempt, outcome, continuing)
        finally:
            del self._running[attempt.pk]

    def _log(self, attempt: Attempt, text: str) -> None:
        try:
            append_log(attempt.pk, text)
        except (DatabaseError, InterfaceError):
            # The executor offers the text again.
            connection.close()
            raise

    def _record(self, attempt: Attempt, outcome: Outcome, continuing: tuple[str, ...]) -> None:
        """The work is done, so its result is worth waiting for the database."""
        while True:
            try:
                finish_attempt(attempt, outcome, continuing=continuing)
                return
            except (OperationalError, InterfaceError) as error:
                logger.warning("Attempt %s is not recorded yet: %s", attempt.pk, error)
                connection.close()
                if self._closed.wait(1):
                    return

    def trust_from_now(self) -> None:
        self._trust(time.monotonic())

    def _trust(self, since: float) -> None:
        self._trusted_until = max(self._trusted_until, since + TRUSTED_SECONDS)
        lifecycle.renew(self._trusted_until - time.monotonic())

    def renew(self) -> None:
        began = time.monotonic()
        leases.renew(self.process)
        self._trust(began)
        # An attempt that the database gives us and no thread has: its claim or its record failed.
        ours = Attempt.objects.filter(worker=self.process)
        orphans = set(ours.values_list("pk", flat=True)) - set(self._running)
        self._orphans = Counter({pk: self._orphans[pk] + 1 for pk in orphans})
        if lost := [pk for pk, seen in self._orphans.items() if seen >= ORPHAN_SIGHTINGS]:
            fail_as_lost(ours.filter(pk__in=lost))

    def pass_on_stops(self) -> None:
        if running := dict(self._running):
            wanted = Attempt.objects.filter(worker=self.process, stop_requested=False)
            for attempt_id in running.keys() - set(wanted.values_list("pk", flat=True)):
                running[attempt_id].set()

    def drain(self, seconds: float) -> bool:
        """Take no more work. Returns whether all that was running has ended."""
        self._draining = True
        return self.places.wait_until_empty(seconds)

    def close(self) -> None:
        """End whatever still runs; it fails, and is retried if it has retries left."""
        self._draining = self._interrupting = True
        for stop in list(self._running.values()):
            stop.set()
        self.places.wait_until_empty(TRUSTED_SECONDS)
        self._closed.set()
        lifecycle.shutdown()
        with suppress(DatabaseError):
            leases.retire(self.process)
