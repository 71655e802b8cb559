"""A worker's life: its lease, the messages that wake its crew, stops, and shutting down."""

import threading
import time
from contextlib import suppress

from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController
from django.conf import settings
from django.db import DatabaseError

from apps.executors import environments, lifecycle
from apps.runs import broker, leases
from apps.runs.crew import Crew
from apps.runs.models import Attempt
from apps.runs.scheduler import Repeater
from apps.runs.sweeps import fail_as_lost
from apps.studio.specs import DEFAULT_QUEUE

# Its tasks are ended this long after the last renewal: well before the lease runs out.
TRUSTED_SECONDS = leases.LEASE.total_seconds() * 0.75
STOP_CHECK_SECONDS = 0.2
CLOSING_SECONDS = 15
ORPHAN_SECONDS = 4


class Worker:
    def __init__(self, capacity: int, queues: list[str]) -> None:
        self.capacity, self.queues = capacity, queues
        self._orphans: dict[int, float] = {}
        self._closed = threading.Event()

    def start(self) -> None:
        self.process = leases.register(leases.WORKER, queues=self.queues, capacity=self.capacity)
        self._crew = Crew(self.process, self._closed)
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
            self._crew.wake(queue, hops)

        # Without this, the pool's threads look for the task in Celery's default app.
        setup_worker_optimizations(broker.app)
        self._celery = WorkController(
            app=broker.app,
            pool_cls="threads",
            # Threads beyond the places answer wakes while every place is busy.
            concurrency=self._crew.places.most + 2,
            queues=[broker.celery_queue(queue) for queue in self.queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        threading.Thread(target=self._celery.start, name="celery", daemon=True).start()

    def trust_from_now(self) -> None:
        self._trust(time.monotonic())

    def _trust(self, since: float) -> None:
        self._crew.trusted_until = max(self._crew.trusted_until, since + TRUSTED_SECONDS)
        lifecycle.renew(self._crew.trusted_until - time.monotonic())

    def renew(self) -> None:
        began = time.monotonic()
        leases.keep(self.process)
        self._trust(began)

    def fail_orphans(self) -> None:
        """Apart from `renew`, because this can wait long for a run's lock."""
        # An attempt that the database gives us and no thread has: its claim or its record failed.
        ours = Attempt.objects.filter(worker=self.process)
        orphans = set(ours.values_list("pk", flat=True)) - set(self._crew.running)
        now = time.monotonic()
        self._orphans = {pk: self._orphans.get(pk, now) for pk in orphans}
        if lost := [pk for pk, since in self._orphans.items() if now - since >= ORPHAN_SECONDS]:
            fail_as_lost(ours.filter(pk__in=lost))

    def pass_on_stops(self) -> None:
        if running := dict(self._crew.running):
            wanted = Attempt.objects.filter(worker=self.process, stop_requested=False)
            for attempt_id in running.keys() - set(wanted.values_list("pk", flat=True)):
                running[attempt_id].set()

    def drain(self, seconds: float) -> bool:
        """Take no more work. Returns whether all that was running has ended."""
        self._crew.draining = True
        return self._crew.places.wait_until_empty(seconds)

    def close(self) -> None:
        """End whatever still runs; it fails, and is retried if it has retries left."""
        self._crew.interrupt()
        self._crew.places.wait_until_empty(CLOSING_SECONDS)
        self._closed.set()
        lifecycle.shutdown()
        self._crew.connections.close()
        with suppress(DatabaseError):
            leases.retire(self.process)
