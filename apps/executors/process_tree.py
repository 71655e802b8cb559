"""Finds and ends a task's processes by a number, the mark, that all of them inherit.

On Linux the mark is the soft limit on file locks, which the kernel no longer enforces. It
survives setsid, a lost parent and a cleared environment, and costs one call to read.
Elsewhere it is an environment variable.
"""

import os
import re
import resource
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

MARK_VARIABLE = "DATELOOM_MARK"
RLIMIT_LOCKS = 10
# Too short for the system to hand out all its process ids and begin again.
BRIEF_SECONDS = 0.05
FEW_PIDS = 64


def set_mark(pid: int, mark: int) -> None:
    if sys.platform == "linux":
        resource.prlimit(pid, RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))


def marked(marks: range) -> list[int]:
    """The living processes that carry one of these marks."""
    if sys.platform != "linux":
        return marked_in_environment(marks)
    return [pid for pids in by_mark(marks).values() for pid in pids if _is_alive(pid)]


def surely_gone(marks: range, first_pid: int, began: float) -> bool:
    """Spares a brief task the walk over every process: ids are handed out in rising order."""
    seen = first_pid - 1
    # Again until no id is new, as a process may hand over to a child while we look.
    while (newest := _newest_pid()) != seen:
        if not seen < newest < first_pid + FEW_PIDS or by_mark(marks, range(seen + 1, newest + 1)):
            return False
        seen = newest
    return seen >= first_pid and time.monotonic() - began < BRIEF_SECONDS


def _newest_pid() -> int:
    try:
        return int(os.pread(_load_average(), 128, 0).split()[-1])
    except (OSError, ValueError, IndexError):
        return 0


@cache
def _load_average() -> int:
    return os.open("/proc/loadavg", os.O_RDONLY)


def by_mark(marks: range, among: Iterable[int] = ()) -> dict[int, list[int]]:
    """On Linux, the processes of each of these marks, zombies included."""
    found: dict[int, list[int]] = {}
    for pid in among or map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            if (mark := resource.prlimit(pid, RLIMIT_LOCKS)[0]) in marks:
                found.setdefault(mark, []).append(pid)
        except OSError:
            continue
    return found


def _is_alive(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            fields = stat.read().rpartition(b")")[2].split()
    except OSError:
        return False
    # A process whose first thread has ended shows as a zombie while its others run.
    return bool(fields) and (fields[0] not in b"ZX" or int(fields[17]) > 1)


def marked_in_environment(marks: range) -> list[int]:
    import subprocess  # Here, to keep the watchdog small where it is not needed.

    listing = subprocess.run(
        ["/bin/ps", "axeww", "-o", "pid=,pgid=,stat=,command="], capture_output=True, check=True
    ).stdout.decode(errors="replace")
    living = re.findall(r"^ *(\d+) +(\d+) +[^Z ](.*)", listing, re.MULTILINE)
    groups = {
        group
        for _, group, rest in living
        if (mark := re.search(rf" {MARK_VARIABLE}=(\d+)", rest)) and int(mark[1]) in marks
    }
    return [int(pid) for pid, group, _ in living if group in groups]


def send(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill_all(marks: range) -> None:
    """Return once no process with these marks is left."""
    pause = 0.001
    while pids := marked(marks):
        # Frozen first, so that no script sees its child die and goes on to its next line.
        send(pids, signal.SIGSTOP)
        send(pids, signal.SIGKILL)
        time.sleep(pause)
        pause = min(2 * pause, 0.5)
