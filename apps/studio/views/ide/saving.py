"""Reading and saving a draft's script, and the fixes that change more than its text."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST
from pydantic import BaseModel, Field
from pydantic_core import from_json

from apps.documents import as_json
from apps.errors import Refused
from apps.params.parameter import Parameter
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.parameters import ParameterEntry, by_name
from apps.studio import drafts
from apps.studio.models import Task
from apps.studio.specs import Edge, Kind
from apps.studio.views.ide.loading import body_of, load_task, refusing
from apps.tables.definition import Definition
from apps.tables.kinds import Definitions


class Save(BaseModel):
    script: str
    # A script's number, or a definition's digest.
    revision: int | str


class Row(BaseModel):
    name: str = Field(min_length=1, max_length=200)


class Upstream(BaseModel):
    task_id: int = Field(ge=1, lt=2**63)


def draft_of(task: Task) -> dict[str, Any]:
    saved_by = task.script_saved_by.username if task.script_saved_by else ""
    if not Kind(task.kind).is_defined:
        return {"script": task.script, "revision": task.script_revision, "savedBy": saved_by}
    definition = task.settings.definition
    return {
        "script": json.dumps(definition and as_json(definition), ensure_ascii=False),
        "revision": definition.digest if definition else "",
        "savedBy": saved_by,
    }


def _save(user: User, task: Task, save: Save) -> None:
    kind = Kind(task.kind)
    if kind.has_script and isinstance(save.revision, int):
        drafts.save_script(user=user, task=task, script=save.script, base_revision=save.revision)
    elif kind.is_defined:
        definition = _definition_in(kind, save.script)
        drafts.save_definition(
            user=user, task=task, definition=definition, base_digest=str(save.revision)
        )
    else:
        raise Refused(_("Only SQL, Python and Shell tasks have a script."))


def _definition_in(kind: Kind, text: str) -> Definition:
    try:
        definition = Definitions.checked({kind.value: from_json(text)}).definition
    except ValueError:
        definition = None
    if definition is None:
        raise Refused(_("The definition could not be read. Reload the page, and try again."))
    return definition


@require_http_methods(["GET", "POST"])
@refusing
def script(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    if request.method == "GET":
        return JsonResponse(draft_of(load_task(request, project, pk)))
    # Typing into a task that somebody has just deleted is kept, for when it is restored.
    task = load_task(request, project, pk, Role.DEVELOPER, deleted=True)
    try:
        _save(signed_in(request), task, body_of(request, Save))
    except drafts.Conflict as conflict:
        return JsonResponse(draft_of(conflict.task), status=409)
    return JsonResponse({"revision": draft_of(task)["revision"], "submitted": task.is_submitted})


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
