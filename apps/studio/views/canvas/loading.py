from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from apps.studio.models import Task, Workflow


def task_in_query(request: HttpRequest, workflow: Workflow, key: str) -> Task | None:
    text = request.GET.get(key)
    if not text:
        return None
    task_id = int(text) if text.isdecimal() and len(text) < 19 else 0
    return get_object_or_404(workflow.tasks, pk=task_id, deleted_at=None)
