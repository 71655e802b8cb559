"""The workloads on which other schedulers are measured: `python -m benchmarks.peers [FILE...]`.

Each FILE holds JSON lines of {"peer", "workload", and "seconds" or "mib"}; with any, the ratio to
the best peer is printed too. Set up as `benchmarks.engine` is.
"""

import json
import sys
from pathlib import Path

from benchmarks import backfill, engine
from tests.server import Server

# Peers are polled every 50 ms, which adds this on average. One task of ours is timed more finely.
POLLING_DELAY = 0.025
POLL_SECONDS = 0.05
# It calls functions in a running process, with no trigger or queue: listed, but not the same job.
TAKES_NO_TRIGGER = {"prefect-direct"}


def ours(server: Server) -> dict[str, float]:
    return {
        "start": engine.seconds_to_start(server),
        "memory": engine.idle_mib(server),
        "single": engine.seconds_to_run(server, [engine.task("only")], 11, engine.POLL_SECONDS),
        "chain": engine.seconds_to_run(server, engine.chain_of(40), 5, POLL_SECONDS),
        "fan": engine.seconds_to_run(server, engine.fan_of(200), 5, POLL_SECONDS),
        "backfill": backfill.seconds_for_a_month(server),
    }


def theirs(paths: list[str]) -> dict[str, dict[str, float]]:
    """By workload, each peer's figure once every task of it is recorded."""
    figures: dict[str, dict[str, float]] = {}
    for path in paths:
        for line in map(json.loads, filter(str.strip, Path(path).read_text().splitlines())):
            if figure := line.get("verified_seconds") or line.get("seconds") or line.get("mib"):
                delay = POLLING_DELAY if line["workload"] == "single" else 0
                figures.setdefault(line["workload"], {})[line["peer"]] = figure - delay
    return figures


def main() -> None:
    peers = theirs(sys.argv[1:])
    with engine.launched() as server:
        for workload, figure in ours(server).items():
            unit = "MiB" if workload == "memory" else "s"
            others = peers.get(workload, {})
            ratios = [
                f"{peer} {others[peer]:.3g} {unit}, {others[peer] / figure:.1f}x"
                for peer in sorted(others, key=lambda p: (p in TAKES_NO_TRIGGER, others[p]))
            ]
            print(f"{workload:<10}{figure:>7.3g} {unit:<4}{'; '.join(ratios)}")


if __name__ == "__main__":
    main()
