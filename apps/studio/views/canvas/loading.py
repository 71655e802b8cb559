from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from apps.runs.views.history.loading import number_in
from apps.studio.models import Task, Workflow


def task_in_query(request: HttpRequest, workflow: Workflow, key: str) -> Task | None:
    if not request.GET.get(key):
        return None
    return get_object_or_404(workflow.tasks, pk=number_in(request, key), deleted_at=None)
