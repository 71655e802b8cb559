"""A GET draws a table's top. A POST applies edits to it, and answers with the rows that changed."""

from itertools import islice

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_http_methods

from apps.errors import Refused
from apps.projects.access import load, load_project, require_role, signed_in
from apps.projects.models import Role
from apps.studio.models import Task, Workflow
from apps.studio.views.parameters.messages import Sync, received
from apps.studio.views.parameters.rows import Rows
from apps.studio.views.parameters.shared_tables import GlobalTable, WorkflowTable
from apps.studio.views.parameters.table import Table
from apps.studio.views.parameters.task_table import TaskTable

FIRST_ROWS = 40

get_or_post = require_http_methods(["GET", "POST"])


@get_or_post
def task_parameters(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    tasks = Task.objects.select_related("project", "workflow__project", "owner")
    task = load(request.user, tasks, project__name=project, pk=pk, deleted_at=None)
    sync = _sync(request)
    return _respond(request, TaskTable(signed_in(request), task, sync.script), sync)


@get_or_post
def workflow_parameters(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return _respond(request, workflow_table(request, project, pk), _sync(request))


@get_or_post
def global_parameters(request: HttpRequest, project: str) -> HttpResponse:
    table = global_table(request, project)
    return _respond(request, table, _sync(request), "parameters/globals.html")


def workflow_table(request: HttpRequest, project: str, pk: int) -> WorkflowTable:
    workflows = Workflow.objects.select_related("project")
    workflow = load(request.user, workflows, project__name=project, pk=pk, deleted_at=None)
    return WorkflowTable(signed_in(request), workflow)


def global_table(request: HttpRequest, project: str) -> GlobalTable:
    return GlobalTable(signed_in(request), load_project(request.user, project))


def _sync(request: HttpRequest) -> Sync:
    return received(request, Sync) if request.method == "POST" else Sync()


def _respond(
    request: HttpRequest, table: Table, sync: Sync, template: str = "parameters/_table.html"
) -> HttpResponse:
    needed = table.editor_role if sync.edits or sync.action else Role.VIEWER
    editable = require_role(request.user, table.project.pk, needed) >= table.editor_role
    outcome = _apply(table, sync)
    sheet = table.sheet()
    rows = Rows(table, sheet, editable=editable)
    drawn = dict(islice(rows.changed(sync.known), None if request.method == "POST" else FIRST_ROWS))
    context = {"project": table.project, "scope": table.source.value, "editable": editable}
    below = render_to_string("parameters/_below.html", context | sheet.below)
    names = " ".join(sorted(rows.outer))
    if request.method == "POST":
        answer = {"order": list(rows.rows), "rows": drawn, "below": below, "names": names}
        return JsonResponse(outcome | answer)
    page = {"table": table, "rows": drawn.values(), "below": below, "names": names}
    page["is_partial"] = len(drawn) < len(rows.rows)
    page |= {"kind": sheet.below.get("kind"), "zone": sheet.context.timezone}
    return render(request, template, context | page)


def _apply(table: Table, sync: Sync) -> dict[str, object]:
    action = sync.action
    confirmed = action.name if action and action.do == "save" else None
    saved = []
    try:
        for name, changes in sync.edits.items():
            if table.edit(name, changes, confirmed=name == confirmed):
                saved.append(name)
        return {"saved": saved} | (table.act(action) if action and not confirmed else {})
    except Refused as refusal:
        return {"saved": saved, "refusal": str(refusal)}
