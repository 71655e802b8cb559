"""One instance against date by date: `python -m benchmarks.tables [--events N] [--days N]`.

Set up as `benchmarks.engine` is. Each way fills a fact table of its own on the embedded DuckDB,
and then writes it again. The events are stored in the order of their time, which is the best case
for date by date; `--shuffled` stores them in no order.
"""

import argparse
import time
from datetime import timedelta

from benchmarks.backfill import FIRST, asking
from benchmarks.engine import launched
from tests.server import ENDED, Server, eventually

PROJECT, TARGET = "events", 5
LONGEST_SECONDS = 3_600
WAYS = {"date_by_date": {}, "one_instance": {"one_instance": True}}


def rows_of(server: Server, script: str) -> list[list[object]]:
    task = {"name": "sql", "kind": "sql", "script": script}
    server.apply(PROJECT, {"name": "asking", "tasks": [task]})
    run_id = server.trigger(PROJECT, "asking")
    server.wait(run_id, seconds=LONGEST_SECONDS)
    instance = server.call(f"/instances/{server.instances(run_id)['sql']['id']}")
    assert instance["state"] == "succeeded", instance["error"]
    return instance["results"][-1]["rows"] if instance["results"] else []


def make_events(server: Server, count: int, days: int, *, shuffled: bool) -> None:
    seconds = int(timedelta(days).total_seconds())
    second = f"hash(n) % {seconds}" if shuffled else f"n * {seconds} // {count}"
    rows_of(
        server,
        f"""create table events as
        select n as id, timestamp '{FIRST}' + to_seconds({second}) as created_at,
               n % 100000 as customer_id, n % 997 as amount, n % 7 as discount
        from range({count}) as numbers(n)""",
    )


def define_tables(server: Server) -> None:
    fields = ["id", "customer_id", "created_at", {"name": "net", "expression": "amount - discount"}]
    table = {"kind": "fact", "from": "events", "key": "id", "event_time": "created_at"}
    tasks = [
        {"name": way, "kind": "table", "table": table | {"name": way, "fields": fields}}
        for way in WAYS
    ]
    server.apply(PROJECT, {"name": "dw", "tasks": tasks})


def seconds_for(server: Server, way: str, days: int) -> float:
    began = time.perf_counter()
    body = asking(days, task=f"dw.{way}", on_failure="go_on", **WAYS[way])
    path = f"/backfills/{server.call(f'/projects/{PROJECT}/backfills', body)['id']}"
    eventually(lambda: server.call(path)["state"] in ENDED, LONGEST_SECONDS, every=0.05)
    seconds = time.perf_counter() - began
    assert server.call(path)["state"] == "succeeded", server.output
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--shuffled", action="store_true")
    options = parser.parse_args()
    with launched() as server:
        make_events(server, options.events, options.days, shuffled=options.shuffled)
        define_tables(server)
        print(f"{options.events:,} events over {options.days:,} days; the target is {TARGET} times")
        for label in ("first written", "written again"):
            slow, quick = (seconds_for(server, way, options.days) for way in WAYS)
            print(
                f"{label}: date by date {slow:.1f} s, one instance {quick:.1f} s, "
                f"{slow / quick:.1f} times",
                flush=True,
            )
        digest = "select count(*), bit_xor(hash(id, customer_id, created_at, net, ds)) from {}"
        first, second = (rows_of(server, digest.format(way)) for way in WAYS)
        assert first == second, "The two tables differ."
        assert first[0][0] == options.events


if __name__ == "__main__":
    main()
