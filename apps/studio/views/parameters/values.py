"""What a value field asks for: readings of what was typed, and things to offer."""

from dataclasses import asdict

from django.http import HttpRequest, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from apps.errors import Refused
from apps.params.built_ins import BUILT_INS
from apps.params.completions import completions
from apps.params.context import Context
from apps.params.parameter import Parameter, Source
from apps.params.times import COMMON_DATES, check_timezone, parse_plan_time
from apps.params.values import evaluate, references
from apps.projects.access import load_project
from apps.projects.models import Project
from apps.studio.models import Workflow
from apps.studio.views.parameters.messages import FieldValue, FieldValues, received
from apps.studio.views.parameters.reading import Note, Preview, plain_message, value_fixes


@require_http_methods(["GET", "POST"])
def read_values(request: HttpRequest, project: str) -> JsonResponse:
    found = load_project(request.user, project)
    if request.method == "GET":
        context = Context(timezone.now(), _zone(request.GET.get("zone", ""), found))
        dates = [
            {"name": _(name), "insert": value, "help": evaluate(value, context)}
            for name, value in COMMON_DATES
        ]
        return JsonResponse({"completions": [asdict(c) for c in completions()], "dates": dates})
    fields = received(request, FieldValues).fields
    workflows = found.workflows.in_bulk({field.workflow for field in fields if field.workflow})
    readings = [_read(field, found, workflows.get(field.workflow)) for field in fields]
    return JsonResponse({"readings": readings})


def _zone(typed: str, project: Project) -> str:
    """The form that holds the field reports a bad zone or plan time itself."""
    try:
        return check_timezone(typed) if typed else project.timezone
    except Refused:
        return project.timezone


def _read(field: FieldValue, project: Project, workflow: Workflow | None) -> str:
    if not field.value:
        return ""
    zone = _zone(field.zone, project)
    try:
        plan_time, label = parse_plan_time(field.plan_time, zone), _("Plan time")
    except Refused:
        plan_time, label = timezone.now(), _("Now")
    # A name that no value can refer to.
    row = Parameter(name="(value)", value=field.value)
    # A field on its own has no scope, so other parameters stay as names.
    others = {name: Parameter(name=name) for name in references(row) - BUILT_INS.keys()}
    schedule = workflow.settings.schedule if workflow else None
    context = Context(plan_time, zone, 0, "<task>", "<owner>")
    preview = Preview([row], {Source.VARIABLE: others}, context, schedule, label)
    resolved = preview.now(row)
    notes = [
        Note(plain_message(problem), problem.warning, value_fixes(problem, field.value))
        for problem in resolved.problems
    ]
    reading = preview.reading(row, resolved)
    return render_to_string("parameters/_reading.html", {"reading": reading, "notes": notes})
