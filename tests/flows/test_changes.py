"""A table that a dataflow made, when the dataflow's columns change."""

import pytest

from tests.flows.building import formulas, read, step
from tests.flows.running import attempt, submit

ZONED = "timestamp with time zone"


@pytest.mark.parametrize(
    ("dialect", "old", "new", "expected"),
    [
        ("duckdb", "BOOLEAN", "INTEGER", None),
        ("duckdb", "STRUCT(a INTEGER)", "STRUCT(a INTEGER, b INTEGER)", None),
        ("duckdb", "INTEGER[]", "DECIMAL(2,1)[]", "DECIMAL(11,1)[]"),
        ("duckdb", "BIGINT[]", "INTEGER[]", "BIGINT[]"),
        ("duckdb", "TIMESTAMP_S", "TIMESTAMP", "TIMESTAMP"),
        ("duckdb", "TIME", "TIMESTAMP", None),
        ("duckdb", '"NULL"', "VARCHAR", "VARCHAR"),
        ("duckdb", "BOOLEAN", '"NULL"', "BOOLEAN"),
        ("duckdb", "VARCHAR", "UUID", "VARCHAR"),
        ("postgres", "date", ZONED, ZONED),
        ("postgres", ZONED, "date", ZONED),
        ("postgres", "timestamp without time zone", ZONED, "timestamp without time zone"),
        ("postgres", "timestamp(0) with time zone", "timestamp without time zone", None),
        ("postgres", "time without time zone", "interval", None),
        ("postgres", "jsonb", "json", "jsonb"),
        ("mysql", "time", "time(3)", "time(3)"),
        ("mysql", "time", "datetime", None),
        ("mysql", "varbinary(9)", "varbinary(3)", "varbinary(9)"),
    ],
)
def test_a_column_never_keeps_a_type_that_would_cut_new_values(dialect, old, new, expected):
    from apps.tables.flows.widening import type_for

    assert type_for(old, new, dialect) == expected


def test_a_column_widens_from_null_and_gets_no_twin_in_another_case(anywhere):
    anywhere.sql("create table one (id int); insert into one values (1)")

    def write(note, date_column):
        submit(
            anywhere,
            read("one", "id"),
            step("noted", "derive", "one", columns=formulas(note=note)),
            step("out", "output", "noted", mode="date", table="days", date_column=date_column),
        )
        return attempt(anywhere).error

    assert not write("null", "ds")
    assert not write("'late'", "ds")
    error = write("'late'", "DS")
    assert "DS is spelled ds" in error if anywhere.source.kind == "postgresql" else not error
    assert anywhere.sql("select * from days") == [(1, "late", "2024-03-01")]
