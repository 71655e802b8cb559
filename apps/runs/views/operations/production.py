"""Reading production runs, which is all but the temporary ones and their children."""

from collections.abc import Collection, Iterable
from datetime import datetime
from statistics import median
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Func, OuterRef, Q, QuerySet, Subquery

from apps.runs.models import UNSUCCESSFUL, Instance, Run, Trigger
from apps.studio.models import Task, Workflow
from apps.studio.schedules.timeline import Era

USUAL_OF = 20
FEWEST_FOR_USUAL = 3


def runs() -> QuerySet[Run]:
    return Run.objects.exclude(origin=Trigger.TEMPORARY).defer("given", "prompts")


def runs_in_brief() -> QuerySet[Run]:
    """Temporary ones too, with only what names a run and explains its state."""
    own = ("project", "version", "excerpt", "trigger", "plan_time", "timezone", "state")
    return Run.objects.select_related("workflow").only(*own, "workflow__name", "workflow__eras")


def instances() -> QuerySet[Instance]:
    return Instance.objects.exclude(run__origin=Trigger.TEMPORARY)


def newest_first(instances: QuerySet[Instance], task: int | OuterRef) -> QuerySet[Instance]:
    if connection.vendor == "sqlite":
        return instances.filter(task=task).order_by("-pk")
    # Given an equality, PostgreSQL may walk through every task's instances backwards by id.
    return instances.filter(task__gte=task, task__lte=task).order_by("-task", "-pk")


def aggregate_of(rows: QuerySet[Any], function: str, name: str = "pk") -> Subquery:
    """Django's own aggregates would group the rows."""
    return Subquery(rows.values(total=Func(name, function=function)))


def _any_of(conditions: Iterable[Q]) -> Q:
    return Q(Q(pk__in=[]), *conditions, _connector=Q.OR)


def current_era(workflow: Workflow) -> Era | None:
    """The submitted schedule and zone, without loading the version."""
    eras = workflow.timeline.eras
    return eras[-1] if eras else None


class Recent(NamedTuple):
    pk: int
    state: str
    plan_time: datetime
    timezone: str


def recent_runs(workflow_ids: Collection[int], count: int) -> dict[int, list[Recent]]:
    """Oldest first. Finding where each strip starts spares reading every run there ever was."""
    times = runs().filter(workflow=OuterRef("pk")).order_by("-plan_time").values("plan_time")
    starts = Workflow.objects.filter(pk__in=workflow_ids).values_list(
        "pk", Subquery(times[count - 1 : count])
    )
    strips = (Q(workflow=pk, plan_time__gte=at) if at else Q(workflow=pk) for pk, at in starts)
    wanted = runs().filter(_any_of(strips)).order_by("plan_time", "pk")
    found: dict[int, list[Recent]] = {pk: [] for pk in workflow_ids}
    for workflow_id, *run in wanted.values_list("workflow", *Recent._fields):
        found[workflow_id].append(Recent(*run))
    return {pk: strip[-count:] for pk, strip in found.items()}


def usual_seconds(task_ids: Collection[int]) -> dict[int, float]:
    """The median of each task's recent real successes, if it has enough of them."""
    # Asked for by state, SQLite would read every success there ever was.
    real = instances().exclude(state__in=UNSUCCESSFUL).filter(marked=False, dry_run=False)
    ids = newest_first(real, OuterRef("pk")).values("pk")
    starts = Task.objects.filter(pk__in=task_ids).values_list(
        "pk", Subquery(ids[USUAL_OF - 1 : USUAL_OF])
    )
    wanted = _any_of(Q(task=pk, pk__gte=start or 0) for pk, start in starts)
    lengths: dict[int, list[float]] = {}
    for task_id, *span in real.filter(wanted).values_list("task", "started_at", "finished_at"):
        lengths.setdefault(task_id, []).append(seconds_between(*span) or 0)
    return {pk: median(each) for pk, each in lengths.items() if len(each) >= FEWEST_FOR_USUAL}


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return max((end - start).total_seconds(), 0) if start and end else None
