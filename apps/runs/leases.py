"""Who is alive. Leases follow the database's clock, so hosts need not agree on the time."""

import os
import socket
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from apps.runs.models import Process
from apps.transactions import writes

LEASE = timedelta(seconds=settings.DATELOOM_LEASE_SECONDS)
RENEW_SECONDS = min(2, LEASE.total_seconds() / 10)
WORKER, SCHEDULER = "worker", "scheduler"
CONNECTION_NAME = "dateloom process "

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


def keep(process: Process) -> None:
    """Renew, and leave a sign of it that a health check can read without starting Python."""
    renew(process)
    if settings.REDIS_URL:
        with suppress(OSError):
            (settings.DATELOOM_HOME / f"{process.role}.renewed").touch()


def name_connections(process: Process) -> None:
    """Have the connections that open from now on say whose they are, for `free_locks`."""
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"]["application_name"] = f"{CONNECTION_NAME}{process.pk}"


def free_locks() -> None:
    """End the transactions of processes that froze or were cut off, which others wait behind."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user
              AND starts_with(application_name, %(name)s)
              AND wait_event_type = 'Client' AND xact_start IS NOT NULL
              AND state_change < now() - %(silence)s::interval
              AND application_name NOT IN (
                SELECT %(name)s || id FROM {Process._meta.db_table} WHERE lease_until > now()
              )
            """,
            {"name": CONNECTION_NAME, "silence": f"{RENEW_SECONDS} seconds"},
        )


def alive(role: str) -> QuerySet[Process]:
    return Process.objects.filter(Q(lease_until__gt=Now()) | Q(pk__in=list(vouched_for)), role=role)
