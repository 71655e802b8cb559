"""Global parameters in a project of 10,000 tasks. Run: python -m benchmarks.global_parameters

It uses the tests' settings, so TEST_DATABASE_URL moves it to a test database on PostgreSQL.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from itertools import count

import django

from benchmarks.dialog import digests

PAGE = "/p/bench/parameters/"
GLOBALS = 100
TASKS_A_WORKFLOW = 10
REPEATS = 5


def build(workflows: int) -> None:
    """Every task reads `region`, one in a hundred each numbered global, and none `unused`."""
    from apps.projects.models import User
    from apps.studio.apply import apply_document
    from apps.studio.project_document import ProjectDocument

    def task(number: int) -> dict[str, object]:
        script = f"echo ${{region}} ${{g{number % GLOBALS}}} ${{day}} ${{part}}"
        part = {"name": "part", "value": f"{number}/$[yyyyMMdd,-1d]"}
        return {"name": f"t{number}", "kind": "shell", "script": script, "params": [part]}

    document = {
        "project": "bench",
        "params": [
            {"name": "region", "value": "east"},
            {"name": "unused", "value": "1"},
            {"name": "password", "value": "not a real one", "secret": True},
            *({"name": f"g{n}", "value": f"{n}-$[yyyyMMdd]"} for n in range(GLOBALS)),
        ],
        "workflows": [
            {
                "name": f"w{w}",
                "params": [{"name": "day", "value": "sys_biz_day"}],
                "tasks": [task(w * TASKS_A_WORKFLOW + t) for t in range(TASKS_A_WORKFLOW)],
            }
            for w in range(workflows)
        ],
    }
    root = User.objects.create(username="root", is_superuser=True)
    apply_document(user=root, document=ProjectDocument.checked(document))


def measure() -> None:
    from django.test import Client

    from apps.projects.models import User

    client, values = Client(SERVER_NAME="localhost"), map(str, count(time.time_ns()))
    client.force_login(User.objects.get(username="root"))

    def post(path: str, **body: object) -> int:
        return client.post(PAGE + path, body, "application/json").status_code

    def save(name: str) -> int:
        edits = {name: {"value": next(values)}}
        return post("", edits=edits, action={"do": "save", "name": name}, known=known)

    top = digests(client.get(PAGE).text)
    known = digests("".join(client.post(PAGE, {}, "application/json").json()["rows"].values()))
    steps: dict[str, Callable[[], int]] = {
        "the page": lambda: client.get(PAGE).status_code,
        "its other rows": lambda: post("", known=top),
        "a keystroke": lambda: post("", edits={"g7": {"value": next(values)}}, known=known),
        "usage, by no task": lambda: post("usage/", name="unused"),
        "usage, by 1 task in 100": lambda: post("usage/", name="g7"),
        "usage, by every task": lambda: post("usage/", name="region"),
        "review, for every task": lambda: post("usage/", name="region", changes={"value": "x"}),
        "save, for 1 task in 100": lambda: save("g7"),
        "save, for every task": lambda: save("region"),
        "who may use a secret": lambda: client.get(f"{PAGE}audience/?name=password").status_code,
    }
    print(f"{'first':>9}{'median':>10}")
    for label, step in steps.items():
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            assert step() == 200
            times.append((time.perf_counter() - start) * 1000)
        print(f"{times[0]:6.0f} ms{statistics.median(times):7.0f} ms  {label}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workflows", type=int, default=1_000)
    workflows = parser.parse_args().workflows
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.test.utils import setup_databases, teardown_databases

    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        build(workflows)
        measure()
    finally:
        teardown_databases(databases, verbosity=0)


if __name__ == "__main__":
    main()
