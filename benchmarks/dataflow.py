"""Dataflows against the same work in plain SQL. Run: python -m benchmarks.dataflow [--rows N]"""

import argparse
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any

from tests.flows.building import dataflow, down, formulas, read, step
from tests.server import Server

TARGET_RATIO = 1.1
TABLES = """
    create table events as
    select i as id, (hash(i) % 100000)::int as customer, (hash(i + 1) % 100000) / 100 as amount,
        ['new', 'paid', 'paid', 'lost'][1 + i % 4] as status, md5(i::varchar) as reference
    from range({rows}) as numbers(i);
    create table customers as
    select i::int as id, 'city ' || i % 500 as city from range(100000) as numbers(i)
"""
START = [
    read("events", "id", "customer", "amount", "status", "reference"),
    read("customers", "id", "city"),
    step("paid", "filter", "events", condition="status = 'paid'"),
    step("taxed", "derive", "paid", columns=formulas(gross="amount * 1.2")),
    step("both", "join", ["taxed", "customers"], keys=[{"left": "customer", "right": "id"}]),
]
JOINED = "from events e left join customers c on e.customer = c.id where status = 'paid'"
CASES: dict[str, tuple[list[dict[str, Any]], str]] = {
    "summary": (
        [
            step("sums", "aggregate", "both", by="city", columns=formulas(
                total="sum(gross)", orders="count(distinct reference)"
            )),
            step("top", "sort", "sums", order=[down("total")], limit=10),
            step("out", "output", "top"),
        ],
        f"select city, sum(amount * 1.2) as total, count(distinct reference) as orders {JOINED} "
        "group by city order by total desc limit 10",
    ),
    "latest": (
        [
            step("last", "deduplicate", "both", by="customer", order=[down("id")]),
            step("few", "select", "last", columns=["customer", "city", "gross", "reference"]),
            step("out", "output", "few", mode="replace", table="latest"),
        ],
        "create or replace table plain_latest as "
        f"select customer, city, amount * 1.2 as gross, reference {JOINED} "
        "qualify row_number() over (partition by customer order by e.id desc) = 1",
    ),
    "partition": (
        [
            step("few", "select", "both", columns=["id", "city", "gross"]),
            step("out", "output", "few", mode="date", table="days"),
        ],
        "create table if not exists plain_days (id bigint, city text, gross double, ds date);"
        "delete from plain_days where ds = '${sys_biz_day}';"
        "insert into plain_days select e.id, city, amount * 1.2, date '${sys_biz_day}' " + JOINED,
    ),
}  # fmt: skip


def flow(name: str, task: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "tasks": [task]}


def sql(script: str) -> dict[str, Any]:
    return {"name": "plain", "kind": "sql", "script": script}


def seconds(server: Server, workflow: str) -> float:
    """From the claim to the end, so with all that a dataflow does beside its script."""
    run = server.trigger("bench", workflow)
    server.wait(run, seconds=3600, every=0.2)
    [done] = server.instances(run).values()
    assert done["state"] == "succeeded", server.call(f"/instances/{done['id']}")["error"]
    start, end = (datetime.fromisoformat(done[name]) for name in ("started_at", "finished_at"))
    return (end - start).total_seconds()


def measure(server: Server, rows: int, rounds: int) -> dict[str, tuple[float, float]]:
    workflows = [flow("tables", sql(TABLES.format(rows=rows)))]
    for name, (steps, plain) in CASES.items():
        workflows.append(flow(f"{name} flow", dataflow("warehouse", *START, *steps)))
        workflows.append(flow(f"{name} plain", sql(plain)))
    server.apply("bench", *workflows)
    seconds(server, "tables")
    times = {}
    for name in CASES:
        # Each goes first in turn, or DuckDB's checkpoints could always fall to the same one.
        taken: dict[str, list[float]] = {"flow": [], "plain": []}
        for number in range(rounds + 1):
            for way in sorted(taken, reverse=bool(number % 2)):
                taken[way].append(seconds(server, f"{name} {way}"))
        # The first round only warms up.
        times[name] = mean(taken["flow"][1:]), mean(taken["plain"][1:])
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home").start()
        try:
            times = measure(server, options.rows, options.rounds)
        finally:
            server.stop()
    for name, (ours, plain) in times.items():
        print(f"{name:10} dataflow {ours:6.2f} s   plain SQL {plain:6.2f} s   {ours / plain:.2f}x")
    print(f"Target: within {TARGET_RATIO}x")
    return int(any(ours > plain * TARGET_RATIO for ours, plain in times.values()))


if __name__ == "__main__":
    sys.exit(main())
