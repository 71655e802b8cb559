import io
import os
import pty
import signal
import subprocess
from functools import partial

import pytest
from django.core.management import CommandError, call_command

from apps.backfills.models import Backfill
from tests.engine import flow, params, shell
from tests.server import MANAGE

RANGE = ("--from", "2024-01-11", "--to", "2024/1/13")
SALES = flow(
    "sales",
    shell("load", 'sleep ${nap}; test "${dt}" != "${bad}"'),
    shell("report", "echo ${dt}", after=["load"]),
    schedule="0 2 * * *",
    params=params(dt="sys_biz_day", bad="never", nap="0"),
)


def test_the_exit_code_tells_the_outcome_and_ctrl_c_leaves_it_running(fresh):
    fresh.start().apply("shop", SALES)
    command = ("backfill", "shop", "sales.load", *RANGE)

    done = fresh.command(*command, "--downstream", "all", "--groups", "2", "--name", "fix")
    assert done.stdout.startswith("6 instances: 2 tasks on 3 dates in 2 groups")
    assert done.stdout.endswith("100%  6/6, succeeded\nfix succeeded.\n")

    held = fresh.command(*command, "--param", "bad=2024-01-12", check=False)
    assert held.returncode == 1
    assert "load failed on 2024-01-12" in held.stdout
    assert "is held at 2024-01-12" in held.stdout

    def watch_in_a_terminal():
        screen, device = pty.openpty()
        slow = [*MANAGE, *command, "--param", "nap=60", "--key", "slow"]
        # Tests started in the background pass on an ignored Ctrl-C, which a terminal would not.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = subprocess.Popen(slow, env=fresh.environment, stdout=device, preexec_fn=heed)
        fresh.processes.append(process)
        os.close(device)
        shown = b""
        while b"\r[" not in shown:
            shown += os.read(screen, 1000)
        return process, screen

    process, screen = watch_in_a_terminal()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    said = b""
    while b"/backfills/3/" not in said:
        said += os.read(screen, 1000)
    os.close(screen)
    assert b"The backfill goes on" in said
    assert fresh.call("/backfills/3")["state"] == "running"

    process, screen = watch_in_a_terminal()
    fresh.call("/backfills/3/stop", {})
    assert process.wait(30) == 3
    os.close(screen)


@pytest.fixture
def backfill(engine):
    engine.apply(SALES)

    def backfill(*arguments):
        said = io.StringIO()
        call_command("backfill", *arguments, stdout=said)
        return said.getvalue()

    return backfill


def test_a_preview_and_the_csv_start_nothing(backfill, tmp_path):
    (dates := tmp_path / "dates.csv").write_text("date\r\n2024/1/5\r\n20240106", "utf-8-sig")
    said = backfill("shop", "--workflow", "sales", "--dates-file", str(dates), "--preview")
    assert "business dates 2024-01-05, 2024-01-06 (plan dates 2024-01-06, 2024-01-07)" in said
    assert "Tasks:\n  sales.load\n  sales.report\n" in said
    said = backfill("shop", "sales.load", *RANGE, "--weekdays", "Thu, saturday", "--preview")
    assert "business dates 2024-01-11, 2024-01-13 " in said
    said = backfill("shop", "sales.load", "--ends", "report", "--csv")
    assert '"shop","sales","report","shell",1' in said
    assert not Backfill.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (("shop", "sales.load"), 2, "Give the dates"),
        (("shop", "sales.load", "--dates", "2024-02-30"), 2, "not a real date"),
        (("shop", "sales.load", "--dates-file", "nowhere.csv"), 2, "No such file"),
        (("shop", "sales.load", *RANGE, "--param", "bad"), 2, "NAME=VALUE"),
        (("shop", "sales.load", *RANGE, "--user", "viewer"), 2, "needs the operator role"),
        (("shop", "sales.load", *RANGE, "--user", "nobody"), 2, "no active user named nobody"),
        (("shpo", "sales.load", *RANGE), 2, "no project named shpo"),
        (("shop", "sales.load", *RANGE), 4, "No worker is running"),
    ],
)
def test_nothing_starts_and_the_cause_is_named(backfill, engine, arguments, code, cause):
    engine.worker.delete()
    with pytest.raises(CommandError, match=cause) as error:
        backfill(*arguments)
    assert error.value.returncode == code
    assert not Backfill.objects.exists()


def test_it_can_be_left_for_the_next_start(backfill):
    with pytest.raises(SystemExit) as ended:
        backfill("shop", "sales.load", *RANGE, "--no-wait", "--on-failure", "go-on")
    assert ended.value.code == 0
    assert Backfill.objects.get().blueprint.request.on_failure == "go_on"
