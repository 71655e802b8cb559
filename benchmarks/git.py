"""Times `export` and `apply` as commands: `python -m benchmarks.git [--tasks N]`.

State is on SQLite, unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from apps.api.terminal.layout import files_of
from apps.api.terminal.writing import write_files

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]
TASKS_A_WORKFLOW = 50
MAKE_ADMIN = "from apps.api.first_start import make_admin; make_admin()"


def project_of(tasks: int, tasks_a_workflow: int = TASKS_A_WORKFLOW) -> dict[str, Any]:
    columns = "".join(f"  sum(amount_{n}) as c{n},\n" for n in range(10))
    query = f"select\n{columns}  '${{day}}'\nfrom orders\n"
    workflows = [
        {
            "name": f"orders_{first}",
            "schedule": "0 2 * * *",
            "params": [{"name": "day", "value": "sys_biz_day"}],
            "tasks": [
                {
                    "name": f"load_{n}",
                    "kind": "sql",
                    "script": f"insert into sales_{n}\n{query}",
                    "after": [f"load_{n - 1}"] if n > first else [],
                }
                for n in range(first, min(first + tasks_a_workflow, tasks))
            ],
        }
        for first in range(0, tasks, tasks_a_workflow)
    ]
    return {"project": "big", "workflows": workflows}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"DATELOOM_HOME": f"{scratch}/home", "DATELOOM_SERVER": ""}

        def command(*arguments: str) -> None:
            subprocess.run(
                [*MANAGE, *arguments],
                env=environment,
                cwd=scratch,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        def timed(label: str, *arguments: str) -> None:
            began, cpu = time.perf_counter(), cpu_seconds()
            command(*arguments)
            print(f"{label:32}{time.perf_counter() - began:7.2f} s{cpu_seconds() - cpu:7.2f} s CPU")

        command("migrate")
        command("shell", "-c", MAKE_ADMIN)
        write_files(Path(scratch, "typed"), files_of(project_of(tasks)), force=False)
        print(f"{tasks:,} SQL tasks, {TASKS_A_WORKFLOW} a workflow, with start-up")
        timed("apply, all new", "apply", "typed")
        timed("export, all new", "export", "big")
        timed("export, nothing changed", "export", "big")
        timed("apply, nothing changed", "apply", "big")
        Path(scratch, "big/workflows/orders_0/load_0.sql").write_text("select 1\n")
        timed("apply --dry-run, one script", "apply", "big", "--dry-run")
        timed("apply, one script", "apply", "big")


if __name__ == "__main__":
    main()
