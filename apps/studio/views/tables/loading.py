from django.http import Http404, HttpRequest

from apps.projects.models import Role
from apps.studio.models import Task
from apps.studio.specs import Kind
from apps.studio.views.ide.loading import load_task


def load_table_task(request: HttpRequest, project: str, pk: int, role: Role = Role.VIEWER) -> Task:
    task = load_task(request, project, pk, role)
    if task.kind != Kind.TABLE:
        raise Http404
    return task
