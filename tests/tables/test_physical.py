"""The physical table, and checks before anything runs."""

import pytest

from apps.errors import Refused
from apps.runs.triggers import run_draft
from apps.studio.drafts import save_definition
from apps.studio.table_approvals import approve
from apps.studio.table_checks import check_table, table_changes
from apps.tables.logical.column_types import common_type
from apps.tables.logical.table import Table
from tests.databases import scratch_source
from tests.tables.warehouse import Warehouse, atomic, fact, fields, metric, plan_time, summary

DAY, NEXT = "2024-03-01", "2024-03-02"
ORDERS = [(1, f"{DAY} 10:00:00", "Oslo", 5), (2, f"{NEXT} 10:00:00", "Lima", 7)]


def changes(task):
    return [(change.action, change.name) for change in table_changes(task)]


def test_the_catalog_shows_the_definitions_comments_and_not_the_mark(warehouse, visit):
    warehouse.orders(*ORDERS)
    warehouse.apply(fact(description="Sold", fields=[{"name": "id", "description": "Till's"}]))
    warehouse.write("facts", DAY)
    client, url = visit("developer"), f"/p/shop/ide/catalog/{warehouse.source.pk}/"
    assert "Dateloom" not in client.get(url, headers={"X-Refresh": "1"}).text
    table = client.get(f"{url}table/?table=facts").context["table"]
    assert (table.comment, table.columns[0].comment) == ("Sold", "Till's")


def test_nothing_is_taken_over_narrowed_or_dropped_unless_confirmed(anywhere):
    engine = anywhere.engine
    anywhere.orders(*ORDERS)
    anywhere.sql("create table facts (id int, mine int); insert into facts values (7, 8)")
    anywhere.apply(fact())
    assert changes(engine.task("facts"))[::4] == [("adopt", "facts"), ("drop", "mine")]
    assert "Take over the table facts" in anywhere.attempt("facts", DAY).error
    assert anywhere.sql("select * from facts") == [(7, 8)]
    anywhere.apply(fact(), confirm=True)
    anywhere.write("facts", DAY)
    assert changes(engine.task("facts")) == [("drop", "mine")]

    anywhere.sql("update facts set mine = 9 where id = 1")
    anywhere.write("facts", DAY)
    assert anywhere.sql("select id, mine from facts order by id") == [(1, 9), (7, 8)]

    anywhere.apply(fact(fields=fields("id", "city", amount="amount * 1.5")))
    assert changes(engine.task("facts"))[0] == ("widen", "amount")
    anywhere.write("facts", NEXT)
    assert [float(n) for [n] in anywhere.sql("select sum(amount) from facts")] == [15.5]

    narrower = fact(fields=["id", "city", {"name": "amount", "type": "smallint"}])
    anywhere.apply(narrower)
    assert "may lose values" in anywhere.attempt("facts", DAY).error
    task = engine.task("facts")
    approve(user=engine.user, task=task, keys=[table_changes(task)[0].key])
    anywhere.write("facts", DAY)
    assert changes(task) == [("drop", "mine")]

    with pytest.raises(Refused, match="would drop the column city"):
        anywhere.apply(fact(fields=["id", "amount"]))
    anywhere.apply(fact(fields=["id", "amount"]), confirm=True)
    anywhere.write("facts", DAY)
    assert anywhere.sql("select * from facts where id = 7") == [(7, 8, None, None)]
    anywhere.apply(fact())
    assert [stale.fields[0] for stale in anywhere.submitted("facts").stale().values()] == [
        "city"
    ] * 2


def test_the_database_s_complaints_land_on_their_fields(anywhere):
    anywhere.orders(*ORDERS)
    metrics = [metric("a", "n"), metric("b", "bad", "mtd"), metric("c", "n", "7d", "odd")]
    anywhere.apply(
        fact(),
        summary(*metrics, grain=["city", "town"]),
        atomic_metrics=[atomic("n", "sum(amount)"), atomic("bad", "sum(amont)")],
        business_filters=[{"name": "odd", "condition": "colour = 1"}],
    )

    def marked(name, table=None):
        problems = check_table(anywhere.engine.task(name), table=table and Table.checked(table))
        return [problem.name for problem in problems]

    assert marked("facts") == []
    assert changes(anywhere.engine.task("facts"))[:2] == [("create", "facts"), ("add", "id")]
    # The fact table does not exist yet: its draft stands in.
    assert marked("daily") == [
        "metrics[1].atomic_metric",
        "metrics[2].business_filter",
        "grain[1].expression",
    ]
    assert marked("facts", fact(source="nowhere")) == ["from"]
    wrong = marked("facts", fact(fields=fields("id", a="amont", b="city * 2"), filter="no = 1"))
    # MySQL converts text to numbers.
    clash = ["fields[2].expression"] * (anywhere.source.kind != "mysql")
    assert wrong == ["filter", "fields[1].expression", *clash]


