"""On a MySQL server with or without time zone tables."""

from datetime import date, datetime

import pytest

from apps.tables.clock import Clock
from tests.databases import SERVERS, scratch_source
from tests.engine import flow, instance, sql
from tests.flows.building import dataflow, read, step
from tests.tables.warehouse import Warehouse, fact, fields

ZONE = "America/New_York"
# In New York, half an hour either side of the midnights round 3 November, which has 25 hours.
EVENTS = ["11-03 03:30", "11-03 04:30", "11-04 04:30", "11-04 05:30"]


@pytest.mark.parametrize(
    ("zone", "day", "lags"),
    [
        (ZONE, "2024-03-10", (0, -3600)),
        (ZONE, "2024-03-11", (0, 0)),
        ("America/Santiago", "2024-09-08", (0, -3600)),
        ("America/Santiago", "2024-04-06", (0, 3600)),
    ],
)
def test_a_date_ends_at_its_own_midnight(zone, day, lags):
    clock = Clock(zone, date.fromisoformat(day), date.fromisoformat(day))
    assert (clock.lags, len(clock.changes)) == (lags, any(lags))


@pytest.mark.skipif("mysql" not in SERVERS, reason="Needs TEST_MYSQL_URL.")
def test_timestamps_are_cut_into_the_dates_of_the_workflows_zone(engine):
    with scratch_source(engine.project, "mysql") as source:
        warehouse = Warehouse(engine, source)
        rows = ", ".join(f"({number}, '2024-{at}')" for number, at in enumerate(EVENTS))
        warehouse.sql(
            f"create table orders (id int, at timestamp); insert into orders values {rows}", "UTC"
        )
        tables = (
            fact(fields=fields("id")),
            fact("computed", fields=fields("id"), event_time="date(at)"),
        )
        steps = (
            read("orders", "id", "at", date_column="at"),
            step("out", "output", "orders", mode="date", table="mixed"),
        )
        engine.apply(
            flow("dw", *map(warehouse.task, tables), timezone=ZONE),
            flow("w", dataflow(source.name, *steps), timezone=ZONE),
        )
        ids = "select id, day(ds) from {} order by id"
        warehouse.write("facts", "2024-11-02", "2024-11-03", "2024-11-04")
        warehouse.write("facts", "2024-11-03")
        assert warehouse.sql(ids.format("facts")) == [(0, 2), (1, 3), (2, 3), (3, 4)]

        for day in 5, 4:
            run = engine.run("w", datetime.fromisoformat(f"2024-11-0{day}T12:00Z"))
            assert instance(run, "mix").attempt.error == ""
        assert warehouse.sql(ids.format("mixed")) == [(1, 3), (2, 3), (3, 4)]

        lacks_zone = warehouse.sql("select @@time_zone", ZONE) != [(ZONE,)]
        error = warehouse.attempt("computed", "2024-11-03", "2024-11-04").error
        assert "mysql_tzinfo_to_sql" in error if lacks_zone else not error

        script = "select id, hour(at) from orders where at between '2024-11-04' and '2024-11-05'"
        engine.apply(flow("hand", sql("late", script) | {"source": source.name}, timezone=ZONE))
        run = engine.run("hand", datetime.fromisoformat("2024-07-01T12:00Z"))
        assert instance(run, "late").attempt.results.get().data["rows"] == [[3, 0]]
