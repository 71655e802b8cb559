import pytest

from apps.errors import Refused
from tests.engine import flow, instance, log, params, shell

ORDERS = [
    (1, "2024-03-01 09:00:00", "Oslo", 10),
    (2, "2024-03-01 10:00:00", "北京", 70),
    (3, "2024-03-02 11:00:00", "Lima", 30),
    (4, "2024-03-02 12:00:00", "Oslo", 50),
]


def reading(name, dataset, **more):
    outputs = [{"name": name, "column": "city"}]
    return {"name": name, "kind": "dataset", "dataset": dataset, "outputs": outputs, **more}


@pytest.mark.parametrize("form", ["{}; -- largest first", "(({})\n)"])
def test_a_saved_querys_order_decides_the_first_row(anywhere, form):
    anywhere.orders(*ORDERS)
    engine, source = anywhere.engine, anywhere.source.name
    query = form.format("select *, 'a\n b' as lines_ from orders\norder by amount desc")
    engine.apply(
        flow(
            "w",
            reading("top", "big"),
            reading("below", {"name": "big", "filter": "amount < ${most} and lines_ = 'a\n b'"}),
            reading("one", {"name": "all", "filter": "id = 3"}),
            shell("tell", "echo ${top} ${below} ${one}", after=["top", "below", "one"]),
            params=params(most="60"),
        ),
        datasets=[
            {"name": "big", "source": source, "query": query},
            {"name": "all", "source": source, "table": "orders"},
        ],
    )
    run = engine.run("w")
    assert "北京 Oslo Lima" in log(run, "tell"), instance(run, "below").attempt.error


@pytest.mark.parametrize(
    ("dataset", "task", "message"),
    [
        ({"query": "delete from orders"}, {}, "one query that only reads"),
        ({"query": "(delete from orders)"}, {}, "one query that only reads"),
        ({"query": "select 1; select 2"}, {}, "one query that only reads"),
        ({"query": "select 'a"}, {}, "not closed"),
        ({"query": "select 1", "table": "t"}, {}, "either `table` or `query`"),
        ({"table": "t", "source": "lake"}, {}, "no data source lake"),
        ({"table": "t"}, {"dataset": "other"}, "no dataset other"),
        ({"table": "t"}, {"dataset": {"name": "d", "filter": "a >"}}, "not valid SQL"),
        ({"table": "t"}, {"source": "sales"}, "is on warehouse"),
    ],
)
def test_a_bad_dataset_is_refused(warehouse, dataset, task, message):
    with pytest.raises(Refused, match=message):
        warehouse.engine.apply(
            flow("w", reading("top", "d") | task), datasets=[{"name": "d", **dataset}]
        )
