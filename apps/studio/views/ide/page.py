"""The page, its tree and what each tab holds."""

from dataclasses import asdict

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_GET

from apps.projects.access import load_project, signed_in
from apps.runs.models import Run, Trigger
from apps.studio.models import Workflow
from apps.studio.specs import Kind
from apps.studio.views.ide.kinds import LOOKS
from apps.studio.views.ide.listing import list_tree
from apps.studio.views.ide.loading import load_task, load_workflow
from apps.studio.views.ide.saving import draft_of


@require_GET
@gzip_page
@ensure_csrf_cookie
def studio(request: HttpRequest, project: str) -> HttpResponse:
    found, user = load_project(request.user, project), signed_in(request)
    # With the date, so that a new installation at the same address starts with clean storage.
    user_key = f"{user.pk}-{user.date_joined.timestamp():.0f}"
    context = {
        "project": found,
        "tree": list_tree(found),
        "user_key": user_key,
        "kinds": {kind.value: asdict(look) for kind, look in LOOKS.items()},
    }
    return render(request, "ide/studio.html", context)


@require_GET
@gzip_page
def tree(request: HttpRequest, project: str) -> HttpResponse:
    return JsonResponse(list_tree(load_project(request.user, project)))


@require_GET
def task_tab(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk)
    runs = _own_runs(request, task.workflow).filter(instances__task=task)
    run_id, instance_id = runs.values_list("pk", "instances").first() or (None, None)
    context = {
        "project": task.project,
        "task": task,
        "kind": Kind(task.kind),
        "draft": draft_of(task),
        "run_id": run_id,
        "instance_id": instance_id,
    }
    return render(request, "ide/_task_tab.html", context)


@require_GET
def workflow_tab(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk)
    run_id = _own_runs(request, workflow).values_list("pk", flat=True).first()
    context = {"project": workflow.project, "workflow": workflow, "run_id": run_id}
    return render(request, "canvas/editor.html", context)


def _own_runs(request: HttpRequest, workflow: Workflow) -> QuerySet[Run]:
    runs = workflow.runs.filter(
        project=workflow.project_id, trigger=Trigger.TEMPORARY, created_by=signed_in(request)
    )
    return runs.order_by("-pk")
