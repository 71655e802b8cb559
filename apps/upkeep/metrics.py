"""Prometheus metrics. All come from the database, so any web process gives the same."""

from collections.abc import Callable, Iterator
from itertools import product

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.runs.models import ENDED, Trigger
from apps.upkeep import outcomes
from apps.upkeep.load import Load, Queue

# A child run counts under the trigger of the run at the top.
TRIGGERS = [trigger for trigger in Trigger if trigger is not Trigger.PARENT]
QUEUE_GAUGES: list[tuple[str, str, Callable[[Queue], float]]] = [
    ("depth", "Instances that wait only for a worker.", lambda queue: queue.ready),
    ("held", "Queued instances held by a slot or a cap.", lambda queue: queue.held),
    ("age_seconds", "The longest wait.", lambda queue: queue.longest_wait.total_seconds()),
    ("running", "Running instances.", lambda queue: queue.running),
    ("workers", "Live workers of the queue.", lambda queue: queue.workers),
    ("capacity", "How many tasks they take at once.", lambda queue: queue.capacity),
]


class Site(Collector):
    def collect(self) -> Iterator[Metric]:
        load = Load()
        for name, meaning, value in (
            ("workers", "Live workers.", len(load.workers)),
            ("schedulers", "Live schedulers.", len(load.schedulers)),
            ("workflows_set_aside", "Workflows that make the scheduler fail.", load.set_aside),
            (
                "scheduler_lag_seconds",
                "How long the oldest due slot has waited for its run.",
                load.scheduler_lag.total_seconds(),
            ),
        ):
            yield GaugeMetricFamily(f"dateloom_{name}", meaning, value)
        for name, meaning, read in QUEUE_GAUGES:
            gauge = GaugeMetricFamily(f"dateloom_queue_{name}", meaning, labels=["queue"])
            for queue in load.queues:
                gauge.add_metric([queue.name], read(queue))
            yield gauge
        yield _attempts()


def _attempts() -> Metric:
    counter = CounterMetricFamily(
        "dateloom_attempts", "Attempts that have ended.", labels=["trigger", "state"]
    )
    totals = outcomes.totals()
    # Zeros too, or Prometheus would miss the first failure.
    for labels in sorted({*product(TRIGGERS, ENDED), *totals}):
        counter.add_metric([str(label) for label in labels], totals[labels])
    return counter


def exposition() -> bytes:
    return generate_latest(Site())
