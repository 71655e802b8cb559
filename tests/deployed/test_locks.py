"""Row locks that only PostgreSQL has, held by a second connection."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

import psycopg
import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from apps.runs import leases
from apps.runs.models import Process
from tests.engine import flow, shell, state
from tests.server import eventually


@pytest.fixture
def other(engine):
    url = urlsplit(os.environ["TEST_DATABASE_URL"])._replace(path=connection.settings_dict["NAME"])
    name = f"{leases.CONNECTION_NAME}{engine.worker.pk}"
    with psycopg.connect(url.geturl(), application_name=name) as other:
        yield other


def test_the_scheduler_gives_way_to_a_worker_that_holds_a_slot(engine, other):
    chained = shell("a", after=[{"task": "a", "period": "previous"}])
    engine.apply(
        *(flow(n, t, schedule="0 * * * *") for n, t in (("w", chained), ("x", shell("b"))))
    )
    with time_machine.travel(timezone.now() + timedelta(hours=1), tick=False) as clock:
        engine.schedule()
        other.execute("select from runs_slot where task_id = %s for update", [engine.task("a").pk])
        clock.shift(3600)

        engine.schedule()

        assert [len(engine.scheduled(name)) for name in "wx"] == [1, 2]
        assert engine.workflow("w").fault == ""
        other.commit()
        engine.schedule()
        assert len(engine.scheduled("w")) == 2


def test_a_frozen_workers_transaction_is_ended_with_its_lease(engine, other, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0)
    engine.apply(flow("w", shell("a")))
    run = engine.trigger("w")
    engine.claim()
    Process.objects.update(lease_until=timezone.now() + timedelta(hours=1))
    other.execute("select from runs_run for update")
    leases.free_locks()
    other.execute("select 1")

    Process.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    engine.worker = leases.register(leases.WORKER)

    def is_ended():
        leases.free_locks()
        with connection.cursor() as cursor:
            cursor.execute("select from pg_stat_activity where pid = %s", [other.info.backend_pid])
            return not cursor.rowcount

    eventually(is_ended)
    other.close()
    engine.sweep()
    assert state(run) == "failed"
