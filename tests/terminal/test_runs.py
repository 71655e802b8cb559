import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from apps.projects.tokens import issue_token
from apps.runs.attempts import append_log
from apps.runs.models import Process, Run
from tests.engine import flow, noop, params, shell
from tests.server import MANAGE
from tests.terminal.folders import contents


@pytest.fixture
def meanwhile(monkeypatch):
    """Takes the steps that happen while a command pauses, one for each pause."""
    steps = []
    clock = type("Clock", (), {"monotonic": lambda: 0, "sleep": lambda _: steps.pop(0)()})
    monkeypatch.setattr("apps.api.terminal.runs.time", clock)
    monkeypatch.setattr("apps.api.terminal.backfills.time", clock)
    return steps


def test_run_waits_and_exits_as_the_run_ended(engine, dateloom, meanwhile):
    tasks = shell("a", "echo ${x} ${sys_biz_day}"), shell("b", "exit ${x}", after=["a"])
    engine.apply(flow("每日 w", *tasks, params=params(x="0")))
    meanwhile.append(engine.work)
    ran = dateloom("run", "shop", "每日 w", "--follow", "--plan-time", "2024-03-01T02:00")
    run = Run.objects.get()
    assert ran.out.startswith(f"{run.pk}\na | 0 2024")
    assert ran.err == f"a: succeeded.\nb: succeeded.\nRun {run.pk}: succeeded.\n"
    assert dateloom("logs", run.pk, "a").out.startswith("0 2024")
    assert "It has a, b" in dateloom("logs", run.pk, "c", expect=2).err

    meanwhile.append(engine.work)
    failed = dateloom("run", "shop", "每日 w", "--wait", "--param", "x=7", expect=1)
    assert "b: failed. " in failed.err
    meanwhile.append(lambda: engine.act("stop", Run.objects.latest("pk")))
    dateloom("run", "shop", "每日 w", "--wait", expect=3)
    assert "goes on" in dateloom("run", "shop", "每日 w", "--timeout", "0", expect=5).err
    dateloom("run", "shop", "nothing", expect=2)
    Process.objects.all().delete()
    assert "No worker" in dateloom("run", "shop", "每日 w", "--wait", expect=4).err
    assert Run.objects.count() == 4


def test_following_prints_each_line_once_and_whole(engine, dateloom, meanwhile):
    engine.apply(flow("w", shell("a"), shell("b")))
    run, a, b = engine.trigger("w"), engine.claim(), engine.claim()
    for claim, text in (a, "one\ntw"), (b, "other\n"), (a, "o\nend"):
        meanwhile.append(lambda claim=claim, text=text: append_log(claim.attempt.pk, text))
    meanwhile.append(lambda: (engine.finish(a), engine.finish(b)))
    assert dateloom("logs", run.pk, "-f").out == "a | one\nb | other\na | two\na | end\n"


def test_a_server_is_reached_with_a_token_and_no_data_folder(
    engine, dateloom, live_server, people, monkeypatch, tmp_path, meanwhile
):
    engine.apply(flow("w", noop("a"), shell("b", "echo hello"), schedule="0 2 * * *"))
    dateloom("export", "shop", "local")
    monkeypatch.setenv("DATELOOM_SERVER", f"{live_server.url}/")
    monkeypatch.setenv("DATELOOM_TOKEN", "wrong")
    assert "not take the token" in dateloom("export", "shop", expect=2).err
    monkeypatch.setenv("DATELOOM_TOKEN", issue_token(people["developer"]) + "\n")
    dateloom("export", "shop")
    assert contents("shop") == contents("local")
    assert "1 workflow unchanged" in dateloom("apply", "shop").out
    run_id = dateloom("run", "shop", "w").out.strip()
    engine.work()
    assert dateloom("logs", run_id, "--follow").out == "b | hello\n"

    dates = "shop", "w.b", "--from", "2024-01-01", "--to", "2024-01-02"
    assert "2024-01-01, 2024-01-02" in dateloom("backfill", *dates, "--preview").out
    meanwhile.extend([engine.pretend] * 5)
    assert dateloom("backfill", *dates).out.endswith("2/2, succeeded\n")
    meanwhile[:] = [lambda: engine.pretend(failing=["b"])] * 5
    assert "b failed on 2024-01-01" in dateloom("backfill", *dates, expect=1).out

    command = [*MANAGE, "eval", "$[yyyy-MM-dd-1]", "--plan-time", "2024-03-01T02:00"]
    environment = os.environ | {"DATELOOM_HOME": str(tmp_path / "home")}
    assert subprocess.check_output(command, env=environment, text=True) == "2024-02-29\n"
    assert not (tmp_path / "home").exists()


def test_no_header_passes_for_a_local_command(client):
    assert client.get("/api/v1/runs/1", headers={"dateloom.command": "True"}).status_code == 401


def test_the_token_does_not_follow_a_redirect(dateloom, monkeypatch):
    paths = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    monkeypatch.setenv("DATELOOM_TOKEN", "dl_x")
    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            refusal = dateloom("logs", 1, "--server", address, expect=2).err
        finally:
            server.shutdown()
    assert "redirects to /elsewhere" in refusal
    assert len(paths) == 1
