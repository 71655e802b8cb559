"""Times backup, restore, doctor, metrics and retention: `python -m benchmarks.upkeep`.

State is on SQLite, unless DATABASE_URL names a PostgreSQL database. The restore is into SQLite,
unless --restore-to names another. Retention removes the old logs and results of the install.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.install.opening import add_home_option, opened
from tests.server import MANAGE


def time_command(*arguments: str, **environment: str) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([*MANAGE, *arguments], env=os.environ | environment)
    _, status, used = os.wait4(process.pid, 0)
    # With no server running, `doctor` rightly fails.
    assert status == 0 or arguments[0] == "doctor"
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = used.ru_utime + used.ru_stime
    clock = time.perf_counter() - began
    print(f"{arguments[0]}: {clock:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB at most\n")


def time_metrics() -> None:
    from apps.runs.models import Attempt
    from apps.upkeep import metrics, outcomes

    for _ in range(Attempt.objects.count() // outcomes.FOLD_ATTEMPTS + 1):
        outcomes.fold_outcomes()
    metrics.exposition()
    began = time.perf_counter()
    metrics.exposition()
    print(f"metrics: {(time.perf_counter() - began) * 1000:.0f} ms")


def time_retention() -> None:
    """Without its pauses, while another thread writes as a task would."""
    from django.db.models import F

    from apps.projects.models import Project, User
    from apps.transactions import writes
    from apps.upkeep import retention
    from apps.upkeep.models import Expiry

    began = time.perf_counter()
    for kind in retention.KINDS:
        retention.sizes(kind)
    print(f"sizes: {(time.perf_counter() - began) * 1000:.0f} ms")
    waits: list[float] = []
    done = threading.Event()

    def write() -> None:
        while not done.wait(0.01):
            asked = time.perf_counter()
            writes(Project.objects.update)(timezone=F("timezone"))
            waits.append(time.perf_counter() - asked)

    retention.set_retention(User.objects.get(username="admin"), logs=1, results=1)
    writer, expirer = threading.Thread(target=write), retention.Expirer()
    writer.start()
    began, cpu = time.perf_counter(), time.thread_time()
    while expirer.expire_some():
        pass
    done.set()
    writer.join()
    clock, cpu, count = (
        time.perf_counter() - began,
        time.thread_time() - cpu,
        Expiry.objects.count(),
    )
    share = retention.WORK_SECONDS / (retention.WORK_SECONDS + retention.STEP_SECONDS)
    print(
        f"retention: {count:,} attempts in {clock:.1f} s, {cpu:.1f} s of CPU, which with its "
        f"pauses is {count / clock * share * 86_400 / 1e6:.0f} million a day; "
        f"a write beside it took {max(waits, default=0) * 1000:.0f} ms at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=1_000_000)
    parser.add_argument("--restore-to", default="", metavar="URL")
    add_home_option(parser)
    options = parser.parse_args()
    with (
        opened(options.home, f"--instances={options.instances}"),
        tempfile.TemporaryDirectory() as folder,
    ):
        archive = str(Path(folder, "backup.zip"))
        time_command("backup", archive)
        time_command(
            "restore", archive, DATELOOM_HOME=f"{folder}/b", DATABASE_URL=options.restore_to
        )
        time_command("doctor")
        time_metrics()
        time_retention()


if __name__ == "__main__":
    main()
