"""Who uses a shared parameter, what an edit would change for them, and its history."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.errors import Refused
from apps.params.context import Context
from apps.params.parameter import MASK, Parameter, Source
from apps.params.resolver import Resolved
from apps.projects.access import require_role
from apps.projects.models import AuditEvent
from apps.projects.parameters import by_name, global_scope
from apps.studio.models import Workflow
from apps.studio.plans import Plan
from apps.studio.shared import full_name, resolve_node
from apps.studio.usage import usage_in
from apps.studio.views.parameters.history import describe_event
from apps.studio.views.parameters.messages import UsageQuery, received
from apps.studio.views.parameters.pages import global_table, workflow_table
from apps.studio.views.parameters.reading import plain_message, shortened
from apps.studio.views.parameters.shared_tables import SharedTable, shared_context
from apps.studio.views.parameters.table import unsaved_row

SHOWN_TASKS = 200
SHOWN_EVENTS = 50


@dataclass(frozen=True, slots=True)
class Production:
    plan: Plan
    globals_: Mapping[str, Parameter]
    context: Context

    def having(self, source: Source, rows: Mapping[str, Parameter]) -> "Production":
        if source is Source.GLOBAL:
            return replace(self, globals_=rows)
        settings = self.plan.settings.model_copy(update={"params": tuple(rows.values())})
        return replace(self, plan=self.plan.model_copy(update={"settings": settings}))

    def values(self, task_id: int) -> list[Resolved]:
        context = replace(self.context, task_id=task_id, task_name=self.plan.nodes[task_id].name)
        return resolve_node(self.plan, task_id, self.globals_, context)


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
    globals_ = global_scope(table.project.pk)
    readers, shadowers = [], []
    for workflow, plan in table.plans():
        before = Production(plan, globals_, shared_context(plan.settings.timezone))
        after = before.having(table.source, rows)
        usage = usage_in(after.plan, after.globals_, table.source, name)
        readers += [(workflow, task_id, before, after) for task_id in usage.readers]
        shadowers += [
            {"id": task_id, "name": full_name(workflow, plan, task_id), "source": source.value}
            for task_id, source in usage.shadowers.items()
        ]
    shown = [_reader(name, *reader) for reader in readers[:SHOWN_TASKS]]
    return {
        "readers": shown,
        "reader_count": len(readers),
        "shadowers": shadowers[:SHOWN_TASKS],
        "shadower_count": len(shadowers),
        "differs": any(reader["differs"] for reader in shown),
    }


def _reader(
    name: str, workflow: Workflow, task_id: int, before: Production, after: Production
) -> dict[str, object]:
    plan = before.plan
    pairs = zip(before.values(task_id), after.values(task_id), strict=True)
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
    schedule = plan.settings.schedule
    return {
        "id": task_id,
        "name": full_name(workflow, plan, task_id),
        "values": values,
        "differs": any(value["differs"] for value in values),
        "scheduled_apart": schedule is not None and name in schedule.values,
    }


def _shown(resolved: Resolved) -> str:
    if resolved.value is None:
        return plain_message(resolved.problems[0])
    return shortened(resolved.value) or _("(empty)")
