"""A worker: Celery wakes it, and it claims and executes instances until none is left."""

import logging
import threading
import time
from contextlib import nullcontext, suppress
from functools import partial

from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController
from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection

from apps import statements
from apps.executors import environments, lifecycle
from apps.executors.execute import execute
from apps.executors.job import Job, Outcome, StopSignal
from apps.runs import broker, leases
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.claiming import Claim, claim_next, claimable
from apps.runs.creation import BACKFILL_RANKS
from apps.runs.models import Attempt, Instance
from apps.runs.places import Place, Places
from apps.runs.scheduler import Repeater
from apps.runs.sweeps import fail_as_lost
from apps.studio.specs import DEFAULT_QUEUE

logger = logging.getLogger(__name__)

# Its tasks are ended this long after the last renewal: well before the lease runs out.
TRUSTED_SECONDS = leases.LEASE.total_seconds() * 0.75
STOP_CHECK_SECONDS = 0.2
CLOSING_SECONDS = 15
ORPHAN_SECONDS = 4
INTERRUPTED = "The worker was shut down while this attempt was running."


class Worker:
    def __init__(self, capacity: int, queues: list[str]) -> None:
        self.capacity, self.queues = capacity, queues
        self.places = Places(capacity)
        self._running: dict[int, StopSignal] = {}
        self._orphans: dict[int, float] = {}
        self._trusted_until = 0.0
        self._draining = self._interrupting = False
        self._closed = threading.Event()

    def start(self) -> None:
        self.process = leases.register(leases.WORKER, queues=self.queues, capacity=self.capacity)
        leases.name_connections(self.process)
        self.renew()
        Repeater(self.renew, leases.RENEW_SECONDS, self._closed).start()
        if leases.is_only_process():
            leases.vouched_for.add(self.process.pk)
            Repeater(self.trust_from_now, leases.RENEW_SECONDS, self._closed).start()
        Repeater(self.fail_orphans, ORPHAN_SECONDS / 2, self._closed).start()
        Repeater(self.pass_on_stops, STOP_CHECK_SECONDS, self._closed).start()
        Repeater(environments.build_ahead, environments.LOOK_SECONDS, self._closed).start()

        if settings.RELAY_ERRANDS and DEFAULT_QUEUE in self.queues:
            from apps.executors.relay import host

            host.start(self._closed)

        @broker.app.task(name=broker.WAKE, shared=False)
        def wake(queue: str, hops: int) -> None:
            self.wake(queue, hops)

        # Without this, the pool's threads look for the task in Celery's default app.
        setup_worker_optimizations(broker.app)
        self._celery = WorkController(
            app=broker.app,
            pool_cls="threads",
            # Threads beyond the places answer wakes while every place is busy.
            concurrency=self.places.most + 2,
            queues=[broker.celery_queue(queue) for queue in self.queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        threading.Thread(target=self._celery.start, name="celery", daemon=True).start()

    def wake(self, queue: str, hops: int) -> None:
        if self._work(Place.ORDINARY) or self._is_all_taken():
            return
        if hops:
            broker.wake(queue, hops - 1)
        self._work(Place.SPARE)
        self._work(Place.LENT)

    def _is_all_taken(self) -> bool:
        """A wake often finds that the thread that sent it has claimed the work meanwhile."""
        try:
            return not self._waiting_queues(Place.ORDINARY)
        except (DatabaseError, InterfaceError):
            connection.close()
            return False

    def _work(self, place: Place) -> bool:
        """Returns whether there was such a place to work in."""
        if self._draining or not self.places.take(place):
            return False
        try:
            connection.close_if_unusable_or_obsolete()
            self._drain(place)
            while not self.places.leave(place, unless_needed=True):
                self._drain(place)
        except Exception:
            logger.exception("A claim failed; the sweep wakes this worker again")
            self.places.leave(place, unless_needed=False)
            connection.close()
        return True

    def _waiting_queues(self, place: Place) -> list[str]:
        wanted = claimable(self.queues, place.ranks)
        best = statements.values(Instance, ("queue",), wanted, order=("rank", "id"), limit=2)
        return [queue for [queue] in best]

    def _drain(self, place: Place) -> None:
        # Looking first spares the database a write lock for every wake that finds nothing.
        queues = self._waiting_queues(place)
        if len(queues) > 1 and place is not Place.SPARE:
            broker.wake(queues[1])
        ordinary = place is Place.ORDINARY
        while queues and self._may_claim(place):
            # Before the claim, so that a lease that lapses after it keeps the job from starting.
            stop = StopSignal()
            with self.places.share(place) as is_owed:
                claim = claim_next(self.process, place.ranks, backfill_first=is_owed)
            if claim is None:
                return
            if claim.work is None:
                continue
            is_backfill = claim.attempt.instance.rank in BACKFILL_RANKS
            with self.places.backfilling() if is_backfill else nullcontext():
                if is_backfill and (passed_over := self._waiting_queues(Place.LENT)):
                    broker.wake(passed_over[0])
                self._see_through(claim, stop, tuple(self.queues) if ordinary else ())

    def _may_claim(self, place: Place) -> bool:
        trusted = time.monotonic() < self._trusted_until
        return trusted and not self._draining and self.places.may_keep(place)

    def _see_through(self, claim: Claim, stop: StopSignal, continuing: tuple[str, ...]) -> None:
        attempt, work = claim.attempt, claim.work
        self._running[attempt.pk] = stop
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
        leases.keep(self.process)
        self._trust(began)

    def fail_orphans(self) -> None:
        """Apart from `renew`, because this can wait long for a run's lock."""
        # An attempt that the database gives us and no thread has: its claim or its record failed.
        ours = Attempt.objects.filter(worker=self.process)
        orphans = set(ours.values_list("pk", flat=True)) - set(self._running)
        now = time.monotonic()
        self._orphans = {pk: self._orphans.get(pk, now) for pk in orphans}
        if lost := [pk for pk, since in self._orphans.items() if now - since >= ORPHAN_SECONDS]:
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
        self.places.wait_until_empty(CLOSING_SECONDS)
        self._closed.set()
        lifecycle.shutdown()
        with suppress(DatabaseError):
            leases.retire(self.process)
