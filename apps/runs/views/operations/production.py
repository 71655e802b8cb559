"""Reading production runs, which is all but the temporary ones and their children."""

from collections.abc import Collection
from datetime import datetime
from statistics import median

from django.db.models import OuterRef, Q, QuerySet, Subquery

from apps.runs.models import Instance, Run, State, Trigger
from apps.studio.models import Task, Workflow
from apps.studio.schedules.timeline import Era

USUAL_OF = 20
FEWEST_FOR_USUAL = 3


def runs() -> QuerySet[Run]:
    return Run.objects.exclude(origin=Trigger.TEMPORARY).defer("given", "prompts")


def instances() -> QuerySet[Instance]:
    return Instance.objects.exclude(run__origin=Trigger.TEMPORARY)


def current_era(workflow: Workflow) -> Era | None:
    """The submitted schedule and zone, without loading the version."""
    eras = workflow.timeline.eras
    return eras[-1] if eras else None


def recent_runs(workflow_ids: Collection[int], count: int) -> dict[int, list[Run]]:
    """Oldest first. Finding where each strip starts spares reading every run there ever was."""
    times = runs().filter(workflow=OuterRef("pk")).order_by("-plan_time").values("plan_time")
    starts = Workflow.objects.filter(pk__in=workflow_ids).values_list(
        "pk", Subquery(times[count - 1 : count])
    )
    wanted = Q(pk__in=[])
    for pk, start in starts:
        wanted |= Q(workflow=pk, plan_time__gte=start) if start else Q(workflow=pk)
    found: dict[int, list[Run]] = {pk: [] for pk in workflow_ids}
    for run in runs().filter(wanted).order_by("plan_time", "pk"):
        found[run.workflow_id].append(run)
    return {pk: strip[-count:] for pk, strip in found.items()}


def usual_seconds(task_ids: Collection[int]) -> dict[int, float]:
    """The median of each task's recent real successes, if it has enough of them."""
    real = instances().filter(state=State.SUCCEEDED, marked=False, dry_run=False)
    ids = real.filter(task=OuterRef("pk")).order_by("-pk").values("pk")
    starts = Task.objects.filter(pk__in=task_ids).values_list(
        "pk", Subquery(ids[USUAL_OF - 1 : USUAL_OF])
    )
    wanted = Q(pk__in=[])
    for pk, start in starts:
        wanted |= Q(task=pk, pk__gte=start or 0)
    lengths: dict[int, list[float]] = {}
    for task_id, *span in real.filter(wanted).values_list("task", "started_at", "finished_at"):
        lengths.setdefault(task_id, []).append(seconds_between(*span) or 0)
    return {pk: median(each) for pk, each in lengths.items() if len(each) >= FEWEST_FOR_USUAL}


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return max((end - start).total_seconds(), 0) if start and end else None
