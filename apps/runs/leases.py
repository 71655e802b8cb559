"""Who is alive. Leases follow the database's clock, so hosts need not agree on the time."""

import os
import socket
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from apps.runs.models import Process
from apps.transactions import writes

LEASE = timedelta(seconds=20)
RENEW_SECONDS = 2
WORKER, SCHEDULER = "worker", "scheduler"

# Workers of this process that need no lease to be known alive: see `is_only_process`.
vouched_for: set[int] = set()


def is_only_process() -> bool:
    """On SQLite one long write, such as a large apply, holds up every renewal.

    There no other process can sweep, so a late renewal need not end any task.
    """
    return connection.vendor == "sqlite" and not settings.REDIS_URL


@writes
def register(role: str, *, queues: list[str] | None = None, capacity: int = 0) -> Process:
    name = f"{socket.gethostname()}:{os.getpid()}"
    return Process.objects.create(
        role=role, name=name, queues=queues or [], capacity=capacity, lease_until=Now() + LEASE
    )


@writes
def renew(process: Process) -> None:
    # A save, because the sweep removes the row of a process that was frozen for long.
    process.lease_until = Now() + LEASE
    process.save()


@writes
def retire(process: Process) -> None:
    vouched_for.discard(process.pk)
    Process.objects.filter(pk=process.pk).delete()


def alive(role: str) -> QuerySet[Process]:
    return Process.objects.filter(Q(lease_until__gt=Now()) | Q(pk__in=list(vouched_for)), role=role)
