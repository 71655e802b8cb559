"""Which fields a backfill must take."""

import pytest

from apps.errors import Refused
from apps.tables.definition import Setting
from apps.tables.library import Library
from apps.tables.logical.logic import logic_of
from apps.tables.logical.staleness import Choices, staleness
from apps.tables.logical.table import Table
from tests.tables.warehouse import atomic, fact, fields, metric, summary


def logic(table, zone="UTC", paid="paid", revenue="sum(amount)"):
    library = Library(
        atomic_metrics=[atomic("revenue", revenue), atomic("orders", "count(*)")],
        business_filters=[{"name": "paid", "condition": paid}],
    )
    return logic_of(Table.checked(table), Setting("duckdb", library), zone)


METRICS = [
    metric("A", "revenue", "1d", "paid"),
    metric("B", "orders", "7d", "paid"),
    metric("C", "revenue", "30d"),
    metric("D", "orders", "1d"),
]
SUMMARY = summary(*METRICS)


def test_a_changed_filter_ticks_the_metrics_that_share_it():
    choices = Choices(logic(SUMMARY, paid="paid and not refunded"), [logic(SUMMARY)])
    assert choices.settle(["A"]) == ("A", "B")
    tick = choices.ticks(["A"])["B"]
    assert (tick.locked, tick.reason) == (
        True,
        "It shares the changed business filter paid with A.",
    )
    assert choices.settle(["C"]) == ("C",)


def test_an_unchanged_filter_leaves_them_optional():
    choices = Choices(logic(SUMMARY), [logic(SUMMARY)])
    assert choices.settle(["A"]) == ("A",)
    assert not choices.ticks(["A"])["B"].locked


def test_a_changed_atomic_metric_spreads_and_so_does_a_unit():
    choices = Choices(logic(SUMMARY, revenue="sum(net)"), [logic(SUMMARY)])
    assert choices.settle(["C"]) == ("A", "C")
    assert choices.settle(["D"]) == ("A", "C", "D")
    assert choices.settle(["B"]) == ("B",)


def test_changed_and_resumed_fields_are_locked():
    old = fact(fields=[*fields("id", a="x+1", b="y", c="z"), {"name": "d", "paused": True}])
    new = fact(fields=fields("id", "d", a="x + 1 -- one more", b="y * 2", c="z"))
    choices = Choices(logic(new), [logic(old), logic(new)])
    assert [name for name, tick in choices.ticks([]).items() if tick.locked] == ["d", "b"]
    assert choices.settle(["c"]) == ("d", "b", "c")
    assert staleness(logic(new), logic(old).overlaid(logic(new), ["b"])).fields == ("d",)
    with pytest.raises(Refused, match="Choose from: d, a, b, c"):
        choices.settle(["id"])


@pytest.mark.parametrize(
    ("table", "zone", "cause"),
    [
        (fact(key=["id", "city"]), "UTC", "key"),
        (fact(fields=fields("city", "amount", id="id + 1")), "UTC", "key"),
        (fact(source="other"), "UTC", "source"),
        (fact(filter="amount > 0"), "UTC", "source"),
        (fact(), "Asia/Tokyo", "source"),
    ],
)
def test_a_changed_key_or_source_allows_only_the_whole_table(table, zone, cause):
    with pytest.raises(Refused, match=f"The {cause} has changed"):
        Choices(logic(table, zone), [logic(fact())]).settle(["amount"])


def test_a_field_or_a_filter_that_reads_a_changed_field_changes_with_it():
    def stale(condition):
        def table(rate):
            columns = fields("id", net=f"price * {rate}", tax="NET / 5", due="tax + 1")
            return fact(fields=columns + fields(price=f"price * {rate}", list="price"))

        return staleness(*(logic(table(rate) | {"filter": condition}) for rate in (2, 3)))

    assert stale("price > 0").fields == ("net", "tax", "due", "price")
    assert not stale("price > 0").whole_only
    assert stale("due > 0").whole_only == "The source has changed."
