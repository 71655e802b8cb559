"""Whether history slows the engine: `python -m benchmarks.load.aged`, then again with --empty."""

import argparse
import time
from datetime import UTC, datetime, timedelta

import time_machine

from benchmarks import backfill, engine
from benchmarks.install.opening import add_home_option, bare, opened
from benchmarks.load.site import cpu_seconds, launch
from tests.server import Server, eventually

CROWD = 1_000
IDLE_SECONDS = 5


def crowd(server: Server) -> engine.Figures:
    """They are submitted as of yesterday, so they are all due as soon as that is stored."""
    from apps.projects.models import Project, User
    from apps.studio.apply import apply_document
    from apps.studio.project_document import ProjectDocument

    now, name = datetime.now(UTC), f"crowd_{Project.objects.count()}"
    due = now - timedelta(hours=1)
    alike = {"schedule": f"{due.minute} {due.hour} * * *", "tasks": [engine.task("t")]}
    workflows = [{"name": f"w{n}", **alike} for n in range(CROWD)]
    with time_machine.travel(now - timedelta(days=1)):
        document = ProjectDocument.checked({"project": name, "workflows": workflows})
        apply_document(user=User.objects.get(username="admin"), document=document)
    project = Project.objects.get(name=name)
    succeeded = project.runs.filter(state="succeeded")
    eventually(lambda: succeeded.count() == CROWD, 300, every=0.2)
    project.workflows.update(next_due=None)
    made, ended = zip(*succeeded.values_list("created_at", "finished_at"), strict=True)
    for label, last in ("made", max(made)), ("succeeded", max(ended)):
        seconds = (last - min(made)).total_seconds()
        yield f"{CROWD:,} workflows due at once, all {label}", f"{seconds:.2f} s"


def idle(server: Server) -> engine.Figures:
    before = cpu_seconds(server)
    time.sleep(IDLE_SECONDS)
    yield "idle, of one core", f"{(cpu_seconds(server) - before) / IDLE_SECONDS:.1%}"


def peers(server: Server) -> engine.Figures:
    graphs = {"one task": [engine.task("only")], "chain of 40": engine.chain_of(40)}
    for label, tasks in (graphs | {"fan of 1, 200, 1": engine.fan_of(200)}).items():
        yield label, f"{engine.seconds_to_run(server, tasks, 5, engine.POLL_SECONDS):.3f} s"
    yield "30 dates of a chain of 3", f"{backfill.seconds_for_a_month(server):.3f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_home_option(parser)
    parser.add_argument("--empty", action="store_true", help="on an install with no history")
    options = parser.parse_args()
    with bare() if options.empty else opened(options.home) as server:
        launch(server, places=4)
        for workload in peers, crowd, idle:
            for label, figure in workload(server):
                print(f"{label:<48}{figure}", flush=True)


if __name__ == "__main__":
    main()
