"""Times apply and Submit, and how long other writers wait: `python -m benchmarks.submit`.

State is on SQLite, unless DATABASE_URL names an empty PostgreSQL database.
"""

import argparse
import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.git import project_of
from benchmarks.install.opening import bare


@contextmanager
def timed(label: str) -> Iterator[None]:
    """Beside it, another thread writes as a task would."""
    from apps.runs.models import Gate
    from apps.transactions import writes

    waits, done = [0.0], threading.Event()

    def write() -> None:
        while not done.wait(0.02):
            asked = time.perf_counter()
            writes(Gate.objects.update)(holders=0)
            waits.append(time.perf_counter() - asked)

    writer, began, cpu = threading.Thread(target=write), time.perf_counter(), time.thread_time()
    writer.start()
    try:
        yield
        clock, cpu = time.perf_counter() - began, time.thread_time() - cpu
    finally:
        done.set()
        writer.join()
    print(f"{label:52}{clock:6.2f} s{cpu:6.2f} s CPU; a write waited {max(waits):5.2f} s at most")


def time_project(name: str, tasks: int, tasks_a_workflow: int) -> None:
    from apps.projects.models import User
    from apps.studio import drafts
    from apps.studio.apply import apply_document
    from apps.studio.changes import list_changes
    from apps.studio.models import Task
    from apps.studio.project_document import ProjectDocument
    from apps.studio.submit import submit

    admin, shape = User.objects.get(), f"{tasks:,} tasks, {tasks_a_workflow:,} a workflow"
    document: dict[str, Any] = project_of(tasks, tasks_a_workflow) | {"project": name}

    def apply(label: str) -> None:
        with timed(f"apply {shape}, {label}"):
            apply_document(user=admin, document=ProjectDocument.checked(document))

    apply("new")
    apply("unchanged")
    document["workflows"][0]["tasks"][0]["script"] = "select 1"
    apply("one change")
    task = Task.objects.get(project__name=name, name="load_0")
    drafts.save_script(user=admin, task=task, script="select 2", base_revision=task.script_revision)
    ticked = {change.key: change.digest for change in list_changes(task.workflow)}
    with timed(f"Submit one change among {tasks_a_workflow:,} tasks"):
        submit(user=admin, workflow=task.workflow, ticked=ticked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    tasks = parser.parse_args().tasks
    # As the commands do.
    gc.set_threshold(50_000)
    with bare():
        from apps.api.first_start import make_admin

        make_admin()
        time_project("many", tasks, 50)
        time_project("one", min(tasks, 2_000), 2_000)


if __name__ == "__main__":
    main()
