"""Sending waves of work, breaking things while they run, and waiting for the end."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from benchmarks.faults import judge
from benchmarks.faults.site import Site
from benchmarks.faults.workload import UNIT, Parents, Wave

WAVE_UNITS = 25
# Work that has not moved for this long is taken for stuck.
PATIENCE_SECONDS = 90
UNFINISHED = """
    select (select count(*) from runs_instance where state != 'succeeded')
         + (select count(*) from runs_run where state != 'succeeded')
         + (select count(*) from backfills_backfill where state != 'succeeded')
"""


@dataclass
class Report:
    figures: dict[str, int]
    violations: list[str]


def run_trial(site: Site, instances: int, seed: int) -> Report:
    rng, expected, faults = Random(seed), Parents(), Counter[str]()
    units = -(-instances // UNIT)

    def unstarted() -> int:
        return len(set(map(str, expected)) - {path.name for path in site.ledger.iterdir()})

    with ExitStack() as stack:
        site.open(stack)
        began = time.monotonic()
        for done in range(0, units, WAVE_UNITS):
            site.mend()
            wave = Wave(site, f"wave{done}", min(WAVE_UNITS, units - done), rng)
            wave.send()
            for fault in rng.sample(site.faults(), len(site.faults())):
                wave.start_long_task()
                expected |= wave.expected
                fault(rng)
                faults[f"Faults: {fault.__name__.replace('_', ' ')}"] += 1
                time.sleep(rng.random() * wave.units / WAVE_UNITS * 2)
            if not _wait(lambda: max(0, unstarted() - WAVE_UNITS * UNIT // 2)):
                break
        ended = _wait(lambda: unstarted() + site.sql(UNFINISHED)[0][0])
        violations = [] if ended else ["Some runs never ended."]
        figures = {"Seconds": round(time.monotonic() - began), **faults, **site.figures()}
        attempts = judge.read_attempts(site)
        if not _wait(lambda: len(site.task_processes())):
            violations.append(f"Tasks left processes: {site.task_processes()}")
    if not _wait(lambda: len(site.helper_processes())):
        violations.append(f"Dateloom left processes: {site.helper_processes()}")
    if figures["Processes that died by themselves"]:
        violations.append("A process died that no fault had killed.")

    ran = {key: judge.read_ledger(site.ledger / str(key)) for key in expected}
    counts = {
        "Instances": len(expected),
        "Attempts": sum(len(attempts[key]) for key in expected),
        "Scripts started": sum(map(len, ran.values())),
        "Scripts cut short": sum(span.end is None for spans in ran.values() for span in spans),
    }
    return Report(counts | figures, violations + list(judge.violations(expected, ran, attempts)))


def _wait(remaining: Callable[[], int]) -> bool:
    """Wait until nothing remains. Returns False if the count stops falling."""
    least, moved = remaining(), time.monotonic()
    while least and time.monotonic() - moved < PATIENCE_SECONDS:
        time.sleep(0.2)
        if (now := remaining()) < least:
            least, moved = now, time.monotonic()
    return not least
