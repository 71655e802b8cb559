"""Lineage and versions in a large project. Run: python -m benchmarks.lineage [--tasks 10000]"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.server import Server
from tests.visitor import Browser

WORKFLOW_SIZE = 1_000
SCRIPT = """insert into t{n}
with recent as (select * from t{before} where day >= date '2024-01-01')
select r.city, sum(r.amount) as amount from recent r join cities c using (city) group by 1"""


def workflow(first: int, size: int) -> dict[str, object]:
    tasks = [
        {
            "name": f"task{n}",
            "kind": "sql",
            "script": SCRIPT.format(n=n, before=n - 1),
            "after": [f"task{n - 1}"] if n > first else [],
        }
        for n in range(first, first + size)
    ]
    return {"name": f"from{first}", "schedule": "0 2 * * *", "tasks": tasks}


def report(label: str, act: Callable[[], object]) -> None:
    start = time.perf_counter()
    act()
    print(f"{label:<42}{(time.perf_counter() - start) * 1000:8,.0f} ms")


def measure(server: Server, tasks: int) -> None:
    size = min(tasks, WORKFLOW_SIZE)
    workflows = [workflow(first, size) for first in range(0, tasks, size)]
    report(f"apply {tasks:,} SQL tasks", partial(server.apply, "large", *workflows))
    browser = Browser(server)
    for label, path in {
        "first lineage page": "lineage/",
        "reading the rest of the SQL behind it": "lineage/rest/",
        "first page after a Submit": "lineage/",
        "lineage page": "lineage/",
        "a table that every task reads": "lineage/?source=1&table=cities",
        "a task, to depth 10": f"lineage/?task={size // 2}&depth=10",
        "search": "lineage/search/?q=t12",
        f"versions of {size:,} tasks": "studio/workflows/1/versions/",
    }.items():
        report(label, partial(browser.send, f"/p/large/{path}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home")
        try:
            measure(server.start(), tasks)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
