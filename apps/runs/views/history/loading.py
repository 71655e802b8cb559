"""Runs, instances and attempts, loaded through the user's role in the URL's project."""

from django.db.models import F
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from apps.projects.access import load, require_role
from apps.projects.models import Role
from apps.runs.models import Attempt, Instance, Run


def load_run(request: HttpRequest, project: str, pk: int, needed: Role = Role.VIEWER) -> Run:
    runs = Run.objects.select_related("project", "workflow", "created_by", "parent")
    runs = runs.annotate(version_number=F("version__number"))
    return load(request.user, runs, needed, pk=pk, project__name=project)


def load_instance(request: HttpRequest, project: str, pk: int) -> Instance:
    instances = Instance.objects.select_related("project", "run__workflow", "acted_by", "child_run")
    instances = instances.annotate(task_deleted_at=F("task__deleted_at"))
    return load(request.user, instances, pk=pk, project__name=project)


def load_attempt(request: HttpRequest, project: str, pk: int) -> Attempt:
    """Without its record, which the log and the results don't need."""
    attempts = Attempt.objects.select_related("instance").defer("script", "params", "outputs")
    attempt = get_object_or_404(attempts, pk=pk, instance__project__name=project)
    require_role(request.user, attempt.instance.project_id, Role.VIEWER)
    return attempt


def number_in(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "").strip()
    return int(text) if text.isdecimal() and len(text) < 19 else None


def chosen_attempt(request: HttpRequest, instance: Instance) -> Attempt | None:
    """The one whose number is in `?attempt=`, or else the latest."""
    attempts = instance.attempts.annotate(version_number=F("version__number"))
    if number := number_in(request, "attempt"):
        return get_object_or_404(attempts, number=number)
    return attempts.filter(pk=instance.attempt_id).first() if instance.attempt_id else None
