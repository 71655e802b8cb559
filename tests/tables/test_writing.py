"""Logical tables' rows, on every database."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from decimal import Decimal

import pytest

from apps.executors.execute import execute
from apps.executors.job import StopSignal
from apps.runs.attempts import finish_attempt
from apps.runs.models import Slot
from tests.databases import SERVERS
from tests.tables.warehouse import atomic, fact, fields, metric, plan_time, summary

CITIES = ["Oslo", "西安", "Lima", "Pune"]


def random_orders(chance, first, days, count):
    def moment():
        clock = chance.choice(["00:00:00", "23:59:59", "12:30:00"])
        return f"{first + timedelta(chance.randrange(days))} {clock}"

    amounts = [None, 3, 20, 50, 77]
    return [(n, moment(), chance.choice(CITIES), chance.choice(amounts)) for n in range(count)]


def numbers(rows):
    def number(cell):
        return Decimal(cell) if isinstance(cell, str) and cell.replace(".", "").isdigit() else cell

    return sorted((tuple(map(number, row)) for row in rows), key=str)


def same_numbers(left, right):
    def plain(rows):
        return sorted(
            ([float(c) if isinstance(c, int | Decimal) else c for c in r] for r in numbers(rows)),
            key=str,
        )

    assert plain(left) == plain(right)
    assert left


def test_each_period_matches_plain_sql(anywhere):
    first = date(2024, 1, 25)
    anywhere.orders(*random_orders(random.Random(1), first, 45, 150), (900, "2024-02-05", "Old", 5))
    periods = ["1d", "7d", "30d", "mtd"]
    metrics = [
        each
        for period in periods
        for each in (
            metric(f"sum_{period}", "revenue", period),
            metric(f"big_{period}", "orders", period, "big"),
            metric(f"sizes_{period}", "sizes", period, "big"),
        )
    ]
    anywhere.apply(
        fact(),
        summary(*metrics),
        summary(metric("n", "orders"), metric("n7", "orders", 7), name="total", grain=[]),
        atomic_metrics=[
            atomic("revenue", "sum(amount)"),
            atomic("orders", "count(*)"),
            atomic("sizes", "count(distinct amount)"),
        ],
        business_filters=[{"name": "big", "condition": "amount = 50 or amount = 77"}],
    )
    anywhere.write("facts", *(first + timedelta(n) for n in range(45)))
    for day, after, starts in [
        ("2024-03-01", "2024-03-02", ["2024-03-01", "2024-02-24", "2024-02-01", "2024-03-01"]),
        ("2024-02-29", "2024-03-01", ["2024-02-29", "2024-02-23", "2024-01-31", "2024-02-01"]),
    ]:
        anywhere.write("daily", day)
        plain = ", ".join(
            f"""sum(case when "at" >= '{start}' then amount end),
            count(case when "at" >= '{start}' and amount >= 50 then 1 end),
            count(distinct case when "at" >= '{start}' and amount >= 50 then amount end)"""
            for start in starts
        )
        same_numbers(
            [row[:-1] for row in anywhere.sql(f"select * from daily where ds = '{day}'")],
            anywhere.sql(
                f"""select city, {plain} from orders
                where "at" >= '{min(starts)}' and "at" < '{after}' group by city"""
            ),
        )
    anywhere.write("total", "2024-02-29")
    assert anywhere.sql("select n, n7 from total") == anywhere.sql(
        """select count(case when "at" >= '2024-02-29' then 1 end), count(*) from orders
        where "at" >= '2024-02-23' and "at" < '2024-03-01'"""
    )


def test_null_in_a_grain_is_a_row_like_any_other(anywhere):
    day = "2024-03-01"
    anywhere.orders((1, "2024-02-28", None, 1), (2, day, None, 2), (3, day, "Oslo", 4))

    def write(expression, only=()):
        anywhere.apply(
            fact(),
            summary(
                *(metric(f"m{period}", "m", period) for period in ("1d", "7d", "mtd")),
                grain=fields("city", big="case when amount > 3 then id end"),
                fields=[{"name": "note", "attached": True}],
            ),
            atomic_metrics=[atomic("m", expression)],
        )
        if not only:
            anywhere.write("facts", "2024-02-28", day)
        anywhere.write("daily", day, fields=only)
        return anywhere.sql(
            "select city, m1d, m7d, mmtd, note from daily order by m1d, city is null"
        )

    assert write("max(amount)") == [(None, 2, 2, 2, None), ("Oslo", 4, 4, 4, None)]
    anywhere.sql("update daily set note = 'kept'")
    if anywhere.source.kind == "postgresql":
        anywhere.sql("alter table daily alter city type text, alter big type numeric(20, 2)")
    assert write("min(amount)", ["m7d"]) == [(None, 2, 1, 2, "kept"), ("Oslo", 4, 4, 4, "kept")]
    assert write("min(id)") == [(None, 2, 1, 2, "kept"), ("Oslo", 3, 3, 3, "kept")]


def test_expressions_that_sqlglot_would_mistake(anywhere):
    kind, day = anywhere.source.kind, "2024-03-01"
    anywhere.orders((1, day, "Oslo", 2), (2, day, "Lima", 4), (3, day, "Lima", 9))
    has_an_o = "city regexp '^O'" if kind == "mysql" else "city ~ '^O.*'"
    mean = "mean" if kind == "duckdb" else "avg"
    columns = fields("id", "amount", city="replace(city, 'O', 'o')", comment="amount")
    anywhere.apply(
        fact(fields=columns, filter=f"{has_an_o} or id > 1"),
        summary(metric("m", "m", business_filter="small")),
        atomic_metrics=[atomic("m", f"{mean}(amount) * count(*)")],
        business_filters=[{"name": "small", "condition": "comment < 9"}],
    )
    anywhere.write("facts", day)
    anywhere.write("daily", day)
    same_numbers(
        anywhere.sql("select city, cast(m as integer) from daily"), [("oslo", 2), ("Lima", 4)]
    )


def test_by_field_and_in_one_instance_give_the_rows_of_whole_dates(anywhere):
    chance, first = random.Random(anywhere.source.kind), date(2024, 2, 27)
    days = [first + timedelta(n) for n in range(5)]
    anywhere.orders(*random_orders(chance, first, 5, 14))
    logics = [
        "amount * 2",
        "amount + id",
        "coalesce(amount, -1)",
        "row_number() over (order by id)",
    ]
    note = {"name": "note", "attached": True, "type": "varchar(20)"}

    def define():
        columns = fields("id", "city", a=chance.choice(logics), b=chance.choice(logics))
        metrics = [metric(name, "total", chance.choice(["1d", "7d", "mtd"])) for name in "ab"]
        anywhere.apply(
            *(fact(name, fields=[*columns, note]) for name in ("facts", "parts")),
            *(summary(*metrics, name=name) for name in ("daily", "daily_parts")),
            atomic_metrics=[atomic("total", chance.choice(["sum(id)", "count(*)"]))],
        )

    define()
    anywhere.write("facts", *days)
    anywhere.write("parts", *days[1:])
    anywhere.sql("update parts set note = concat('n', id), city = 'kept'")
    for _round in range(2):
        define()
        chosen = sorted({days[0], *chance.sample(days, 2)})
        where = "where ds in ({})".format(", ".join(f"'{day}'" for day in chosen))
        others = f"select * from parts where not ({where[6:]}) order by id"
        untouched = "select id, city, note from parts where note is not null order by id"
        before = anywhere.sql(others), anywhere.sql(untouched)
        for day in chosen:
            anywhere.write("facts", day)
        anywhere.write("parts", *chosen, fields=["a"])
        anywhere.write("parts", *chosen, fields=["b"])
        same_numbers(
            *(anywhere.sql(f"select id, a, b, ds from {t} {where}") for t in ("parts", "facts"))
        )
        assert (anywhere.sql(others), anywhere.sql(untouched)) == before
        assert not anywhere.submitted("parts").stale(chosen)

        anywhere.write("daily", days[3])
        for name in "ab":
            anywhere.write("daily_parts", days[3], fields=[name])
        same_numbers(anywhere.sql("select * from daily_parts"), anywhere.sql("select * from daily"))

    notes = anywhere.sql("select id, note from parts order by id")
    last = anywhere.write("parts", *days)
    assert anywhere.sql("select id, note from parts order by id") == notes
    assert not anywhere.sql("select 1 from parts where city = 'kept'")
    slots = Slot.objects.filter(attempt=last, state="succeeded").order_by("period")
    assert [slot.plan_time for slot in slots] == [plan_time(day) for day in days]


def test_odd_names_joins_zones_and_bad_keys(anywhere):
    kind = anywhere.source.kind
    moment = "timestamp null" if kind == "mysql" else "timestamptz"
    anywhere.sql(
        f"""create table "订单 lines" ("order" int, "it's at" {moment}, "who" int);
        create table people (id int, "全 名" varchar(20));
        insert into people values (1, 'Xi''an'), (2, '李');
        insert into "订单 lines" values
          (1, '2024-02-29 15:59:59', 1), (2, '2024-02-29 16:00:00', 1),
          (3, '2024-03-01 15:59:59', 2), (4, '2024-03-01 16:00:00', 2),
          (5, '2024-03-01 01:00:00', 9)""",
        zone="UTC",
    )
    name = """客户's "select" 100%"""
    customers = {"kind": "dimension", "name": "客 户", "from": "people", "key": "id"}
    lines = fact(
        "group",
        "订单 lines",
        key=["order"],
        event_time="it's at",
        filter="who <> ${hidden} -- not ${this}",
        joins=[{"table": "客 户", "alias": "c", "condition": "c.id = who"}],
        fields=[
            "order",
            {"name": name, "expression": anywhere.native("""concat(c."全 名", '${mark}')""")},
            {"name": "a b", "attached": True},
        ],
    )
    anywhere.apply(
        customers | {"fields": ["id", "全 名"]},
        lines,
        summary(metric("个 数", "n"), metric("from", "n", "7d"), name="table", grain=[name]),
        atomic_metrics=[atomic("n", "count(*)", "group")],
        params=[{"name": "hidden", "value": "9"}, {"name": "mark", "value": "'\\"}],
    )
    anywhere.write("客 户", "2024-02-29")
    assert anywhere.engine.run("dw", plan_time("2024-03-01")).state == "succeeded"
    rows = [(2, "Xi'an'\\", None, "2024-03-01"), (3, "李'\\", None, "2024-03-01")]
    assert anywhere.sql('select * from "group" order by 1') == rows
    anywhere.write("group", "2024-03-01", fields=[name])
    anywhere.write("table", "2024-03-01", fields=["from"])
    assert anywhere.sql('select "个 数", "from" from "table"') == [(1, 1), (1, 1)]

    anywhere.sql(
        """insert into "订单 lines" values (3, '2024-03-01', 1), (null, '2024-03-01', 1)"""
    )
    failed = anywhere.attempt("group", "2024-03-01")
    assert failed.state == "failed"
    assert "2024-03-01: order = 3 (×2)" in failed.error
    assert "order = NULL" in failed.error
    assert anywhere.sql('select * from "group" order by 1') == rows