def test_a_text_key_a_double_and_a_paused_field(anywhere):
    anywhere.sql("create table stock (code text, n bigint); insert into stock values ('x', 4)")

    def write(n, only=(), **more):
        columns = ["code", {"name": "n", "expression": n, **more}, *fields(one=1)]
        anywhere.apply(fact(source="stock", key="code", event_time="", fields=columns))
        anywhere.write("facts", DAY, fields=only)
        return anywhere.sql("select code, n, one from facts order by code")

    assert write("n") == [("x", 4, 1)]
    anywhere.sql("insert into stock values ('y', 9)")
    assert write("sqrt(n) / 4", only=["n"]) == [("x", 0.5, 1)]
    assert write("no_longer_there", paused=True) == [("x", 0.5, 1), ("y", None, 1)]
    assert check_table(anywhere.engine.task("facts")) == []
    anywhere.sql("drop table facts")
    assert write("n", paused=True) == [("x", None, 1), ("y", None, 1)]
    assert write("n") == [("x", 4, 1), ("y", 9, 1)]


def test_a_coarser_key_does_not_multiply_rows_that_have_attached_fields(warehouse):
    warehouse.orders(ORDERS[0], (3, f"{DAY} 11:00:00", "Oslo", 1))
    warehouse.sql("create schema dw")
    columns = ["id", "city", {"name": "note", "attached": True}]
    warehouse.apply(fact("dw.facts", fields=columns))
    warehouse.write("dw.facts", DAY)
    warehouse.sql("update dw.facts set note = 'kept'")
    warehouse.apply(fact("dw.facts", fields=columns, key="city", filter="id = 1"))
    warehouse.write("dw.facts", DAY)
    assert warehouse.sql("select * from dw.facts") == [(1, "Oslo", "kept", DAY)]


def test_a_temporary_run_uses_the_development_connection(engine):
    with scratch_source(engine.project, "duckdb", development=True) as source:
        warehouse = Warehouse(engine, source)
        warehouse.apply(fact())
        warehouse.sql(
            "create table orders as select 1 id, date '2024-03-01' \"at\"", temporary=True
        )
        task = engine.task("facts")
        save_definition(user=engine.user, task=task, definition=Table.checked(fact(fields=["id"])))
        run_draft(user=engine.user, workflow=task.workflow, plan_time=plan_time(DAY))
        engine.work()
        assert warehouse.sql("select * from facts", temporary=True) == [(1, DAY)]
        assert warehouse.sql("show tables") == []
        assert warehouse.submitted("facts").partitions() == {}


@pytest.mark.parametrize(
    ("old", "new", "common"),
    [
        ("INTEGER", "BIGINT", "BIGINT"),
        ("BIGINT", "INTEGER", "BIGINT"),
        ("UINTEGER", "INTEGER", "DECIMAL(10,0)"),
        ("INTEGER", "DECIMAL(4,2)", "DECIMAL(12,2)"),
        ("DECIMAL(38,2)", "HUGEINT", "DECIMAL(38,2)"),
        ("DOUBLE", "INTEGER", "DOUBLE"),
        ("FLOAT", "SMALLINT", "FLOAT"),
        ("FLOAT", "DECIMAL(9,2)", "DOUBLE"),
        ("DATE", "TIMESTAMP", "TIMESTAMP"),
        ("varchar(20)", "varchar(5)", "varchar(20)"),
        ("BIGINT", "DOUBLE", None),
        ("VARCHAR", "INTEGER", None),
        ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE", None),
    ],
)
def test_an_inferred_type_only_ever_widens(old, new, common):
    assert common_type(old, new, "duckdb") == common


def test_a_field_that_a_failed_run_dropped_is_stale_when_it_comes_back(warehouse):
    warehouse.orders(*ORDERS)
    warehouse.apply(fact())
    warehouse.write("facts", DAY)
    warehouse.orders(ORDERS[1])
    warehouse.apply(fact(fields=["id", "city"]), confirm=True)
    assert "duplicate" in warehouse.attempt("facts", NEXT).error
    assert warehouse.sql("select * from facts") == [(1, "Oslo", DAY)]
    warehouse.apply(fact())
    assert [stale.fields for stale in warehouse.submitted("facts").stale().values()] == [
        ("amount",)
    ]


def test_a_new_column_in_the_key_is_confirmed_as_attached_values_would_be_lost(anywhere):
    anywhere.orders(*ORDERS)
    risk = {"name": "risk", "attached": True, "type": "int"}
    anywhere.apply(fact(fields=["id", risk]))
    anywhere.write("facts", DAY)
    anywhere.sql("update facts set risk = 9")
    wider = fact(key=["id", "city"], fields=["id", "city", risk])
    anywhere.apply(wider)
    assert "loses the values of its attached" in anywhere.attempt("facts", DAY).error
    assert anywhere.sql("select id, risk from facts") == [(1, 9)]
    anywhere.apply(wider, confirm=True)
    anywhere.write("facts", DAY)
    assert anywhere.sql("select id, city, risk from facts") == [(1, "Oslo", None)]
