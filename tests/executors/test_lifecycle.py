import os
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from apps.executors import folders, lifecycle
from tests.executors.jobs import (
    ENDLESS_QUERY,
    alive,
    eventually,
    rows,
    run,
    running,
    succeed,
    warehouse_process,
)

# Needs the write turn, so it ends only after the other worker's query has.
INCREMENT = "update counter set n = n + 1; from counter"


@pytest.fixture(autouse=True)
def counter():
    succeed("sql", "create or replace table counter as select 0 n")
    yield
    lifecycle.shutdown()


@contextmanager
def other_worker(settings, lease_seconds=60):
    """Yield a worker that is running a script and a query, and the script's pids and folder."""
    environment = {
        **os.environ,
        "DATELOOM_HOME": str(settings.DATELOOM_HOME),
        "DJANGO_SETTINGS_MODULE": "config.settings",
    }
    command = [sys.executable, "-u", "-m", "tests.executors.host", str(lease_seconds)]
    with psutil.Popen(
        command, env=environment, cwd=settings.BASE_DIR, stdout=subprocess.PIPE, text=True
    ) as host:
        try:
            *pids, scratch = min(host.stdout.readline(), host.stdout.readline()).split()
            yield host, pids, scratch
        finally:
            host.kill()


def test_a_killed_worker_leaves_nothing_behind(settings):
    lifecycle.shutdown()
    with other_worker(settings) as (host, pids, scratch):
        assert rows("from counter") == [[0]]
        family = [child.pid for child in host.children(recursive=True)] + pids
        assert all(os.getsid(int(pid)) != os.getsid(host.pid) for pid in family)
        host.kill()
        eventually(lambda: not any(map(alive, family)))
    assert not os.path.exists(scratch)
    assert rows(INCREMENT) == [[1]]


def test_a_killed_workers_query_ends_in_a_warehouse_that_another_worker_started(settings):
    before = warehouse_process()
    with other_worker(settings) as (host, _, _):
        host.kill()
        assert rows(INCREMENT) == [[1]]
    assert warehouse_process() == before


def test_a_frozen_workers_jobs_are_ended_and_fail(settings):
    with other_worker(settings, lease_seconds=1.5) as (host, pids, _):
        host.suspend()
        eventually(lambda: not any(map(alive, pids)))
        assert rows(INCREMENT) == [[1]]
        host.resume()
        for _ in range(2):
            assert host.stdout.readline().startswith("failed: The task was ended because")


def test_nothing_starts_past_the_deadline_until_it_is_renewed():
    lifecycle.renew(0)
    assert "lease" in run("shell", "echo ran").error
    lifecycle.renew(60)
    assert succeed("shell", "echo ran").log == "ran\n"


def test_shutdown_ends_jobs_and_helpers():
    with (
        running("shell", "echo $$; sleep 600", until="\n") as (script, _, pid),
        running("sql", f"select 1; {ENDLESS_QUERY}", until="Statement 1") as (query, _, _),
    ):
        helpers = [p.pid for p in psutil.Process().children() if "apps.exec" in str(p.cmdline())]
        lifecycle.shutdown()
        assert len(helpers) == 2
        assert not any(map(alive, [pid, *helpers]))
        assert "shut down" in script.result().error
        assert "shut down" in query.result().error


def test_a_new_worker_clears_what_a_dead_one_left():
    lifecycle.shutdown()
    lease, scratch = folders.leases() / "600000000", folders.scratch() / "600000000"
    lease.touch()
    (scratch / "0").mkdir(parents=True)
    succeed("shell", "true")
    eventually(lambda: not lease.exists())
    assert not scratch.exists()
    assert lifecycle.worker().lease.exists()
