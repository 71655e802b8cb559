"""What ties tasks to their worker: its deadline, its watchdog and its other helper processes."""

import fcntl
import itertools
import math
import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from apps.executors import folders, landlock
from apps.executors.lease_file import write_deadline
from apps.executors.limits import QUERY_GRACE_SECONDS
from apps.executors.process_tree import kill_all
from apps.executors.removal import remove_tree

APPS = Path(__file__).resolve().parents[1]
MARKS_PER_WORKER = 2**32


class Worker:
    """This process, as its helpers and the other workers on the host see it."""

    def __init__(self) -> None:
        number = 2**29 + secrets.randbelow(2**29)
        self.marks = _marks_of(number)
        self.lease = folders.leases() / str(number)
        self.scratch = folders.scratch() / str(number)
        self.closed = False
        self._jobs = itertools.count()
        self._helpers: list[subprocess.Popen[bytes]] = []
        self._watchdog: subprocess.Popen[bytes] | None = None
        # Locked for as long as we live, and before it has the name that others look for.
        draft = self.lease.with_suffix(".new")
        self.lease_descriptor = os.open(draft, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self.lease_descriptor, fcntl.LOCK_EX)
        write_deadline(self.lease_descriptor, _deadline)
        draft.rename(self.lease)
        self.scratch.mkdir(mode=0o700)
        threading.Thread(target=_clear_dead_workers, args=[self], daemon=True).start()

    def new_mark(self) -> int:
        """A mark for one job's processes, which the watchdog is then guarding."""
        with _lock:
            if not self.closed and (self._watchdog is None or self._watchdog.poll() is not None):
                arguments = [self.lease, self.scratch, self.marks.start, self.marks.stop]
                self._watchdog = subprocess.Popen(
                    helper_command("apps.executors.watchdog", *arguments, packages=False),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    env={},
                    cwd="/",
                    start_new_session=True,
                )
                self.adopt(self._watchdog)
            return self.marks[next(self._jobs)]

    def adopt(self, helper: subprocess.Popen[bytes]) -> None:
        """Keep a helper, which ends by itself when its input closes."""
        with _lock:
            self._helpers.append(helper)
            for other in self._helpers:
                if other.stdin and (self.closed or other.poll() is not None):
                    other.stdin.close()
            self._helpers = [other for other in self._helpers if other.returncode is None]

    def close(self) -> None:
        with _lock:
            self.closed = True
            helpers = list(self._helpers)
        write_deadline(self.lease_descriptor, -math.inf)
        kill_all(self.marks)
        for helper in helpers:
            if helper.stdin:
                helper.stdin.close()
        patience = time.monotonic() + QUERY_GRACE_SECONDS + 1
        for helper in helpers:
            # A gateway that is serving another worker stays until those queries end.
            with suppress(subprocess.TimeoutExpired):
                helper.wait(max(0, patience - time.monotonic()))
        remove_tree(self.scratch)
        self.lease.unlink(missing_ok=True)
        os.close(self.lease_descriptor)


_lock = threading.RLock()
_worker: Worker | None = None
_deadline = math.inf
_last_lapse = -math.inf


def worker() -> Worker:
    global _worker
    with _lock:
        if _worker is None:
            _worker = Worker()
        return _worker


def renew(seconds: float) -> None:
    """Let this worker's tasks run for that much longer."""
    global _deadline, _last_lapse
    with _lock:
        now = time.monotonic()
        if now >= _deadline:
            _last_lapse = now
        _deadline = now + seconds
        if _worker:
            write_deadline(_worker.lease_descriptor, _deadline)


def lapsed_since(moment: float) -> bool:
    """Whether tasks were free to be ended from outside at any time after that monotonic moment."""
    return time.monotonic() >= _deadline or _last_lapse > moment


def shutdown() -> None:
    """End every task, query and helper process. A later job starts afresh, with no deadline."""
    global _worker, _deadline, _last_lapse
    with _lock:
        closing, _worker = _worker, None
        _deadline, _last_lapse = math.inf, time.monotonic()
    if closing:
        closing.close()


def confined() -> bool:
    return landlock.abi_version() > 0


def helper_command(module: str, *arguments: object, packages: bool) -> list[str]:
    # The package is made by hand, because a confined helper cannot list the folder above it.
    start = (
        "import sys; apps = sys.modules['apps'] = type(sys)('apps'); "
        f"apps.__path__ = [{str(APPS)!r}]; from {module} import main; main()"
    )
    return [sys.executable, "-P" if packages else "-IS", "-c", start, *map(str, arguments)]


def _marks_of(number: int) -> range:
    return range(number * MARKS_PER_WORKER, (number + 1) * MARKS_PER_WORKER)


def _clear_dead_workers(living: Worker) -> None:
    for lease in living.lease.parent.iterdir():
        if lease.name.isdigit():
            with suppress(OSError), lease.open("rb+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                kill_all(_marks_of(int(lease.name)))
                remove_tree(living.scratch.parent / lease.name)
                lease.unlink()
