import signal
import sqlite3
import stat
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from config.cli import require_python
from tests.engine import flow, shell, sql
from tests.server import Server, alive, descendants_with, eventually

LEASE = 5


def test_a_first_start_is_private_and_makes_no_project(fresh, tmp_path):
    (fresh.home / "dateloom.db").unlink()
    fresh.start()
    assert len(fresh.password) >= 20
    assert stat.S_IMODE(fresh.home.stat().st_mode) == 0o700
    fresh.call("/projects/demo/runs", expect=404)

    other = Server(tmp_path / "other")
    port = str(urlsplit(fresh.url).port)
    busy = other.command("start", "--port", port, check=False)
    assert busy.stderr == f"CommandError: Port {port} is in use. Choose another with --port.\n"
    for key in ("keys/secret", "keys/encryption"):
        assert (fresh.home / key).read_text() != (other.home / key).read_text()
    assert "already running" in fresh.command("start", "--port", "0", check=False).stderr
    assert "Set REDIS_URL" in fresh.command("worker", check=False).stderr
    assert "no active user named bob" in fresh.command("token", "bob", check=False).stderr

    fresh.stop()
    fresh.start("--demo")
    assert fresh.output.count("Password:") == 1
    fresh.call("/projects/demo/runs", expect=404)


def test_the_demo_runs(fresh):
    fresh.start("--demo")
    [run] = fresh.call("/projects/demo/runs?trigger=manual")["items"]
    assert fresh.wait(run["id"])["state"] == "succeeded"
    fresh.apply("demo", flow("days", sql("days", "select count(distinct day) from orders")))
    for workflow, rows in (("days", 1), ("best_sellers", 5)):
        run = fresh.wait(fresh.trigger("demo", workflow))
        [result] = fresh.call(f"/instances/{fresh.instances(run['id'])[workflow]['id']}")["results"]
        assert len(result["rows"]) == rows
        assert workflow != "days" or result["rows"] == [[60]]

    asked = {"workflow": "daily_sales", "dates": {"from": "2024-01-01", "to": "2024-01-04"}}
    backfill = f"/backfills/{fresh.call('/projects/demo/backfills', asked | {'groups': 4})['id']}"
    eventually(lambda: fresh.call(backfill)["state"] == "succeeded", every=0.1)
    counts = "select count(distinct day), count(*) - count(distinct id) from orders"
    fresh.apply("demo", flow("days", sql("days", counts)))
    run = fresh.wait(fresh.trigger("demo", "days"))
    [result] = fresh.call(f"/instances/{fresh.instances(run['id'])['days']['id']}")["results"]
    assert result["rows"] == [[60 + 63, 0]]


def test_an_old_python_gets_one_line(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 9, 2))
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 or later, and this is Python 3\.9"):
        require_python()


def test_ctrl_c_leaves_nothing_running_and_loses_no_run(fresh):
    fresh.start("--workers", "1")
    slow = shell("slow", 'test -e "$DATELOOM_FILES/again" || sleep 600', after=["q"], retries=1)
    prepare = sql("q", "select 1")
    fresh.apply("p", flow("w", prepare, slow), flow("mark", shell("m", "echo made it")))
    run = fresh.trigger("p", "w")
    [server] = fresh.processes
    children = descendants_with(server, "sleep")
    queued = fresh.trigger("p", "mark")

    server.send_signal(signal.SIGINT)

    assert server.wait(20) == 0
    assert alive(children) == []
    next(fresh.home.glob("files/*")).joinpath("again").touch()
    fresh.start()
    assert fresh.wait(queued)["state"] == fresh.wait(run)["state"] == "succeeded"
    assert fresh.instances(run)["slow"]["attempts"] == 2
    assert "Traceback" not in fresh.output


def test_stop_shows_only_once_the_processes_are_gone(fresh):
    fresh.start()
    fresh.apply("p", flow("w", shell("a", "sleep 600 & sleep 600"), shell("b", after=["a"])))
    run = fresh.trigger("p", "w")
    sleepers = [p for p in descendants_with(fresh.processes[0], "sleep") if p.name() == "sleep"]
    fresh.call(f"/runs/{run}/stop", {})
    assert fresh.wait(run)["state"] == "stopped"
    assert alive(sleepers) == []
    assert fresh.instances(run)["b"]["attempts"] == 0


def test_endless_output_is_cut_and_says_so(fresh):
    fresh.start()
    tasks = shell("log", "yes"), sql("rows", "select * from range(1000000000)")
    fresh.apply("p", flow("w", *tasks))
    run = fresh.trigger("p", "w")
    log, rows = (fresh.instances(run)[name]["id"] for name in ("log", "rows"))
    eventually(lambda: fresh.instances(run)["rows"]["state"] == "succeeded")
    eventually(lambda: "The log is cut here" in fresh.call(f"/instances/{log}/log"), every=0.2)
    [result] = fresh.call(f"/instances/{rows}")["results"]
    assert result["truncated"]
    assert f"{len(result['rows']):,}" in result["note"]


def test_after_kill_9_the_attempt_is_lost_and_its_processes_end(fresh):
    fresh.environment["DATELOOM_LEASE_SECONDS"] = str(LEASE)
    fresh.start()
    fresh.apply("p", flow("w", shell("a", "sleep 600")))
    run = fresh.trigger("p", "w")
    children = descendants_with(fresh.processes[0], "sleep")
    fresh.processes[0].kill()
    eventually(lambda: not alive(children))
    fresh.start()
    assert fresh.wait(run, every=0.5)["state"] == "failed"
    assert "Lost" in fresh.call(f"/instances/{fresh.instances(run)['a']['id']}")["error"]


def test_a_write_that_outlasts_the_lease_ends_no_task(fresh):
    fresh.environment["DATELOOM_LEASE_SECONDS"] = str(LEASE)
    fresh.start()
    fresh.apply("p", flow("w", shell("a", 'until test -e "$DATELOOM_FILES/go"; do sleep 1; done')))
    run = fresh.trigger("p", "w")
    descendants_with(fresh.processes[0], "sleep")
    with closing(sqlite3.connect(fresh.home / "dateloom.db", timeout=20)) as database:
        database.execute("begin immediate")
        time.sleep(LEASE + 1)
    next(fresh.home.glob("files/*")).joinpath("go").touch()
    assert fresh.wait(run)["state"] == "succeeded"
