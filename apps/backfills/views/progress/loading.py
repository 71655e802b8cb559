from collections.abc import Container

from django.http import HttpRequest

from apps.backfills.models import Backfill
from apps.projects.access import load
from apps.projects.models import Role
from apps.runs.models import State
from apps.runs.views.history.live import site_revision


def load_backfill(
    request: HttpRequest, project: str, pk: int, needed: Role = Role.VIEWER
) -> Backfill:
    backfills = Backfill.objects.select_related("project", "workflow", "task", "created_by")
    backfills = backfills.defer("workflow__draft", "task__script")
    return load(request.user, backfills, needed, pk=pk, project__name=project)


def revision_of(backfill: Backfill) -> str:
    """What other runs do cannot change one that has succeeded. A rerun moves its end."""
    if backfill.state == State.SUCCEEDED:
        return str(backfill.finished_at)
    return f"{site_revision()} {backfill.state} {backfill.made_count}"


def visible_tasks(backfill: Backfill, project_ids: Container[int]) -> dict[int, str]:
    """The names of its tasks in these projects, upstream first."""
    parts = (part for part in backfill.blueprint.parts.values() if part.project_id in project_ids)
    plans = ((part.task_ids, part.plan) for part in parts if part.task_ids)
    return {pk: plan.nodes[pk].name for task_ids, plan in plans for pk in task_ids}
