"""The objects of these forms, through the user's role in the project that the address names."""

from django.http import HttpRequest

from apps.projects.access import load
from apps.projects.models import Role
from apps.studio.models import Task, Workflow


def role_for(request: HttpRequest) -> Role:
    """Anyone may read a draft's settings; developers change them."""
    return Role.DEVELOPER if request.method == "POST" else Role.VIEWER


def load_workflow(request: HttpRequest, project: str, pk: int, needed: Role) -> Workflow:
    kept = Workflow.objects.filter(deleted_at=None).select_related("project")
    return load(request.user, kept, needed, pk=pk, project__name=project)


def load_task(request: HttpRequest, project: str, pk: int, needed: Role) -> Task:
    kept = Task.objects.filter(deleted_at=None, workflow__deleted_at=None)
    tasks = kept.select_related("project", "workflow__project")
    return load(request.user, tasks, needed, pk=pk, project__name=project)
