"""A small process that ends a worker's tasks when the worker dies or stops renewing."""

import os
import signal
import sys

from apps.executors.lease_file import seconds_left
from apps.executors.process_tree import kill_all
from apps.executors.waiting import readable

LOOK_SECONDS = 0.5


def main() -> None:
    lease_path, scratch, first_mark, last_mark = sys.argv[1:]
    marks = range(int(first_mark), int(last_mark))
    # A service manager sends TERM to every process at once, and this one must go last.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    lease = os.open(lease_path, os.O_RDONLY)
    # The worker never writes to our input, so it turns readable only when the worker is gone.
    while not readable([sys.stdin.fileno()], LOOK_SECONDS):
        if seconds_left(lease) <= 0:
            kill_all(marks)
    kill_all(marks)

    # Only now, to stay small while we wait.
    from apps.executors.removal import remove_tree

    remove_tree(scratch)
