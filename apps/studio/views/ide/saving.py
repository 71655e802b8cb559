"""Reading and saving a draft's script, and the fixes that change more than its text."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_http_methods, require_POST
from pydantic import BaseModel, Field

from apps.errors import Refused
from apps.params.parameter import Parameter
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.projects.parameters import ParameterEntry, by_name
from apps.studio import drafts
from apps.studio.models import Task
from apps.studio.specs import Edge, Kind
from apps.studio.views.ide.loading import body_of, load_task, refusing


class Save(BaseModel):
    script: str
    revision: int


class Row(BaseModel):
    name: str = Field(min_length=1, max_length=200)


class Upstream(BaseModel):
    task_id: int = Field(ge=1, lt=2**63)


def draft_of(task: Task) -> dict[str, Any]:
    saved_by = task.script_saved_by.username if task.script_saved_by else ""
    return {"script": task.script, "revision": task.script_revision, "savedBy": saved_by}


@require_http_methods(["GET", "POST"])
@refusing
def script(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    if request.method == "GET":
        return JsonResponse(draft_of(load_task(request, project, pk)))
    # Typing into a task that somebody has just deleted is kept, for when it is restored.
    task = load_task(request, project, pk, Role.DEVELOPER, deleted=True)
    if not Kind(task.kind).has_script:
        raise Refused("Only SQL, Python and Shell tasks have a script.")
    save = body_of(request, Save)
    try:
        drafts.save_script(
            user=signed_in(request), task=task, script=save.script, base_revision=save.revision
        )
    except drafts.Conflict as conflict:
        return JsonResponse(draft_of(conflict.task), status=409)
    return JsonResponse({"revision": task.script_revision, "submitted": task.is_submitted})


@require_POST
@refusing
def ignore(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    name = body_of(request, Row).name
    row = by_name(task.outline.params).get(name, Parameter(name=name))
    kept = row.model_dump(include={"name", "value", "type", "constant", "raw", "inherited"})
    entry = ParameterEntry(**kept, secret=row.secret_id is not None, ignore=True)
    drafts.save_task_parameter(user=signed_in(request), task=task, entry=entry)
    return HttpResponse(status=204)


@require_POST
@refusing
def add_edge(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    edge = Edge(task_id=body_of(request, Upstream).task_id)
    drafts.add_edge(user=signed_in(request), task=task, edge=edge)
    return HttpResponse(status=204)
