"""Holds a task's processes, together, to limits of memory and number.

They are measured while they run. The kernel's own limits would not do: one on address space breaks
DuckDB, Arrow and Java, and the one on processes counts the whole account and does not bind root.
"""

import os
import re
import resource
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings

from apps.executors import lifecycle, process_tree
from apps.executors.failure import Failure

# Elsewhere, finding a task's processes takes a run of ps.
LOOK_SECONDS = 0.1 if sys.platform == "linux" else 2.0
CROWDED_LOOK_SECONDS = 0.5
THREADS_FOR_EACH_PROCESS = 10
MEGABYTE = 2**20

_lock = threading.Lock()
_census: tuple[float, dict[int, list[int]]] = (0.0, {})


class Exceeded(Failure):
    pass


class Quota:
    """A task that ends before the first look costs nothing."""

    def __init__(self, mark: int) -> None:
        self._mark = mark
        self._next_look = time.monotonic() + LOOK_SECONDS
        self._seen: set[int] = set()

    def seconds_to_look(self) -> float:
        return self._next_look - time.monotonic()

    def check(self) -> None:
        if self.seconds_to_look() > 0:
            return
        pids = _processes(self._mark)
        began = time.thread_time()
        most = settings.DATELOOM_TASK_PROCESSES
        if len(pids) > most:
            raise _too_many(f"{most:,} processes")
        _offer_to_the_kernel(set(pids) - self._seen)
        self._seen = set(pids)
        resident, threads = _measure(pids)
        if threads > THREADS_FOR_EACH_PROCESS * most:
            raise _too_many(f"{THREADS_FOR_EACH_PROCESS * most:,} threads")
        limit = memory_limit_mb() * MEGABYTE
        if sum(resident.values()) > limit and _held(resident) > limit:
            raise Exceeded(
                f"The task was ended because it used more than {limit // MEGABYTE:,} MB of memory. "
                "Work on less data at a time, or ask an admin to raise DATELOOM_TASK_MEMORY_MB."
            )
        # Looking takes about a tenth of a core, however many processes and tasks there are.
        pause = 10 * (time.thread_time() - began)
        among_all = min(pause * len(_census[1]), CROWDED_LOOK_SECONDS)
        self._next_look = time.monotonic() + max(LOOK_SECONDS, pause, among_all)


def leave_room_for_the_worker(pid: int) -> None:
    """Have forks fail in the task before they fail in the worker, whose account it shares."""
    if sys.platform == "linux" and (ours := resource.getrlimit(resource.RLIMIT_NPROC)[0]) > 0:
        resource.prlimit(pid, resource.RLIMIT_NPROC, (ours * 3 // 4,) * 2)


def memory_limit_mb() -> int:
    return int(settings.DATELOOM_TASK_MEMORY_MB or _machine_bytes() * 3 // 4 // MEGABYTE)


@cache
def _machine_bytes() -> int:
    """All the memory, or what a container or service is allowed of it."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * resource.getpagesize()]
    files = [Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]
    with suppress(OSError):
        for name in re.findall(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE):
            groups = (Path(name), *Path(name).parents)
            files += [Path("/sys/fs/cgroup", group, "memory.max") for group in groups]
    for file in files:
        with suppress(OSError, ValueError):
            sizes.append(int(file.read_text()))
    return min(sizes)


def _too_many(limit: str) -> Exceeded:
    return Exceeded(
        f"The task was ended because it had more than {limit} at once. "
        "Start fewer at a time, or ask an admin to raise DATELOOM_TASK_PROCESSES."
    )


def _processes(mark: int) -> list[int]:
    """One walk over the host's processes serves all the tasks that ask at about the same time."""
    global _census
    if sys.platform != "linux":
        return process_tree.marked(range(mark, mark + 1))
    with _lock:
        if time.monotonic() - _census[0] >= LOOK_SECONDS:
            _census = time.monotonic(), process_tree.by_mark(lifecycle.worker().marks)
        return _census[1].get(mark, [])


def _offer_to_the_kernel(pids: set[int]) -> None:
    """If several tasks together use up the machine's memory, it ends one of them and not us."""
    for pid in pids:
        with suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_bytes(b"1000")


def _measure(pids: list[int]) -> tuple[dict[int, int], int]:
    """Each process's resident bytes, and the number of all their threads."""
    import psutil

    resident, threads = {}, 0
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            resident[pid] = process.memory_info().rss
            threads += process.num_threads()
    return resident, threads


def _held(resident: dict[int, int]) -> int:
    """A fork that ends while we read hands its share to those read later, so each is read twice."""
    first = {pid: _own_share(pid, size) for pid, size in resident.items()}
    return sum(min(share, _own_share(pid, resident[pid])) for pid, share in first.items())


def _own_share(pid: int, resident: int) -> int:
    """Slower, but it leaves out mapped files, and counts once the pages that forks share."""
    import psutil

    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except ProcessLookupError:
        return 0
    except OSError:
        return resident if psutil.pid_exists(pid) else 0
    sizes = re.findall(r"^(?:Pss_Anon|Pss_Shmem|SwapPss): +(\d+)", rollup, re.MULTILINE)
    return 1024 * sum(map(int, sizes))
