from django.http import HttpRequest

from apps.projects.access import load
from apps.runs.models import Run, State

# Milliseconds between polls. A run in any other state has settled.
POLL_EVERY = {State.RUNNING.value: 700, State.WAITING.value: 3_000}


def load_run(request: HttpRequest, project: str, pk: int) -> Run:
    runs = Run.objects.select_related("project", "workflow")
    return load(request.user, runs, pk=pk, project__name=project)
