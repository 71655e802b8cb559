"""Who uses a shared parameter, what an edit would change for them, and its history."""

from collections.abc import Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.errors import Refused
from apps.params.parameter import MASK, Parameter
from apps.params.resolver import Resolved
from apps.projects.access import require_role
from apps.projects.models import AuditEvent
from apps.projects.parameters import by_name
from apps.studio.shared import Production
from apps.studio.views.parameters.history import describe_event
from apps.studio.views.parameters.messages import UsageQuery, received
from apps.studio.views.parameters.pages import global_table, workflow_table
from apps.studio.views.parameters.reading import plain_message, shortened
from apps.studio.views.parameters.shared_tables import SharedTable
from apps.studio.views.parameters.table import this_minute, unsaved_row

SHOWN_TASKS = 100
SHOWN_EVENTS = 50


@require_POST
def global_usage(request: HttpRequest, project: str) -> HttpResponse:
    return _panel(request, global_table(request, project))


@require_POST
def workflow_usage(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return _panel(request, workflow_table(request, project, pk))


def _panel(request: HttpRequest, table: SharedTable) -> HttpResponse:
    query = received(request, UsageQuery)
    name, rows = query.name, by_name(table.sheet().rows)
    reviewing = query.changes is not None and not table.saves_itself
    if query.changes is not None and reviewing:
        require_role(request.user, table.project.pk, table.editor_role)
        old = rows.get(name) or Parameter(name=name)
        try:
            rows[name] = unsaved_row(query.changes.applied_to(old), old)
        except Refused as refusal:
            return HttpResponse(str(refusal), content_type="text/plain", status=400)
    secret = name in rows and rows[name].secret_id is not None
    events = AuditEvent.objects.filter(project=table.project, subject=table.subject(name))
    recent = events.select_related("actor").order_by("-pk")[:SHOWN_EVENTS]
    context = {
        "project": table.project,
        "name": name,
        "zone": table.zone,
        "scope": table.source.value,
        "reviewing": reviewing,
        "history": [describe_event(event, masked=secret) for event in recent],
    }
    return render(request, "parameters/_usage.html", context | _tasks(table, name, rows))


def _tasks(table: SharedTable, name: str, rows: Mapping[str, Parameter]) -> dict[str, object]:
    readers, shadowers = [], []
    for before in table.in_production():
        after = before.having(table.source, rows)
        usage = after.usage(table.source, name)
        readers += [(task_id, before, after) for task_id in usage.readers]
        shadowers += [(task_id, before, source) for task_id, source in usage.shadowers.items()]
    shown = [_reader(name, *reader) for reader in readers[:SHOWN_TASKS]]
    return {
        "readers": shown,
        "reader_count": len(readers),
        "shadowers": [
            {"id": task_id, "name": production.full_name(task_id), "source": source.value}
            for task_id, production, source in shadowers[:SHOWN_TASKS]
        ],
        "shadower_count": len(shadowers),
        "differs": any(reader["differs"] for reader in shown),
    }


def _reader(name: str, task_id: int, before: Production, after: Production) -> dict[str, object]:
    names = before.rows_touching(task_id, name) | after.rows_touching(task_id, name)
    now = this_minute()
    pairs = zip(before.values(task_id, names, now), after.values(task_id, names, now), strict=True)
    values = [
        {
            "name": new.name,
            "before": MASK if new.secret else _shown(old),
            "after": _shown(new),
            "differs": old.value != new.value,
            "broken": new.value is None,
        }
        for old, new in pairs
        if name in (new.name, *new.built_from, *old.built_from)
    ]
    schedule = before.plan.settings.schedule
    return {
        "id": task_id,
        "name": before.full_name(task_id),
        "values": values,
        "differs": any(value["differs"] for value in values),
        "scheduled_apart": schedule is not None and name in schedule.values,
    }


def _shown(resolved: Resolved) -> str:
    if resolved.value is None:
        return plain_message(resolved.problems[0])
    return shortened(resolved.value) or _("(empty)")
