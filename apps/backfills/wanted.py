"""The choice "only missing or failed", applied to the slots as they stand now."""

from collections.abc import Iterable

from apps.backfills.blueprint import Blueprint, Planned
from apps.runs.models import Slot, State

# What it leaves alone.
PRESENT = (State.SUCCEEDED, State.RUNNING)


def still_wanted(blueprint: Blueprint, runs: Iterable[Planned]) -> list[Planned]:
    runs = list(runs)
    if not (runs and blueprint.request.only_missing_or_failed):
        return runs
    slots = Slot.objects.filter(
        task__in={task_id for run in runs for task_id in run.task_ids},
        period__in={run.tick.period for run in runs},
        state__in=PRESENT,
    )
    present = set(slots.values_list("task", "period"))
    return [
        run._replace(task_ids=task_ids)
        for run in runs
        if (task_ids := tuple(t for t in run.task_ids if (t, run.tick.period) not in present))
    ]
