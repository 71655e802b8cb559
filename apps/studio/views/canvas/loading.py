from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from apps.projects.access import load
from apps.projects.models import Role
from apps.studio.models import Task, Workflow


def load_workflow(request: HttpRequest, project: str, pk: int, needed: Role) -> Workflow:
    workflows = Workflow.objects.select_related("project").filter(deleted_at=None)
    return load(request.user, workflows, needed, pk=pk, project__name=project)


def task_in_query(request: HttpRequest, workflow: Workflow, key: str) -> Task | None:
    text = request.GET.get(key)
    if not text:
        return None
    task_id = int(text) if text.isdecimal() and len(text) < 19 else 0
    return get_object_or_404(workflow.tasks, pk=task_id, deleted_at=None)
