"""Each step against plain SQL, on every database."""

from tests.engine import params
from tests.flows.building import down, formulas, read, step
from tests.flows.running import run, submit

TABLES = """
create table orders (id int, "at" date, "who ""is"" it" int, "order" varchar(20), "金额" int);
insert into orders values
  (1, '2024-03-01', 1, 'new', 10), (2, '2024-03-01', 1, 'paid', 70),
  (3, '2024-03-02', 2, 'paid', 30), (4, '2024-03-01', 9, 'o''clock', null),
  (5, '2024-02-29', null, 'paid', 50);
create table "our people" (id int, city varchar(20), "order" int);
insert into "our people" values (1, 'Oslo', 3), (2, '北京', 2), (3, 'Oslo', 1), (null, 'Lima', 0)
"""
WHO = 'who "is" it'
ORDERS = ("id:int", "at:date", f"{WHO}:int", "order:varchar", "金额:int")
PEOPLE = ("id:int", "city:text", "order:int")
O_AND_P = 'orders o {} join "our people" p on o."who ""is"" it" = p.id'


def cases(native):
    """By name: the steps, of which the last has that name, and the same in plain SQL."""

    def joined(how):
        keys = [{"left": WHO, "right": "id"}]
        return [
            step(f"{how} join", "join", ["orders", "people"], how=how, keys=keys),
            step(how, "select", f"{how} join", columns=["id", "id_right", "city", "order_right"]),
        ]

    pairs = 'select o.id, p.id, city, p."order" from ' + O_AND_P
    return {
        "input": (
            [read("orders", "id", name="input", date_column="at")],
            "select id from orders where \"at\" = '2024-03-01'",
        ),
        "filter": (
            [step("filter", "filter", "orders", condition=native(
                "金额 > ${least} and ID <> 5 or \"order\" = '${word}'"
            ))],
            "select * from orders where id in (2, 3, 4)",
        ),
        "derive": (
            [step("derive", "derive", "people", columns=formulas(
                city="upper(city)", **{"a 'b' c": "id * 2"}, n="count(*) over ()"
            ))],
            'select id, upper(city), "order", id * 2, 4 from "our people"',
        ),
        **{how: (joined(how), pairs.format(how)) for how in ("left", "inner", "right")},
        "full": (joined("full"), f"{pairs.format('left')} union {pairs.format('right')}"),
        "same key": (
            [
                step("ids", "select", "orders", columns=["id"]),
                step("same key", "join", ["people", "ids"], how="full", keys="id"),
            ],
            'select id, city, "order" from "our people" '
            "union all select id, null, null from orders where id > 3",
        ),
        "union": (
            [
                step("a", "select", "orders", columns=["id", {"column": "order", "name": "CITY"}]),
                step("b", "select", "people", columns=["city", "id"]),
                step("union", "union", ["a", "b", "a"]),
            ],
            'select id, "order" from orders union all select id, city from "our people" '
            'union all select id, "order" from orders',
        ),
        "distinct": (
            [step("distinct", "union", ["people", "people"], distinct=True)],
            'select * from "our people"',
        ),
        "aggregate": (
            [step("aggregate", "aggregate", "orders", by="order", columns=formulas(
                n="count(*)", most="max(金额) + 1"
            ))],
            'select "order", count(*), max("金额") + 1 from orders group by "order"',
        ),
        "deduplicate": (
            [step("deduplicate", "deduplicate", "people", by="city", order="order")],
            'select * from "our people" p where "order" = '
            '(select min("order") from "our people" q where q.city = p.city)',
        ),
        "whole rows": (
            [
                step("cities", "select", "people", columns=["city"]),
                step("whole rows", "deduplicate", "cities"),
            ],
            'select distinct city from "our people"',
        ),
        "sort": (
            [
                step("top", "sort", "orders", order=[down("金额")], limit="${rows}"),
                step("flip", "derive", "top", columns=formulas(金额="0 - id")),
                step("sort", "select", "flip", columns=["金额"]),
            ],
            'select 0 - id from orders where "金额" > 0 order by orders."金额" desc limit 3',
        ),
        "dataset": (
            [
                step("saved", "input", dataset="by amount", columns=["id"]),
                step("dataset", "sort", "saved", limit=2),
            ],
            "select id from orders order by id desc limit 2",
        ),
    }  # fmt: skip


def test_each_step_gives_the_rows_of_plain_sql(anywhere):
    anywhere.sql(TABLES)
    listed = cases(anywhere.native)
    submit(
        anywhere,
        read("orders", *ORDERS),
        read("our people", *PEOPLE, name="people"),
        *(each for steps, _sql in listed.values() for each in steps),
        *(step(f"{name} out", "output", name) for name in listed),
        params=params(least="20", word="o'clock", rows="3"),
        datasets=[
            {
                "name": "by amount",
                "source": anywhere.source.name,
                "query": "select id from orders order by id desc",
            }
        ],
    )
    results = [result.data["rows"] for result in run(anywhere).results.order_by("pk")]
    for (name, (_steps, plain)), rows in zip(listed.items(), results, strict=True):
        in_order = list if name in ("sort", "dataset") else lambda each: sorted(each, key=repr)
        assert in_order(map(tuple, rows)) == in_order(anywhere.sql(plain)) != [], name


AWKWARD = {
    "duckdb": [
        "list_sum([n * i + id for n, i in [id, 5] if n > 1])",
        "[s.a for s in [{'a': id}]][1]",
        "list_sum([list_sum([m + n for m in [n, id]]) for n in [1, 2]])",
        "list_sum([id for id in [id, 7]])",
    ],
    "postgres": [
        "log10(id::double precision * 100)",
        "date_bin('2 days', \"at\"::timestamp, '2024-01-01')",
    ],
    "mysql": ["\"order\" regexp '^p'"],
}


def test_an_expression_means_what_it_does_in_plain_sql(anywhere):
    anywhere.sql(TABLES)
    texts = AWKWARD[anywhere.source.dialect]
    columns = {f"c{number}": anywhere.native(text) for number, text in enumerate(texts)}
    submit(
        anywhere,
        read("orders", *ORDERS),
        step("derive", "derive", "orders", columns=formulas(**columns)),
        step("select", "select", "derive", columns=["id", *columns]),
        step("out", "output", "select"),
    )
    [result] = run(anywhere).results.all()
    plain = anywhere.sql(f"select id, {', '.join(texts)} from orders order by id")
    assert sorted(map(tuple, result.data["rows"])) == plain