def test_dates_side_by_side_make_the_table_once_and_write_each_row_once(anywhere):
    anywhere.orders(*random_orders(random.Random(2), date(2024, 3, 1), 2, 200))
    anywhere.apply(fact(), schedule=None)
    engine = anywhere.engine
    for day in ("2024-03-01", "2024-03-02") * 2:
        engine.trigger("dw", plan_time(day))
    claims = [engine.claim() for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        outcomes = list(threads.map(lambda c: execute(c.work, print, StopSignal()), claims))
    assert [outcome.error for outcome in outcomes] == [""] * 4
    for claim, outcome in zip(claims, outcomes, strict=True):
        finish_attempt(claim.attempt, outcome)
    assert anywhere.sql("select count(*), count(distinct id) from facts") == [(200, 200)]

    # A failure after the old rows were deleted brings them back.
    anywhere.sql("create unique index one_id on facts (id)")
    anywhere.sql("""update orders set "at" = '2024-03-02'""")
    assert "INSERT" in anywhere.attempt("facts", "2024-03-02").error
    assert anywhere.sql("select count(*) from facts") == [(200,)]


def test_a_business_filter_reaches_every_aggregate(warehouse):
    day = "2024-03-01"
    warehouse.orders((1, day, "Oslo", 2), (2, day, "Lima", 6), (3, day, "Lima", 90))
    warehouse.apply(
        fact(),
        summary(*(metric(name, name, business_filter="small") for name in ("share", "mean"))),
        atomic_metrics=[
            atomic("share", "sum(amount) / sum(sum(amount)) over ()"),
            atomic("mean", "sum(amount) / count_star()"),
        ],
        business_filters=[{"name": "small", "condition": "amount < 9"}],
    )
    warehouse.write("facts", day)
    warehouse.write("daily", day)
    assert warehouse.sql("select share, mean from daily order by city") == [(0.75, 6), (0.25, 2)]


def test_every_kind_of_count_is_0_in_a_period_without_facts(warehouse):
    empty = {
        "count(*) filter (where amount > 1)": 0,
        "count_if(amount > 1)": 0,
        "approx_count_distinct(id)": 0,
        "(count(*))::int": 0,
        "count(id) + count(city)": 0,
        "coalesce(sum(amount), -1)": -1,
        "count(id) + sum(amount)": None,
        "count(*)::text": None,
    }
    atomics = [atomic(f"m{number}", text) for number, text in enumerate(empty)]
    metrics = [metric(each["name"], each["name"]) for each in atomics]
    warehouse.orders((1, "2024-03-01", "Oslo", 2))
    warehouse.apply(fact(), summary(*metrics, metric("week", "m0", "7d")), atomic_metrics=atomics)
    warehouse.write("facts", "2024-03-01")
    warehouse.write("daily", "2024-03-02")
    assert warehouse.sql("select * from daily") == [("Oslo", *empty.values(), 1, "2024-03-02")]


def test_a_paused_metric_keeps_the_rows_that_only_its_period_has(anywhere):
    day = "2024-03-02"
    earlier = [(n, "2024-03-01", city, n) for n, city in enumerate([None, "Lima", "Lima"], 1)]
    anywhere.orders(*earlier, (4, "2024-03-01", "Pune", None), (5, day, "Oslo", 5))

    def write(grain, paused):
        week = metric("week", "total", "7d") | {"paused": paused}
        metrics = metric("n", "n"), metric("total", "total"), week
        anywhere.apply(
            fact(),
            summary(*metrics, grain=grain, fields=[{"name": "note", "attached": True}]),
            atomic_metrics=[atomic("n", "count(*)"), atomic("total", "max(amount)")],
            confirm=True,
        )
        if not paused:
            anywhere.write("facts", "2024-03-01", day)
        anywhere.write("daily", day)
        return anywhere.sql("select city, n, total, week, note from daily order by week")

    write(["city", "id"], paused=False)
    anywhere.sql("update daily set note = 'kept'")
    assert write(["city", "id"], paused=True) == [
        (None, 0, None, 1, "kept"),
        ("Lima", 0, None, 2, "kept"),
        ("Lima", 0, None, 3, "kept"),
        ("Oslo", 1, 5, 5, "kept"),
    ]
    assert [row[0] for row in write(["city"], paused=True)] == [None, "Lima", "Oslo"]


def test_a_bare_ds_picks_the_partition_of_a_joined_table(warehouse):
    warehouse.orders((1, "2024-03-02", "Oslo", 2))
    join = {"table": "people", "alias": "p", "condition": "p.id = orders.id"}
    columns, earlier = fields(id="orders.id", seen="p.ds"), "ds = '2024-03-01'"
    warehouse.apply(
        fact("people", kind="dimension", event_time=""),
        fact("a", fields=columns, joins=[join | {"condition": f"p.id = orders.id and {earlier}"}]),
        fact("b", fields=columns, joins=[join], filter=earlier),
    )
    warehouse.write("people", "2024-03-01")
    for name in "ab":
        warehouse.write(name, "2024-03-02")
        assert warehouse.sql(f"select seen from {name}") == [("2024-03-01",)]


def test_a_logical_source_is_read_by_date_under_its_full_name(anywhere):
    kind, days = anywhere.source.kind, ("2024-03-01", "2024-03-02")
    schema = {"duckdb": "main", "postgresql": "public"}.get(kind)
    full_name = f"{schema or anywhere.source.connection['database']}.people"
    anywhere.orders((1, "2024-03-01 10:00:00", "Oslo", 5))
    people = fact("people", kind="dimension", event_time="")
    anywhere.apply(people, fact(source=full_name, event_time=""))
    for day in days:
        anywhere.write("people", day)
    anywhere.write("facts", days[0])
    assert anywhere.sql("select id from facts") == [(1,)]
    assert anywhere.submitted("facts").node.parents == (anywhere.engine.task("people").pk,)


@pytest.mark.parametrize("anywhere", [k for k in SERVERS if k == "postgresql"], indirect=True)
def test_a_table_is_not_taken_for_its_namesake_that_it_is_made_from(anywhere):
    anywhere.orders((1, "2024-03-01 10:00:00", "Oslo", 5))
    anywhere.sql("create table people as select * from orders")
    anywhere.sql("create schema authorization current_user")
    anywhere.apply(
        fact("people", "public.people", kind="dimension", event_time=""),
        fact(source="public.people"),
    )
    anywhere.write("facts", "2024-03-01")
    assert anywhere.sql("select id from facts") == [(1,)]


def test_dimensions_joined_on_each_others_date_are_read_at_the_business_date(warehouse):
    warehouse.orders((1, "2024-03-01 10:00:00", "Oslo", 5))
    joins = [
        {"table": "people", "alias": "a", "condition": "a.id = orders.id"},
        {"table": "people", "alias": "b", "condition": "b.id = a.id and b.ds = a.ds"},
    ]
    close = "jaro_winkler_similarity(a.city, 'OSLO', 0.9)"
    joined = fact(joins=joins, fields=fields(id="orders.id", city="b.city", close=close))
    warehouse.apply(fact("people", kind="dimension", event_time=""), joined)
    for day in ("2024-03-01", "2024-03-02"):
        warehouse.write("people", day)
    warehouse.write("facts", "2024-03-01")
    assert warehouse.sql("select id, city, close from facts") == [(1, "Oslo", 0)]


def test_a_dimension_takes_the_date_that_is_chosen_for_a_later_one(warehouse):
    warehouse.orders((1, "2024-03-02 10:00:00", "Oslo", 5))
    condition = "b.id = a.id and b.ds = a.ds and b.ds = '2024-03-01'"
    joins = [
        {"table": "people", "alias": "a", "condition": "a.id = orders.id"},
        {"table": "people", "alias": "b", "kind": "inner", "condition": condition},
    ]
    joined = fact(joins=joins, fields=fields(id="orders.id", seen="a.ds"))
    warehouse.apply(fact("people", kind="dimension", event_time=""), joined)
    for day in ("2024-03-01", "2024-03-02"):
        warehouse.write("people", day)
    warehouse.write("facts", "2024-03-02")
    assert warehouse.sql("select seen from facts") == [("2024-03-01",)]


def test_a_paused_metric_may_have_another_type_than_its_column(anywhere):
    day = "2024-03-01"
    anywhere.orders((1, day, "Oslo", 0), (2, day, "Lima", 10), (3, day, "Pune", 0))

    def write(expression, paused):
        last = metric("last", "last") | {"paused": paused}
        total = metric("total", "total") | {"paused": paused, "type": "decimal(9, 2)"}
        atomics = {"n": "count(*)", "last": expression, "total": "coalesce(sum(amount), 0)"}
        anywhere.apply(
            fact(),
            summary(metric("n", "n"), last, total),
            atomic_metrics=[atomic(*each) for each in atomics.items()],
        )
        anywhere.write("daily", day)

    anywhere.apply(fact())
    anywhere.write("facts", day)
    write("max(nullif(nullif(city, 'Lima'), 'Pune'))", paused=False)
    anywhere.sql("delete from facts")
    write("count(*)", paused=True)
    assert anywhere.sql("select city from daily order by city") == [("Lima",), ("Oslo",)]


def test_a_placeholder_can_be_the_quoted_amount_of_an_interval(anywhere):
    anywhere.orders((1, "2024-03-01 10:00:00", "Oslo", 5))
    due = "cast(orders.at + interval '${n}' day as date)"
    anywhere.apply(fact(fields=fields("id", due=due)), params=[{"name": "n", "value": "30"}])
    anywhere.write("facts", "2024-03-01")
    assert anywhere.sql("select due from facts") == [("2024-03-31",)]
