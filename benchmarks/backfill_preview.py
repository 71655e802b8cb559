"""Times the choosing of very large backfills: `python -m benchmarks.backfill_preview`."""

from benchmarks.backfill import asking, stop, timed
from benchmarks.engine import Figures, chain_of, main, task
from tests.server import Server

DAYS = 1_000
WORKFLOWS = 1_000


def _asked(server: Server, project: str, what: str, **fields: str) -> Figures:
    path, body = f"/projects/{project}/backfills", asking(DAYS, **fields)
    seconds = min(timed(server.call, path, body | {"preview": True})[1] for _ in range(2))
    yield f"{what}: previewed", f"{seconds:.2f} s"
    made, seconds = timed(server.call, path, body | {"start_at": "2099-01-01T00:00:00Z"})
    yield f"{what}: accepted", f"{seconds:.2f} s"
    stop(server, made["id"])


def tree(server: Server) -> Figures:
    """Chains of ten, each daily at a time of its own, and each waiting for another."""
    workflows = [
        {
            "name": f"w{n}",
            "schedule": f"{n % 60} {n // 60} * * *",
            "tasks": [task("t0", *([f"w{(n - 1) // 4}.t9"] if n else [])), *chain_of(10)[1:]],
        }
        for n in range(WORKFLOWS)
    ]
    server.apply("tree", *workflows)
    yield from _asked(server, "tree", "1 task, 1,000 days", task="w1.t0")
    yield from _asked(server, "tree", "10,000 tasks, 1,000 days", task="w0.t0", downstream="all")


def minutes(server: Server) -> Figures:
    server.apply("minutes", {"name": "w", "schedule": "*/5 * * * *", "tasks": chain_of(3)})
    yield from _asked(server, "minutes", "every 5 minutes, 1,000 days", workflow="w")


if __name__ == "__main__":
    main([tree, minutes])
