"""What the editor marks and completes, and time travel. Offsets leave here in UTF-16 units."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.text import Truncator
from django.views.decorators.http import require_POST
from pydantic import BaseModel

from apps.errors import Problem
from apps.params.built_ins import BUILT_INS
from apps.params.parameter import Parameter, Source
from apps.params.resolver import Resolved
from apps.params.times import awkward_times
from apps.params.values import describe
from apps.params.wording import nearest
from apps.projects.access import role_in
from apps.projects.models import Role
from apps.studio.drafts import check_script_text
from apps.studio.models import Task
from apps.studio.specs import Kind
from apps.studio.views.ide.loading import body_of, load_task, refusing
from apps.studio.views.ide.reading import Reading, utf16_offsets
from apps.studio.views.settings.plan_times import read_plan_time, spell_plan_time
from apps.studio.views.writing.connections import listed_sources

LONGEST_SHOWN = 300
MOST_PROBLEMS = 200


class Typed(BaseModel):
    script: str
    plan_time: str = ""


def _read(request: HttpRequest, task: Task) -> Reading:
    typed = body_of(request, Typed)
    # Checks try secrets in their places, so only those who could run a script may bring one.
    may_edit = (role_in(request.user, task.project_id) or Role.VIEWER) >= Role.DEVELOPER
    script = typed.script if may_edit else task.script.replace("\r\n", "\n")
    check_script_text(script)
    return Reading(task, script, read_plan_time(typed.plan_time, task.workflow.settings.timezone))


@require_POST
@refusing
def analysis(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    reading = _read(request, load_task(request, project, pk))
    template = reading.compiled.template
    at = utf16_offsets(template.script)
    values = {record.name: _value(record) for record in reading.rendered.params}
    marks = [(at(p.start), at(p.end), p.name) for p in template.placeholders if p.name in values]
    problems = reading.compiled.problems[:MOST_PROBLEMS]
    return JsonResponse(
        {
            **({"script": template.script} if Kind(reading.task.kind).is_defined else {}),
            "marks": marks,
            "sourceId": reading.task.settings.source_id,
            "sources": listed_sources(reading.sources.values()),
            "values": list(values.values()),
            "problems": [_problem(p, reading, at) for p in problems],
            "names": [
                (name, source, shortened(about))
                for name, (source, about) in reading.names_in_scope.items()
            ],
        }
    )


@require_POST
@refusing
def time_travel(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    reading = _read(request, load_task(request, project, pk))
    rendered, zone = reading.rendered, reading.context.timezone
    at = utf16_offsets(rendered.shown)
    return JsonResponse(
        {
            "planTime": spell_plan_time(reading.context.plan_time, zone, seconds=True),
            "zone": zone,
            "shown": rendered.shown,
            "marks": sorted((at(a), at(b), r.name) for r in rendered.params for a, b in r.spans),
            "values": [_value(record) for record in rendered.params],
            "errors": [problem.message for problem in rendered.problems if not problem.warning],
            "awkward": [
                (label, spell_plan_time(moment, zone, seconds=True))
                for label, moment in awkward_times(timezone.now(), zone)
            ],
        }
    )


def shortened(text: str | None) -> str | None:
    return text and Truncator(text[: LONGEST_SHOWN + 1]).chars(LONGEST_SHOWN)


def source_of(record: Resolved) -> str:
    if record.source is Source.TASK and record.expression == record.name in BUILT_INS:
        return "built-in"
    return record.source.value


def _value(record: Resolved) -> dict[str, Any]:
    is_computed = record.expression is not None and not (record.constant or record.secret)
    row = Parameter(name=record.name, value=record.expression)
    is_variable = record.source is Source.VARIABLE
    return {
        "name": record.name,
        "value": None if is_variable else shortened(record.value),
        "source": source_of(record),
        "expression": shortened(record.expression) if is_computed else None,
        "words": shortened(describe(row).words) if is_computed else None,
        "producer": record.set_by if is_variable else None,
        "shadows": [other.source for other in record.shadowed],
    }


def _problem(problem: Problem, reading: Reading, at: Callable[[int], int]) -> dict[str, Any]:
    is_placed = problem.start is not None and problem.end is not None
    producer = reading.compiled.missing_edges.get(problem.name)
    may_ignore = is_placed and problem.name and not problem.warning and not producer
    return {
        "message": problem.message,
        "name": problem.name,
        "warning": problem.warning,
        "line": problem.line,
        "range": (at(problem.start or 0), at(problem.end or 0)) if is_placed else None,
        "fix": (problem.fix or _likely_name(problem, reading)) if is_placed else None,
        "edgeFrom": producer,
        "ignore": problem.name if may_ignore else None,
    }


def _likely_name(problem: Problem, reading: Reading) -> str | None:
    """A placeholder with no value may be a slip for a name that has one."""
    known = reading.names_in_scope
    start = problem.start or 0
    typed = reading.compiled.template.script[start : problem.end]
    if problem.name in known or typed[2:-1] != problem.name:
        return None
    likely = nearest(problem.name, known)
    return likely and f"{typed[:2]}{likely}{typed[-1]}"
