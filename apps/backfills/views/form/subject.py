"""The task or workflow that the form's address names."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from apps.projects.models import Role
from apps.studio.changes import submitted_settings
from apps.studio.models import Task, Workflow
from apps.studio.views.ide.loading import load_task, load_workflow


@dataclass(frozen=True)
class Subject:
    workflow: Workflow
    task_id: int | None
    name: str
    is_submitted: bool

    @property
    def query(self) -> str:
        return f"task={self.task_id}" if self.task_id else f"workflow={self.workflow.pk}"

    @property
    def zone(self) -> str:
        return submitted_settings(self.workflow).timezone


def load_subject(request: HttpRequest, project: str) -> Subject:
    pk = request.GET.get("task") or request.GET.get("workflow", "")
    if not (pk.isascii() and pk.isdecimal() and len(pk) < 10):
        raise Http404
    if request.GET.get("task"):
        # A task that is deleted in the draft stays in production until the next Submit.
        task = load_task(request, project, int(pk), Role.OPERATOR, deleted=True)
        home = task.submitted_in
        return Subject(
            home or task.workflow, task.pk, task.name, bool(home and not home.deleted_at)
        )
    workflow = load_workflow(request, project, int(pk), Role.OPERATOR)
    return Subject(workflow, None, workflow.name, workflow.version_id is not None)


def submitted_named(search: str) -> QuerySet[Task]:
    """Of every project: the caller narrows it."""
    tasks = Task.objects.filter(submitted_in__isnull=False, submitted_in__deleted_at=None)
    for word in search.replace("\0", "").replace(".", " ").split()[:10]:
        tasks = tasks.filter(Q(name__icontains=word) | Q(submitted_in__name__icontains=word))
    tasks = tasks.select_related("submitted_in").defer("script", "params", "options")
    return tasks.order_by("submitted_in__name", "name", "pk")
