import os
import socket
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.utils import timezone

from apps import prepared, statements
from apps.runs.models import Process, Run, Snapshot
from tests.engine import flow, shell

pytestmark = pytest.mark.django_db


def stored(*capacities):
    now = timezone.now()
    rows = [
        Process(
            role="worker",
            name=f"it's 100%s {number}",
            queues=[number],
            capacity=capacity,
            lease_until=now + timedelta(seconds=number),
        )
        for number, capacity in enumerate(capacities)
    ]
    statements.insert(*rows)
    return rows


@pytest.mark.parametrize("count", [0, 2, 2 * statements.ROWS_AN_INSERT + 1])
def test_each_inserted_row_gets_its_own_id(count):
    rows = stored(*range(count))
    assert dict(Process.objects.values_list("pk", "name")) == {row.pk: row.name for row in rows}


@pytest.mark.django_db(transaction=True)
def test_a_conflict_is_djangos_error_unless_ignored():
    statements.insert(Snapshot("a", [1]))
    statements.insert(Snapshot("a", [2]), ignore_conflicts=True)
    with pytest.raises(IntegrityError):
        statements.insert(Snapshot("a", [3]))
    assert statements.values(Snapshot, ("content",), {"digest": "a"}) == [[[1]]]


def test_counting_down_returns_whole_rows_that_reach_zero():
    last, more, other = stored(1, 2, 1)
    [ready] = statements.count_down(Process, {"id": [last.pk, more.pk]}, "capacity")
    assert (ready.pk, ready.queues, ready.lease_until) == (last.pk, [0], last.lease_until)
    left = dict(Process.objects.values_list("pk", "capacity"))
    assert left == {last.pk: 0, more.pk: 1, other.pk: 1}


def test_a_query_built_once_takes_new_arguments_each_time():
    @statements.built_once
    def lease_of(name, capacity):
        found = Process.objects.filter(capacity=capacity, role="worker", name=name)
        return found.values_list("lease_until", "queues")

    for row in stored(5, 6):
        assert lease_of(row.name, row.capacity) == [[row.lease_until, row.queues]]
        assert lease_of(row.name, 7) == []


@pytest.mark.parametrize("build", [statements.built_once, statements.planned_each_time])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai", "America/Chicago"])
def test_a_moment_is_compared_exactly_in_any_zone(build, zone):
    @build
    def leased_until(moment):
        return Process.objects.filter(lease_until__gte=moment).order_by("pk").values_list("pk")

    _earlier, exact, later = stored(1, 1, 1)
    assert leased_until(exact.lease_until.astimezone(ZoneInfo(zone))) == [[exact.pk], [later.pk]]


def test_planning_again_leaves_the_transaction_alone(monkeypatch):
    [row] = stored(1)
    monkeypatch.setattr(prepared, "PLAN_SECONDS", -1)
    for _ in range(2):
        assert statements.values(Process, ("capacity",), {"id": row.pk}) == [[1]]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT statement FROM pg_prepared_statements")
            assert any('"capacity" FROM "runs_process"' in sql for [sql] in cursor.fetchall())


def test_statements_past_the_most_that_are_kept_still_run(monkeypatch):
    rows = stored(1, 2, 3)
    monkeypatch.setattr(prepared, "MOST_STATEMENTS", 1)
    for count in (1, 2, 3, 1, 2):
        ids = [row.pk for row in rows[:count]]
        assert sorted(statements.update(Process, {"id": ids}, capacity=count)) == ids


@pytest.mark.django_db(transaction=True)
def test_a_statement_that_opens_a_transaction_is_rolled_back_with_it():
    with pytest.raises(KeyError), transaction.atomic():
        stored(1)
        raise KeyError
    assert not Process.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_lost_connection_is_an_error_worth_retrying():
    stored(1)
    if connection.vendor == "postgresql":
        with socket.socket(fileno=os.dup(connection.connection.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)
        with pytest.raises(OperationalError):
            stored(2)
    connection.close()
    assert statements.values(Process, ("capacity",), {"role": "worker"}) == [[1]]


def test_a_selected_row_is_as_the_orm_reads_it(engine):
    engine.apply(flow("w", shell("a")))
    engine.trigger("w")
    [read], stored_run = statements.select(Run, {"state": "running"}), Run.objects.get()
    assert vars(read) | {"_state": None} == vars(stored_run) | {"_state": None}
