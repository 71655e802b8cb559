from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tests.engine import flow, log, params, shell
from tests.flows.building import dataflow, down, formulas, read, step
from tests.flows.running import attempt, run, submit
from tests.flows.test_datasets import ORDERS
from tests.tables.warehouse import plan_time

READ = read("orders", "id", "at", "city", "amount")


def test_each_mode_writes_its_rows_and_any_output_sets_variables(anywhere):
    anywhere.orders(*ORDERS)
    modes = {"replace": "最新 ${tag}", "refill": "select", "append": "it's all", "date": "by day"}
    variables = [{"name": mode, "output": mode, "column": "id"} for mode in ("append", "replace")]
    task = dataflow(
        anywhere.source.name,
        READ | {"date_column": "at"},
        step("top", "sort", "orders", order=[down("amount")]),
        step("ids", "select", "top", columns=["id"]),
        *(step(mode, "output", "ids", mode=mode, table=table) for mode, table in modes.items()),
        step("best", "output", "top"),
        outputs=[*variables, {"name": "city"}],
    )
    tell = shell("tell", "echo ${append} ${replace} ${city}", after=["mix"])
    anywhere.engine.apply(flow("w", task, tell, params=params(tag="x"), timezone="Asia/Shanghai"))
    for day, told in (("01", "2 2 北京"), ("02", "4 4 Oslo"), ("02", "4 4 Oslo")):
        done = anywhere.engine.run("w", plan_time(f"2024-03-{day}"))
        assert not done.instances.get(name="mix").attempt.error
        assert told in log(done, "tell")

    def ids(table):
        return [row[0] for row in anywhere.sql(f'select id from "{table}" order by id')]

    assert ids("最新 x") == ids("select") == [3, 4]
    assert ids("it's all") == [1, 2, 3, 3, 4, 4]
    assert anywhere.sql('select id, ds from "by day" order by id') == [
        (order[0], order[1][:10]) for order in ORDERS
    ]


def test_a_table_follows_its_dataflow_and_survives_a_failure(anywhere):
    anywhere.orders(*ORDERS)

    def write(**columns):
        submit(
            anywhere,
            READ,
            step("more", "derive", "orders", columns=formulas(**columns)),
            step("days", "output", "more", mode="date", table="days", date_column="at"),
            step("all", "output", "more", mode="replace", table="whole"),
        )

    write(share="amount")
    run(anywhere)
    write(share="amount * 1.5", note="'new'")
    run(anywhere, "2024-03-02")
    query = "select id, cast(share * 10 as integer), note from {} order by id"
    days = [(1, 100, None), (2, 700, None), (3, 450, "new"), (4, 750, "new")]
    assert anywhere.sql(query.format("days")) == days
    whole = anywhere.sql(query.format("whole"))
    assert [row[1] for row in whole] == [150, 1050, 450, 750]

    write(share="(select amount from orders)", note="'newer'")
    assert attempt(anywhere).state == "failed"
    write(share="city")
    assert "Nothing was written: share is" in attempt(anywhere).error
    assert anywhere.sql(query.format("days")) == days
    assert anywhere.sql(query.format("whole")) == whole


def test_it_can_rewrite_the_table_that_it_reads_but_never_alters_anothers(anywhere):
    anywhere.orders(*ORDERS)
    back = step("back", "output", "once", mode="refill", table="orders")
    before = step("before", "output", "orders")
    submit(
        anywhere, READ, step("once", "deduplicate", "orders", by="city", order="id"), back, before
    )
    assert len(run(anywhere).results.latest("pk").data["rows"]) == 4
    assert anywhere.sql("select id from orders order by id") == [(1,), (2,), (3,)]

    submit(anywhere, READ, step("once", "derive", "orders", columns=formulas(extra="1")), back)
    assert "orders has no column extra" in attempt(anywhere).error


def test_it_loses_no_rows_that_it_reads_through_a_view(anywhere):
    anywhere.orders(*ORDERS)
    anywhere.sql('create view "Every order" as select * from orders')
    seen = read("Every order", "id", "at", "city", "amount", name="seen")
    doubled = step("doubled", "derive", "seen", columns=formulas(amount="amount * 2"))
    for mode in "refill", "date":
        back = step("back", "output", "doubled", mode=mode, table="orders", date_column="at")
        submit(anywhere, seen, doubled, back)
        run(anywhere)
    assert anywhere.sql("select amount from orders order by id") == [(40,), (280,), (60,), (100,)]


def test_a_reader_never_sees_half(anywhere):
    anywhere.orders(*ORDERS)
    modes = ("replace", "refill", "date")
    submit(anywhere, READ, *(step(m, "output", "orders", mode=m, table=f"t_{m}") for m in modes))
    run(anywhere)
    counts = "select " + ", ".join(f"(select count(*) from t_{mode})" for mode in modes)
    writing, seen = True, set()

    def watch():
        while writing or not seen:
            seen.update(anywhere.sql(counts))
        connection.close()

    with ThreadPoolExecutor() as threads:
        watching = threads.submit(watch)
        try:
            for _ in range(3):
                run(anywhere)
        finally:
            writing = False
        watching.result()
    assert seen == {(4, 4, 4)}


def test_a_table_that_a_foreign_key_needs_is_not_replaced(anywhere):
    anywhere.sql(
        "create table parents (id int primary key); insert into parents values (1), (2);"
        "create table children (id int, foreign key (id) references parents (id));"
        "insert into children values (1)"
    )
    out = step("out", "output", "children", mode="replace", table="parents")
    submit(anywhere, read("children", "id"), out)
    assert attempt(anywhere).state == "failed"
    assert anywhere.sql("select count(*) from parents") == [(2,)]
