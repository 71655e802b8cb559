"""Requests that cannot be laid out: a bad time window, dates out of order, or too much."""

from django.utils.translation import gettext as _

from apps.backfills.request import Request
from apps.backfills.selection import Selected
from apps.errors import Problem, Refused

MAX_INSTANCES = 10_000_000
MAX_INSTANCES_A_DATE = 100_000


def refuse_bad_window(request: Request) -> None:
    if request.time_from.tzinfo or request.time_to.tzinfo:
        message = _(
            "The time window is read in each workflow's own zone. Give it without an offset."
        )
        raise Refused(Problem(message, name="time_from"))
    if request.time_from > request.time_to:
        message = _(
            "The time window ends at {end:%H:%M}, before it starts at {start:%H:%M}. Swap them."
        ).format(end=request.time_to, start=request.time_from)
        raise Refused(Problem(message, name="time_to"))


def refuse_disorder(request: Request, selected: Selected, task_ids: set[int], dates: int) -> None:
    if dates == 1 or (request.groups == 1 and request.order == "asc"):
        return
    for task in (task for task in selected.tasks.values() if task.id in task_ids):
        if edge := next((e for e in task.upstream if e.previous and e.task_id in task_ids), None):
            other = selected.tasks[edge.task_id].full_name
            field, message = _disorder(is_own=edge.task_id == task.id, groups=request.groups)
            raise Refused(Problem(message.format(task=task.full_name, other=other), name=field))


def _disorder(*, is_own: bool, groups: int) -> tuple[str, str]:
    if groups > 1 and is_own:
        return "groups", _(
            "{task} waits for its own previous slot, a cross-cycle dependency, so the dates must "
            "run in turn. Use one group."
        )
    if groups > 1:
        return "groups", _(
            "{task} waits for an earlier {other}, a cross-cycle dependency, so the dates must run "
            "in turn. Use one group."
        )
    if is_own:
        return "order", _(
            "{task} waits for its own previous slot, a cross-cycle dependency, so the dates must "
            "run oldest first. Use ascending order."
        )
    return "order", _(
        "{task} waits for an earlier {other}, a cross-cycle dependency, so the dates must run "
        "oldest first. Use ascending order."
    )


def refuse_size(total: int, largest: int) -> None:
    if not total:
        message = _(
            "No slot on these dates is missing or failed. Choose all slots to run them again."
        )
        raise Refused(Problem(message, name="only_missing_or_failed"))
    if total > MAX_INSTANCES:
        message = _(
            "These are {total:,} instances, and a backfill takes {most:,}. Choose fewer "
            "dates or tasks."
        ).format(total=total, most=MAX_INSTANCES)
        raise Refused(Problem(message, name="dates"))
    if largest > MAX_INSTANCES_A_DATE:
        message = _(
            "One date has {largest:,} instances, and may have {most:,}. Choose fewer "
            "tasks or hours."
        ).format(largest=largest, most=MAX_INSTANCES_A_DATE)
        raise Refused(Problem(message, name="dates"))
