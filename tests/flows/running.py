"""Dataflows run through the real engine."""

from tests.engine import flow, instance
from tests.flows.building import dataflow
from tests.tables.warehouse import ZONE, plan_time


def submit(warehouse, *steps, datasets=(), params=(), **more):
    task = dataflow(warehouse.source.name, *steps, **more)
    warehouse.engine.apply(flow("w", task, timezone=ZONE, params=params), datasets=datasets)


def attempt(warehouse, day="2024-03-01"):
    return instance(warehouse.engine.run("w", plan_time(day)), "mix").attempt


def run(warehouse, day="2024-03-01"):
    done = attempt(warehouse, day)
    assert done.state == "succeeded", done.error
    return done
