"""Who is alive, and which queues have work that nobody takes."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count

from apps.runs import leases
from apps.runs.models import Attempt, Process, State
from apps.runs.views.operations import production


@dataclass(frozen=True)
class Queue:
    name: str
    workers: int
    capacity: int
    busy: int
    queued: int = 0


class Health:
    @cached_property
    def schedulers(self) -> int:
        return leases.alive(leases.SCHEDULER).count()

    @cached_property
    def workers(self) -> list[Process]:
        return list(leases.alive(leases.WORKER))

    @cached_property
    def _busy(self) -> Counter[int]:
        return Counter(
            Attempt.objects.filter(worker__isnull=False).values_list("worker", flat=True)
        )

    def queue(self, name: str, queued: int = 0) -> Queue:
        serving = [worker for worker in self.workers if name in worker.queues]
        capacity = sum(worker.capacity for worker in serving)
        busy = sum(self._busy[worker.pk] for worker in serving)
        return Queue(name, len(serving), capacity, min(busy, capacity), queued)

    def queues(self, project_id: int) -> list[Queue]:
        """Every queue that has a worker, or production work of this project."""
        waiting = production.instances().filter(state=State.QUEUED, project=project_id)
        queued = dict(waiting.values_list("queue").annotate(Count("pk")))
        names = {name for worker in self.workers for name in worker.queues} | set(queued)
        return [self.queue(name, queued.get(name, 0)) for name in sorted(names)]
