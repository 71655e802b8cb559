"""Steps in few words, and dataflows run through the real engine."""

from tests.engine import flow, instance
from tests.tables.warehouse import ZONE, plan_time


def step(name, kind, source=(), **settings):
    return {"name": name, "kind": kind, "from": source, **settings}


def read(table, *columns, name=None, **settings):
    typed = [dict(zip(("name", "type"), each.split(":"), strict=False)) for each in columns]
    return step(name or table, "input", table=table, columns=typed, **settings)


def formulas(**expressions):
    return [{"name": name, "expression": text} for name, text in expressions.items()]


def down(column):
    return {"column": column, "descending": True}


def dataflow(source, *steps, name="mix", **more):
    return {
        "name": name,
        "kind": "dataflow",
        "source": source,
        "dataflow": {"steps": steps},
        **more,
    }


def submit(warehouse, *steps, datasets=(), params=(), **more):
    task = dataflow(warehouse.source.name, *steps, **more)
    warehouse.engine.apply(flow("w", task, timezone=ZONE, params=params), datasets=datasets)


def attempt(warehouse, day="2024-03-01"):
    return instance(warehouse.engine.run("w", plan_time(day)), "mix").attempt


def run(warehouse, day="2024-03-01"):
    done = attempt(warehouse, day)
    assert done.state == "succeeded", done.error
    return done
