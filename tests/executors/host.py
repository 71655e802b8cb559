"""A worker in a process of its own, for tests to kill and freeze."""

import sys
import threading
import time

import django

django.setup()

from apps.executors import lifecycle  # noqa: E402
from tests.executors.jobs import ENDLESS_QUERY, run  # noqa: E402


def relay(text):
    sys.stdout.write(text.removeprefix("Using the production connection of warehouse.\n"))


def work(kind, script):
    outcome = run(kind, script, write_log=relay)
    sys.stdout.write(f"{outcome.state}: {outcome.error}\n")


for job in (
    ("shell", "(setsid sleep 600 & echo $$ $! $PWD); sleep 600 || true"),
    ("sql", f"update counter set n = n + 100; {ENDLESS_QUERY}"),
):
    threading.Thread(target=work, args=job).start()
while True:
    lifecycle.renew(float(sys.argv[1]))
    time.sleep(0.05)
