import pytest

from apps.errors import Refused
from apps.params.template import compile_script
from apps.studio.tables import tables_used
from apps.tables.definition import Setting
from apps.tables.flows.dataflow import Dataflow
from apps.tables.library import Library
from tests.engine import flow
from tests.flows.building import dataflow, formulas, read, step

T = read("t", "id:int", "city:varchar(9)", "day:date", "what")
U = read("u", "id:text", "city:text")


def problems(*steps, dialect="postgres"):
    ends = {each["name"] for each in steps if each["kind"] != "output"}
    outputs = [step(f"{name} out", "output", name) for name in sorted(ends)]
    found = Dataflow.checked({"steps": [*steps, *outputs]}).problems(Setting(dialect, Library()))
    return [(problem.name, problem.message) for problem in found]


def where(condition):
    return step("s", "filter", "t", condition=condition)


def sums(expression):
    return step("s", "aggregate", "t", by="city", columns=formulas(n=expression))


@pytest.mark.parametrize(
    ("bad", "field", "words"),
    [
        (where("cty = 'a'"), "condition", "no column cty. Did you mean city?"),
        (where("city = 1"), "condition", "city is text, but 1 is a number"),
        (where("id in (1, 'x')"), "condition", "id is a number, but 'x' is text"),
        (where("day between 1 and 2"), "condition", "day is a date or time"),
        (where("upper(city) + 1 > 0"), "condition", "a number is needed"),
        (where("sum(id) > 1"), "condition", "Aggregate step"),
        (where("rank() over () = 1"), "condition", "OVER"),
        (where("city"), "condition", "neither true nor false"),
        (where("id >"), "condition", "not valid SQL"),
        (where("1; drop table t"), "condition", "one expression"),
        (where("id" + " + 1" * 3000), "condition", "too deeply"),
        (where(""), "condition", "Write the condition"),
        (sums("id"), "columns[0].expression", "inside a function"),
        (sums("sum(city)"), "columns[0].expression", "a number is needed"),
        (step("s", "derive", "t", columns=formulas(a="1", A="2")), "columns[1].name", "Two"),
        (step("s", "derive", "t", columns=formulas(**{"长" * 22: "1"})), "", "too long"),
        (step("s", "select", "t", columns=["nope"]), "columns", "no column nope"),
        (step("s", "join", "t", keys="id"), "from", "Connect two steps"),
        (step("s", "join", ["t", "u"]), "keys", "must match"),
        (step("s", "join", ["t", "u"], keys="id"), "keys[0].right", "t.id is a number"),
        (step("s", "union", ["t", "u"]), "from", "t has day, what, and u has not"),
        (step("s", "filter", condition="true"), "from", "Connect a step"),
        (step("s", "filter", "gone"), "from", "no step gone"),
        (step("s", "filter", "s"), "from", "in a circle"),
        (step("s", "filter", "t out"), "from", "is an output"),
        (step("s", "sort", "t", limit="1 or 2"), "limit", "whole number"),
        (step("s", "deduplicate", "t", by="id", order="x"), "order[0].column", "no column x"),
        (step("s", "input", table="t"), "columns", "Choose the columns"),
        (step("s", "input", dataset="d"), "dataset", "no dataset d"),
        (step("s", "output", "t", mode="append"), "table", "Name a table"),
        (
            step("s", "output", "t", mode="date", table="x", date_column="id"),
            "date_column",
            "no dates",
        ),
    ],
)
def test_a_fault_is_marked_on_its_step_and_field(bad, field, words):
    [(name, message)] = problems(bad, T, U)
    assert name == f"steps[0].{field}".rstrip(".")
    assert message.startswith("Step s: ") and words in message


@pytest.mark.parametrize(
    "good",
    [
        where("day >= '2024-01-01' and id = '7' and id = '${n}' and id > ${n} and what = 1"),
        where("id in (select other from elsewhere) and day - day > 1"),
        sums("sum(id) filter (where day is null) / my_own_aggregate(id) + length(city)"),
        sums("percentile_cont(0.5) within group (order by id)"),
    ],
)
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_what_may_be_right_is_left_to_the_database(good, dialect):
    assert problems(good, T, dialect=dialect) == []


@pytest.mark.parametrize(
    ("steps", "outputs", "words"),
    [
        ([T], [], "Step t: Its rows go nowhere"),
        ([T, T], [], "listed twice"),
        ([T, step("o", "output", "t")], [{"name": "v", "output": "x"}], "x, which is no output"),
    ],
)
def test_submit_refuses_it(engine, steps, outputs, words):
    with pytest.raises(Refused, match=words):
        engine.apply(flow("w", dataflow("warehouse", *steps, outputs=outputs)))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "mysql"])
def test_lineage_sees_only_real_tables(dialect):
    outputs = [step(m, "output", "t", mode=m, table=f"dw.t_{m}") for m in ("replace", "date")]
    setting = Setting(dialect, Library(), frozenset({"date"}))
    script = Dataflow.checked({"steps": [T, *outputs]}).script(setting)
    used = tables_used(compile_script(script, "sql", dialect))
    assert [name[-1].text for name in used.read] == ["t"]
    assert [name[-1].text for name in used.written] == ["t_replace", "t_date"]
