"""Outputs of one dataflow that meet: in a step that they share, or in a table."""

from tests.engine import params
from tests.flows.building import formulas, read, step
from tests.flows.running import attempt, run, submit

IDS = "create table ids (id int); insert into ids values " + ", ".join(f"({n})" for n in range(50))


def test_outputs_get_the_same_rows_from_a_random_step(anywhere):
    anywhere.sql(IDS)
    dice = "rand()" if anywhere.source.kind == "mysql" else "random()"
    submit(
        anywhere,
        read("ids", "id"),
        step("rolled", "derive", "ids", columns=formulas(dice=dice)),
        step("shuffled", "sort", "rolled", order=["dice", "id"], limit=50),
        step("low", "filter", "shuffled", condition="dice < 0.5"),
        step("high", "filter", "shuffled", condition="dice >= 0.5"),
        step("train", "output", "low", mode="replace", table="train"),
        step("test", "output", "high", mode="append", table="test"),
    )
    run(anywhere)
    both = anywhere.sql("select id from train union all select id from test order by id")
    assert both == [(n,) for n in range(50)]


def test_two_names_of_one_table_are_refused_before_any_write(warehouse):
    warehouse.sql(IDS)
    submit(
        warehouse,
        read("ids", "id"),
        step("few", "filter", "ids", condition="id < 3"),
        step("first", "output", "ids", mode="refill", table="${name}"),
        step("second", "output", "few", mode="replace", table="main.ids"),
        params=params(name="IDS"),
    )
    assert "first writes this table too" in attempt(warehouse).error
    assert warehouse.sql("select count(*) from ids") == [(50,)]
