"""A task's settings in the side pane."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string

from apps.errors import Refused
from apps.projects.access import signed_in
from apps.projects.models import User
from apps.runs.views.operations.health import Health
from apps.studio.drafts import change_task_settings
from apps.studio.live import set_owner
from apps.studio.models import Task
from apps.studio.specs import DEFAULT_QUEUE, Kind
from apps.studio.views.ide.loading import load_task
from apps.studio.views.settings.loading import role_for
from apps.studio.views.settings.saving import answer, refuse_invalid
from apps.studio.views.settings.task_form import TaskForm
from apps.studio.views.settings.upstreams import dependencies
from apps.studio.views.settings.variables import read_variables


def task_settings(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, role_for(request))
    if request.method != "POST":
        return render(request, "settings/task.html", _context(request, task))
    try:
        _save(signed_in(request), task, request.POST)
    except Refused as refusal:
        return answer(refusal.problems)
    return saved(request, task)


def saved(request: HttpRequest, task: Task) -> HttpResponse:
    return answer(html=render_to_string("settings/task.html", _context(request, task), request))


def _save(user: User, task: Task, data: QueryDict) -> None:
    form = TaskForm(task, data)
    refuse_invalid(form)
    changes = form.changes()
    if data.get("group") == "variables":
        definition = task.settings.definition
        results = definition.result_names if definition else ()
        changes["outputs"] = read_variables(data, task.settings.outputs, results)
    if changes:
        change_task_settings(user=user, task=task, changes=changes)
    if owner_id := form.cleaned_data.get("owner"):
        set_owner(user=user, task=task, owner=User.objects.get(pk=owner_id))


def _context(request: HttpRequest, task: Task) -> dict[str, Any]:
    settings = task.settings
    return {
        "task": task,
        "settings": settings,
        "kind": Kind(task.kind),
        "is_unserved": settings.queue != DEFAULT_QUEUE
        and not Health().queue(settings.queue).workers,
        "form": TaskForm(task),
        "dependencies": dependencies(signed_in(request), task, settings.after),
    }
