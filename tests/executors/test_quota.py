"""Every script here is bounded, so a limit that fails costs the machine little."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from apps.executors import lifecycle, process_tree, quota
from tests.executors.jobs import eventually, run, succeed

HOLD = "import time; held = b'x' * 40 * 2**20; time.sleep(30)"


@pytest.fixture(autouse=True)
def small_limits(settings):
    settings.DATELOOM_TASK_MEMORY_MB = 64
    settings.DATELOOM_TASK_PROCESSES = 8


@pytest.mark.parametrize(
    ("kind", "script", "limit", "setting"),
    [
        pytest.param(
            "shell",
            f'trap "" TERM; setsid python -c "{HOLD}" & python -c "{HOLD}"',
            "64 MB of memory",
            "DATELOOM_TASK_MEMORY_MB",
            id="memory of two processes together",
        ),
        pytest.param(
            "shell",
            "for _ in {1..12}; do (setsid sleep 30 &); done; sleep 30",
            "8 processes",
            "DATELOOM_TASK_PROCESSES",
            id="orphans",
        ),
        pytest.param(
            "python",
            "import threading, time\n"
            "for _ in range(90): threading.Thread(target=time.sleep, args=[30]).start()",
            "80 threads",
            "DATELOOM_TASK_PROCESSES",
            id="threads",
        ),
    ],
)
def test_a_task_past_a_limit_is_ended_whole(kind, script, limit, setting):
    outcome = run(kind, script)
    assert outcome.state == "failed"
    assert f"more than {limit}" in outcome.error
    assert setting in outcome.error
    assert not process_tree.marked(lifecycle.worker().marks)


def test_reserved_addresses_and_pages_shared_by_forks_are_not_held_against_a_task():
    script = """
import mmap, os, time
reserved, held = mmap.mmap(-1, 2**30), b"x" * 30 * 2**20
os.fork(), os.fork()
while open("/proc/self/oom_score_adj").read() != "1000\\n":
    time.sleep(0.01)
try:
    while True: os.wait()
except ChildProcessError:
    pass
"""
    succeed("python", script, timeout=30)
    with open(f"/proc/{os.getpid()}/oom_score_adj") as ours:
        assert ours.read() != "1000\n"


@pytest.mark.parametrize("moment", ["before", "after"])
def test_forks_that_end_as_they_are_measured_are_not_held_against_a_task(monkeypatch, moment):
    own_share = quota._own_share

    def end_if_a_fork(pid):
        with suppress(ProcessLookupError):
            if os.getpgid(pid) != pid:
                os.kill(pid, signal.SIGKILL)
                eventually(lambda: not psutil.pid_exists(pid))

    def share_of_one_that_ends(pid, resident):
        if moment == "before":
            end_if_a_fork(pid)
        share = own_share(pid, resident)
        end_if_a_fork(pid)
        return share

    monkeypatch.setattr(quota, "_own_share", share_of_one_that_ends)
    script = """
import contextlib, os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
held = b"x" * 40 * 2**20
for _ in range(7):
    if not os.fork():
        time.sleep(30)
        os._exit(0)
with contextlib.suppress(ChildProcessError):
    os.wait()
"""
    succeed("python", script, timeout=20)
