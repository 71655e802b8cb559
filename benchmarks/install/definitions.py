"""The workflows, as project documents give them.

They come in families of ten, in which each waits for an earlier one. A family's first waits for
`core`, the largest workflow, or in some for nothing.
"""

from random import Random
from typing import Any

from benchmarks.install import Size
from tests.flows.building import dataflow, read, step

Document = dict[str, Any]

CORE = "core"
FAMILY = 10
HOURLY_ONE_IN = 100
SUBJECTS = ("orders", "users", "stock", "payments", "traffic", "shipping", "ads", "returns")
LAYERS = ("ods", "dwd", "dws", "ads")
STEPS = ("load", "clean", "join", "sum", "rank", "check", "export")
OWNERS = ("admin", "developer", "ann", "bo", "chen")
# Its task waits a week to try again, so what waits for it stays waiting.
PATIENT = {"retries": 1, "retry_delay": 7 * 24 * 3600}

SQL = """\
-- 每日汇总: {name}
create table if not exists {table} (day date, city varchar, amount double);
delete from {table} where day = '${{day}}';
insert into {table}
select day, city, sum(amount) as amount
from {origin}
where day = '${{day}}' and city <> '${{test_city}}'
group by day, city;
"""
FEED = "(select date '${day}' as day, 'city ' || range as city, range as amount from range(9)) feed"
SCRIPTS = {
    "shell": 'set -e\necho "{name}: exporting ${{day}}"\n',
    "python": 'rows = range(100)\nprint(f"{name}: checked {{len(rows)}} rows of ${{day}}")\n',
}
GLOBALS = [
    {"name": "test_city", "value": "Nowhere"},
    *({"name": f"limit_{n}", "value": str(n * 100)} for n in range(20)),
]
SHELVES = {
    "datasets": [{"name": "sold", "source": "warehouse", "table": "orders"}],
    "business_filters": [{"name": "paid", "condition": "id > 0"}],
}


def sizes_of(size: Size, random: Random) -> list[int]:
    """A twentieth of the tasks are in the first workflow. Most others are small."""
    core = max(2, size.tasks // 20)
    counts = [core] + [1] * (size.workflows - 1)
    others = range(1, size.workflows)
    weights = [0.1 if is_hourly(n) else min(random.lognormvariate(0, 1), 15) for n in others]
    for number in random.choices(others, weights, k=max(0, size.tasks - sum(counts))):
        counts[number] += 1
    return counts


def is_hourly(number: int) -> bool:
    return number % HOURLY_ONE_IN == FAMILY - 1


def workflows_of(size: Size, random: Random) -> list[Document]:
    made: list[Document] = []
    for number, count in enumerate(sizes_of(size, random)):
        family, place = divmod(number, FAMILY)
        subject, layer = SUBJECTS[family % len(SUBJECTS)], LAYERS[place * len(LAYERS) // FAMILY]
        name = f"{layer}_{subject}_{number}" if number else CORE
        minute = 60 + (number > 0) * 30 + place * 30 + family % 4 * 5
        schedule, upstream = f"{minute % 60} {minute // 60} * * *", None
        if is_hourly(number):
            schedule = f"{random.randrange(60)} * * * *"
        elif place and random.random() < 0.7:
            upstream = made[number - random.randint(1, place)]
        elif family % 2 and not place:
            upstream = made[0]
        tasks = tasks_of(name, count, upstream, random, sql=not is_hourly(number))
        if number % FAMILY == 1:
            tasks[0] |= PATIENT
        made.append(workflow(name, tasks, schedule) | {"folder": f"{subject}/team_{family % 7}"})
        made[-1]["owner"] = OWNERS[family % len(OWNERS)]
    return made


def workflow(name: str, tasks: list[Document], schedule: str) -> Document:
    day = {"name": "day", "value": "sys_biz_day", "type": "DATE"}
    return {"name": name, "schedule": schedule, "params": [day], "tasks": tasks}


def tasks_of(
    flow: str, count: int, upstream: Document | None, random: Random, *, sql: bool = True
) -> list[Document]:
    """A graph about as deep as it is wide. SQL reads the table of the task that it waits for."""
    tasks: list[Document] = []
    width = round(count**0.5) * 2
    for number in range(count):
        name = f"{STEPS[number * len(STEPS) // count]}_{flow}_{number}"
        near = tasks[-width:]
        parents = random.sample(near, min(len(near), random.choice((1, 1, 2))))
        after = [parent["name"] for parent in parents]
        if upstream and not number:
            parents = [random.choice(upstream["tasks"])]
            after = [f"{upstream['name']}.{parents[0]['name']}"]
        kind = random.choices(("sql", "shell", "python"), (6 * sql, 3, 1))[0]
        tables = [f"t_{parent['name']}" for parent in parents if parent["kind"] == "sql"]
        script = SCRIPTS.get(kind, SQL).format(
            name=name, table=f"t_{name}", origin=tables[0] if tables else FEED
        )
        tasks.append({"name": name, "kind": kind, "script": script, "after": after})
    return tasks


def comment(kind: str, text: str) -> str:
    return f"{'--' if kind == 'sql' else '#'} {text}\n"


def revised(document: Document, revision: int, random: Random) -> Document:
    task = random.choice(document["tasks"])
    task["script"] += comment(task["kind"], f"Revision {revision}")
    return document


def defined_workflow() -> Document:
    """One task of each kind that has an editor of its own. It has no schedule."""
    table = {"kind": "dimension", "name": "dim_order", "from": "orders", "key": ["id"]}
    tasks = [
        {"name": "table", "kind": "table", "table": table | {"fields": ["id"]}},
        {"name": "dataset", "kind": "dataset", "dataset": "sold"},
        dataflow(
            "warehouse",
            read("orders", "id", name="rows"),
            step("out", "output", "rows"),
            name="dataflow",
        ),
    ]
    return {"name": "defined", "tasks": tasks}
