"""Backfills on a real server, with real workers."""

import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.engine import flow, params, shell, sql
from tests.server import ENDED, Server, eventually

FILES = '"$DATELOOM_FILES"'
AWAIT_GATE = f"until [ -e {FILES}/open ]; do sleep 0.05; done"
OPEN_GATE = flow("open", shell("open", f"touch {FILES}/open"))
RUN_CLICK = """
from apps.runs.triggers import run_draft
print(run_draft(user=User.objects.get(), workflow=Workflow.objects.get(name="clicked")).pk)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("backfill") / "home").migrated()
    yield server.start("--workers", "2")
    server.stop()


def start(server, project, first, last, **body):
    body = {"workflow": "w", "dates": {"from": first, "to": last}} | body
    return server.call(f"/projects/{project}/backfills", body)["id"]


def instances(server, backfill, state=""):
    query = f"&state={state}" if state else ""
    return server.call(f"/backfills/{backfill}/instances?limit=1000{query}")["items"]


def outcome(server, backfill):
    def ended():
        state = server.call(f"/backfills/{backfill}")["state"]
        return state in ENDED and state

    return eventually(ended, 60)


def change_database(server, statement, *values):
    with closing(sqlite3.connect(server.home / "dateloom.db", timeout=30)) as database, database:
        database.execute(statement, values)


def run_last_midnight(server, project, workflow):
    """As if the workflow had been submitted before it, and the scheduler had been down since."""
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    change_database(
        server,
        "update studio_workflow set eras = json_set(eras, '$.eras[0].since', ?), next_due = ?, "
        "switched_on_at = null where name = ?",
        (midnight - timedelta(hours=1)).isoformat(),
        f"{midnight:%F %T}",
        workflow,
    )
    path = f"/projects/{project}/runs?trigger=scheduled"
    return server.wait(eventually(lambda: server.call(path)["items"])[0]["id"])


def test_the_11th_and_13th_start_together_and_the_12th_after_the_11th(server):
    server.apply("seed", flow("w", shell("a", AWAIT_GATE)), OPEN_GATE)
    backfill = start(server, "seed", "2024-01-11", "2024-01-13", groups=2)
    eventually(lambda: len(instances(server, backfill, "running")) == 2)
    assert [i["business_date"] for i in instances(server, backfill)] == ["2024-01-11", "2024-01-13"]
    server.trigger("seed", "open")
    assert outcome(server, backfill) == "succeeded"
    first, _, second = instances(server, backfill)
    assert second["business_date"] == "2024-01-12"
    assert second["started_at"] >= first["finished_at"]


def test_a_backfilled_date_leaves_the_script_and_rows_of_its_scheduled_run(server):
    task = sql(
        "day",
        "select '${bizdate}' as day, '${sys_plan_datetime}' as planned, '${region}' as region",
    )
    schedule = {"kind": "daily", "values": {"region": "scheduled"}}
    workflow = flow("nightly", task, schedule=schedule, params=params(region="default"))
    server.apply("same", workflow, timezone="UTC")
    scheduled = server.instances(run_last_midnight(server, "same", "nightly")["id"])["day"]
    day = scheduled["business_date"]
    backfill = start(server, "same", day, day, workflow="nightly")
    assert outcome(server, backfill) == "succeeded"
    [again] = instances(server, backfill)
    before, after = (server.call(f"/instances/{each['id']}") for each in (scheduled, again))
    assert (after["script"], after["results"]) == (before["script"], before["results"])
    assert after["results"][0]["rows"][0][::2] == [day.replace("-", ""), "scheduled"]


def test_other_runs_start_while_it_fills_the_workers_and_nothing_of_it_after_stop(server):
    server.apply(
        "full",
        flow("w", shell("a", "sleep 600"), shell("b", after=["a"])),
        flow("tonight", shell("t"), schedule="0 0 * * *"),
        flow("clicked", shell("c")),
        timezone="UTC",
    )
    backfill = start(server, "full", "2024-01-01", "2024-01-08", groups=4)
    eventually(lambda: len(instances(server, backfill, "running")) == 2)
    assert run_last_midnight(server, "full", "tonight")["state"] == "succeeded"
    clicked = server.command("shell", "--verbosity", "0", "--command", RUN_CLICK).stdout
    assert server.wait(int(clicked))["state"] == "succeeded"
    server.call(f"/backfills/{backfill}/stop", {})
    assert outcome(server, backfill) == "stopped"
    made = instances(server, backfill)
    assert ({i["state"] for i in made}, len(made)) == ({"stopped"}, 8)
    assert sum(i["attempts"] for i in made) == 2


def test_it_advances_while_more_urgent_work_is_always_waiting(server):
    crowd = flow("crowd", *(shell(f"t{n}", "sleep 0.2") for n in range(600)))
    server.apply("busy", flow("w", shell("a")), crowd)
    run = server.trigger("busy", "crowd")
    assert outcome(server, start(server, "busy", "2024-01-01", "2024-01-03")) == "succeeded"
    assert server.call(f"/runs/{run}")["state"] == "running"
    server.call(f"/runs/{run}/stop", {})
    server.wait(run)


def test_killed_halfway_it_finishes_with_no_slot_skipped_or_repeated(server):
    tally = f"echo ${{bizdate}} >> {FILES}/tally"
    halfway = f"[ ${{bizdate}} != 20240103 ] || {{ {AWAIT_GATE}; }}"
    tasks = shell("a", tally), shell("b", halfway, after=["a"], retries=1)
    server.apply(
        "kill", flow("w", *tasks), OPEN_GATE, flow("read", shell("r", f"cat {FILES}/tally"))
    )
    backfill = start(server, "kill", "2024-01-01", "2024-01-06")
    eventually(lambda: [i["state"] for i in instances(server, backfill)][5:] == ["running"])
    server.processes[0].kill()
    server.stop()
    # Spares the test the wait for the dead worker's lease.
    change_database(server, "update runs_process set lease_until = '2000-01-01 00:00:00'")
    server.start("--workers", "2")
    server.trigger("kill", "open")
    assert outcome(server, backfill) == "succeeded"
    assert Counter(i["attempts"] for i in instances(server, backfill)) == {1: 11, 2: 1}
    read = server.instances(server.wait(server.trigger("kill", "read"))["id"])["r"]
    log = server.call(f"/instances/{read['id']}/log")
    assert log.split() == [f"2024010{day}" for day in range(1, 7)]
