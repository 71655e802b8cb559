"""What the steps after a sort make of its order."""

from tests.flows.building import down, formulas, read, step
from tests.flows.running import run, submit

TABLE = """
create table sales (id int, city varchar(9), amount int);
insert into sales values (1, 'a', 10), (2, 'c', 70), (3, 'b', 30), (4, 'a', 50), (5, 'd', null)
"""
SALES = read("sales", "id", "city", "amount")
TOP = step("top", "sort", "sales", order=[down("amount")])


def results(warehouse, *steps):
    warehouse.sql(TABLE)
    submit(warehouse, *steps)
    return [result.data["rows"] for result in run(warehouse).results.order_by("pk")]


def test_the_order_reaches_deduplication_and_windows(anywhere):
    windows = formulas(
        amount="0 - id",
        place="row_number() over ()",
        above="lag(id) over (partition by city)",
        running="cast(sum(id) over (rows unbounded preceding) as integer)",
        lowest="last_value(id) over ()",
        own="count(amount) over (order by amount)",
    )
    cities, numbered, rising = results(
        anywhere,
        SALES,
        TOP,
        step("cities", "select", "top", columns=["city"]),
        step("once", "deduplicate", "cities"),
        step("first", "output", "once"),
        step("numbered", "derive", "top", columns=windows),
        step("second", "output", "numbered"),
        step("up", "sort", "sales", order="amount"),
        step("rising", "derive", "up", columns=formulas(least="first_value(id) over ()")),
        step("third", "output", "rising"),
    )
    assert cities == [["c"], ["a"], ["b"], ["d"]]
    assert [row[:-1] for row in numbered] == [
        [2, "c", -2, 1, None, 2, 5],
        [4, "a", -4, 2, None, 6, 5],
        [3, "b", -3, 3, None, 9, 5],
        [1, "a", -1, 4, 4, 10, 5],
        [5, "d", -5, 5, None, 15, 5],
    ]
    # Where an author's own ORDER BY puts NULL is the database's affair.
    assert [row[-1] for row in numbered[:4]] == [4, 3, 2, 1]
    assert {row[-1] for row in rising} == {1}


def test_a_structs_member_is_not_taken_for_the_sorted_column(warehouse):
    (rows,) = results(
        warehouse,
        SALES,
        TOP,
        step("packed", "derive", "top", columns=formulas(box="{'amount': id}")),
        step("unpacked", "derive", "packed", columns=formulas(inside="box.amount")),
        step("out", "output", "unpacked"),
    )
    assert [row[0] for row in rows] == [2, 4, 3, 1, 5]
