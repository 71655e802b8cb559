"""The dialog that starts a manual run of production."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused
from apps.params.context import business_date
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.parameters import global_scope
from apps.projects.views.responses import go_to
from apps.runs.models import Run, Trigger
from apps.runs.triggers import trigger_run
from apps.studio.changes import submitted_settings
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.submit import lock_project
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.settings import given
from apps.studio.views.settings.open_slots import open_slots
from apps.studio.views.settings.plan_times import read_plan_time, spell_plan_time
from apps.transactions import writes

PLAN_TIME = "plan_time"


def trigger_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.OPERATOR)
    zone = submitted_settings(workflow).timezone
    if request.method != "POST":
        typed = request.GET.get(PLAN_TIME, "")
        with suppress(Refused):
            if moment := read_plan_time(typed, zone, PLAN_TIME):
                typed = spell_plan_time(moment, zone)
        return _dialog(request, workflow, typed, {})
    typed, values = request.POST.get(PLAN_TIME, ""), given.changed_values(request.POST)
    try:
        plan_time = read_plan_time(typed, zone, PLAN_TIME)
    except Refused as refusal:
        return _dialog(request, workflow, typed, values, refusal.problems)
    try:
        run = _trigger_once(
            signed_in(request), workflow, plan_time, values, _newest_seen(request, workflow)
        )
    except Refused as refusal:
        problems = [replace(p, name=given.PREFIX + p.name) for p in refusal.problems]
        return _dialog(request, workflow, typed, values, problems)
    response = go_to(request, reverse("run", args=[project, run.pk]))
    return trigger_client_event(response, "runs-changed")


def read_trigger_time(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.OPERATOR)
    context = _reading(workflow, request.GET.get(PLAN_TIME, ""))
    return render(request, "settings/_plan_time.html", context)


def _newest_seen(request: HttpRequest, workflow: Workflow) -> int:
    """The id of the project's newest run when the dialog was opened."""
    sent = request.POST.get("newest_run", "")
    if sent.isdecimal() and len(sent) < 19:
        return int(sent)
    runs = Run.objects.filter(project=workflow.project_id)
    return runs.aggregate(newest=Max("pk"))["newest"] or 0


@writes
def _trigger_once(
    user: User,
    workflow: Workflow,
    plan_time: datetime | None,
    values: Mapping[str, str],
    newest_seen: int,
) -> Run:
    """The same dialog, sent twice, finds the run that it made the first time."""
    lock_project(workflow.project_id)
    since = Run.objects.filter(project=workflow.project_id, pk__gt=newest_seen)
    for run in since.filter(workflow=workflow, trigger=Trigger.MANUAL, created_by=user):
        was_now = abs((run.created_at - run.plan_time).total_seconds()) < 5
        same_time = run.plan_time == plan_time if plan_time else was_now
        typed = {each["name"]: each.get("value") for each in run.given if not each.get("authored")}
        if same_time and typed == values:
            return run
    return trigger_run(user=user, workflow=workflow, plan_time=plan_time, values=values)


def _reading(workflow: Workflow, typed: str) -> dict[str, Any]:
    settings, now = submitted_settings(workflow), timezone.now()
    zone = settings.timezone
    try:
        plan_time = read_plan_time(typed, zone, PLAN_TIME)
    except Refused as refusal:
        return {"zone": zone, "time_error": str(refusal)}
    tick = workflow.timeline.tick_at(plan_time) if plan_time else None
    return {
        "zone": zone,
        "is_scheduled": settings.schedule is not None,
        "tick": tick,
        "starting_values": _starting_values(workflow, is_slot=tick is not None),
        "is_future": plan_time is not None and plan_time > now,
        "business_date": business_date(plan_time or now, zone),
    }


def _starting_values(workflow: Workflow, is_slot: bool) -> dict[str, str]:
    """Of the parameters that the schedule sets: its values at a slot, else their defaults."""
    schedule = submitted_settings(workflow).schedule
    if not (workflow.version_id and schedule and schedule.values):
        return {}
    offers = given.offers(
        load_plan(workflow.version_id), global_scope(workflow.project_id), schedule.values
    )
    return {o.name: o.value if is_slot else o.default for o in offers if o.name in schedule.values}


def _dialog(
    request: HttpRequest,
    workflow: Workflow,
    typed: str,
    values: Mapping[str, str],
    problems: Sequence[Problem] = (),
) -> HttpResponse:
    context: dict[str, Any] = _reading(workflow, typed) | {"workflow": workflow, "typed": typed}
    if workflow.version_id:
        plan, globals_ = load_plan(workflow.version_id), global_scope(workflow.project_id)
        starts = context.get("starting_values", {})
        offers = [
            replace(offer, default=starts.get(offer.name, offer.default))
            for offer in given.offers(plan, globals_, {**starts, **values})
        ]
        shown = {PLAN_TIME, *(offer.field for offer in offers)}
        context |= {
            "offers": [(o, [p.message for p in problems if p.name == o.field]) for o in offers],
            "refusals": [problem for problem in problems if problem.name not in shown],
            "newest_run": _newest_seen(request, workflow),
            "slots": [
                (spell_plan_time(slot.plan_time, context["zone"]), slot.state)
                for slot in open_slots(workflow, timezone.now())
            ],
        }
    return render(request, "settings/trigger.html", context, status=422 if problems else 200)
