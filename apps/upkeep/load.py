"""The whole site's workers and queues. Every query reads only what is live, by an index."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count, Min, Q
from django.db.models.functions import Now
from django.utils import timezone

from apps.runs import leases
from apps.runs.models import Attempt, Instance, Process, State
from apps.studio.models import Workflow
from apps.studio.specs import DEFAULT_QUEUE


@dataclass
class Queue:
    name: str
    workers: int = 0
    capacity: int = 0
    running: int = 0
    # Ready for any worker, and held back by a slot, an exclusive task or a source's cap.
    ready: int = 0
    held: int = 0
    longest_wait: timedelta = timedelta(0)


@dataclass(frozen=True)
class Member:
    process: Process
    alive: bool
    running: int


class Load:
    def __init__(self) -> None:
        self.now: datetime = timezone.now()

    @cached_property
    def members(self) -> list[Member]:
        """Workers and schedulers, with those that went silent in the last day."""
        held = Attempt.objects.filter(worker__isnull=False)
        running = dict(held.values_list("worker").annotate(Count("pk")))
        alive = {*leases.alive(leases.WORKER), *leases.alive(leases.SCHEDULER)}
        recent = Process.objects.filter(lease_until__gt=Now() - timedelta(days=1))
        members = [Member(one, one in alive, running.get(one.pk, 0)) for one in recent]
        return sorted(members, key=lambda member: (not member.alive, member.process.name))

    def living(self, role: str) -> list[Process]:
        return [each.process for each in self.members if each.alive and each.process.role == role]

    @property
    def workers(self) -> list[Process]:
        return self.living(leases.WORKER)

    @property
    def schedulers(self) -> list[Process]:
        return self.living(leases.SCHEDULER)

    @cached_property
    def queues(self) -> list[Queue]:
        found = {DEFAULT_QUEUE: Queue(DEFAULT_QUEUE)}

        def named(name: str) -> Queue:
            return found.setdefault(name, Queue(name))

        for member in self.members:
            for queue in map(named, member.process.queues):
                queue.workers += member.alive
                queue.capacity += member.alive * member.process.capacity
        ready = Q(state=State.QUEUED, held_by="")
        live = Instance.objects.filter(state__in=(State.QUEUED, State.RUNNING))
        for row in live.values("queue").annotate(
            ready=Count("pk", filter=ready),
            queued=Count("pk", filter=Q(state=State.QUEUED)),
            running=Count("pk", filter=Q(state=State.RUNNING)),
            oldest=Min("queued_at", filter=ready),
        ):
            queue = named(row["queue"])
            queue.ready, queue.running = row["ready"], row["running"]
            queue.held = row["queued"] - row["ready"]
            queue.longest_wait = self._since(row["oldest"])
        return [found[name] for name in sorted(found)]

    @cached_property
    def scheduler_lag(self) -> timedelta:
        """How long the oldest due slot has waited for its run."""
        due = Workflow.objects.filter(next_due__lte=self.now, fault="").order_by("next_due")
        return self._since(due.values_list("next_due", flat=True).first())

    @cached_property
    def set_aside(self) -> int:
        return Workflow.objects.filter(next_due__lte=self.now).exclude(fault="").count()

    def _since(self, moment: datetime | None) -> timedelta:
        return max(self.now - (moment or self.now), timedelta(0))
