"""A workflow's schedule: its form, and what it reads as."""

from dataclasses import replace
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone

from apps.documents import digest_of
from apps.errors import Problem, Refused
from apps.params.context import business_date
from apps.params.moments import local
from apps.params.times import check_timezone
from apps.projects.access import signed_in
from apps.projects.parameters import global_scope
from apps.studio.changes import submitted_settings
from apps.studio.compiler import Compiler
from apps.studio.drafts import set_schedule
from apps.studio.models import Workflow
from apps.studio.plans import Plan
from apps.studio.schedules.schedule import Schedule, check_fires
from apps.studio.schedules.timeline import upcoming
from apps.studio.scoping import Scoping
from apps.studio.usage import given_parameters
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.settings import given
from apps.studio.views.settings.loading import role_for
from apps.studio.views.settings.saving import answer, refuse_invalid
from apps.studio.views.settings.schedule_form import ScheduleForm
from apps.studio.world import Outline


def workflow_schedule(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """A POST saves, unless it asks for a `preview`."""
    workflow = load_workflow(request, project, pk, role_for(request))
    if request.method != "POST":
        return render(request, "settings/schedule.html", _context(workflow))
    form = ScheduleForm(workflow, request.POST)
    try:
        refuse_invalid(form)
        schedule, zone = form.schedule(), _zone(form.cleaned_data["timezone"])
        if schedule:
            check_fires(schedule, zone or workflow.project.timezone, timezone.now())
        if "preview" in request.POST:
            reading = _reading(schedule, zone or workflow.project.timezone)
            return answer(html=render_to_string("settings/_reading.html", reading))
        values = _checked_values(workflow, request.POST) if schedule else {}
        set_schedule(
            user=signed_in(request),
            workflow=workflow,
            schedule=schedule.model_dump() | {"values": values} if schedule else None,
            zone=zone,
            allow_overlap=form.cleaned_data["allow_overlap"],
        )
    except Refused as refusal:
        return answer(refusal.problems)
    return answer(html=render_to_string("settings/schedule.html", _context(workflow), request))


def _zone(typed: str) -> str:
    try:
        return check_timezone(typed) if typed else ""
    except Refused as refusal:
        raise Refused(Problem(str(refusal), name="timezone")) from None


def _draft_plan(workflow: Workflow) -> Plan:
    """Remembered, because each save asks again and a large draft is slow to compile."""
    tasks = workflow.tasks.filter(deleted_at=None).order_by("pk").values_list("pk", "digest")
    names = list(workflow.project.parameters.values_list("name", flat=True))
    key = digest_of([workflow.pk, workflow.draft.get("params"), list(tasks), names])
    plan = cache.get_or_set(f"draft-plan:{key}", lambda: _compile(workflow), timeout=60)
    assert isinstance(plan, Plan)
    return plan


def _compile(workflow: Workflow) -> Plan:
    specs = {task.pk: task.spec for task in workflow.tasks.filter(deleted_at=None).order_by("pk")}
    scoping = Scoping(Outline(workflow, workflow.settings, specs))
    return Compiler(scoping, timezone.now()).plan(specs)


def _checked_values(workflow: Workflow, data: QueryDict) -> dict[str, str]:
    # A stored value stays while it is untouched, even if the default has become the same.
    stored = _stored_values(workflow).items()
    values = {name: value for name, value in stored if data.get(given.PREFIX + name) == value}
    values |= given.changed_values(data)
    if not values:
        return values
    plan = _draft_plan(workflow)
    try:
        given_parameters(plan, global_scope(workflow.project_id), values, set_by="")
    except Refused as refusal:
        raise Refused(*(replace(p, name=given.PREFIX + p.name) for p in refusal.problems)) from None
    return values


def _stored_values(workflow: Workflow) -> dict[str, str]:
    schedule = workflow.settings.schedule
    return schedule.values if schedule else {}


def _offers(workflow: Workflow) -> list[given.Offer]:
    settings, globals_ = workflow.settings, global_scope(workflow.project_id)
    values = _stored_values(workflow)
    if not (settings.params or globals_ or values):
        return []
    try:
        plan = _draft_plan(workflow)
    except Refused:
        # A draft with a cycle has no plan, but its schedule can still be changed.
        plan = Plan(settings=settings, order=(), nodes={})
    return given.offers(plan, globals_, values)


def _reading(schedule: Schedule | None, zone: str) -> dict[str, Any]:
    times = upcoming(schedule, zone, timezone.now()) if schedule else []
    return {
        "schedule": schedule,
        "zone": zone,
        "upcoming": [(at, local(at, zone).date(), business_date(at, zone)) for at in times],
    }


def _context(workflow: Workflow) -> dict[str, Any]:
    draft, live = workflow.settings, submitted_settings(workflow)
    compared = {"schedule", "timezone", "allow_overlap"}
    return _reading(draft.schedule, draft.timezone) | {
        "workflow": workflow,
        "form": ScheduleForm(workflow),
        "offers": _offers(workflow),
        "live": live,
        "differs": draft.model_dump(include=compared) != live.model_dump(include=compared),
    }
