import pytest

from apps.errors import Refused
from apps.executors import asking
from apps.sources.models import DataSource
from tests.executors.jobs import ENDLESS_QUERY, PROJECT, rows, succeed

WAREHOUSE = DataSource(name="warehouse", project_id=PROJECT)


def ask(sql, **options):
    return asking.query(WAREHOUSE, sql, development=False, **options)


def test_a_query_is_answered_in_its_zone_and_capped():
    result = ask(
        "select i, current_setting('TimeZone') from range(9) t(i)",
        timezone="Asia/Tokyo",
        max_rows=2,
    )
    assert (result.rows, result.truncated) == ([[0, "Asia/Tokyo"], [1, "Asia/Tokyo"]], True)


@pytest.mark.parametrize(
    ("sql", "options", "cause"),
    [
        ("create table never (i int)", {}, "does more than read"),
        ("select 1; select 2", {}, "exactly one SQL statement"),
        ("select nothing", {}, "nothing"),
        ("analyze create table never as select 1", {"explain": True}, "can be explained"),
        (ENDLESS_QUERY, {"timeout": 0.1}, "warehouse did not finish within 0.1 s"),
    ],
)
def test_a_query_is_refused_with_the_cause(sql, options, cause):
    with pytest.raises(Refused, match=cause):
        ask(sql, **options)


def test_the_catalog_a_plan_and_the_version():
    succeed("sql", "create or replace table listed as select 1 as n")
    [table] = [t for t in asking.catalog(WAREHOUSE, development=False) if t.name == "listed"]
    assert [(column.name, column.type) for column in table.columns] == [("n", "INTEGER")]
    assert "DELETE" in str(ask("delete from listed", explain=True).rows).upper()
    assert rows("from listed") == [[1]]
    assert "DuckDB" in asking.check(WAREHOUSE.target(False))
