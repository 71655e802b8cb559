"""Run or explain the selection, or else the statement at the cursor."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.errors import Refused, refuse_errors
from apps.executors import asking
from apps.projects.models import Role
from apps.sources.models import DataSource
from apps.studio.drafts import check_script_text
from apps.studio.models import Task
from apps.studio.views.ide.loading import body_of, load_task, refusing
from apps.studio.views.ide.reading import utf16_offsets
from apps.studio.views.ide.running import Proposal, Wanted, start
from apps.studio.views.writing.text import Text, source_for
from apps.studio.views.writing.tokens import statement_at


class Aimed(Text):
    # The connection that the toolbar shows: the source's id, and whether it is for development.
    shown: tuple[int, bool] | None = None


def _proposal(task: Task, source: DataSource, text: Text) -> tuple[Proposal, tuple[int, int]]:
    script = text.script
    check_script_text(script)
    is_selected = script[text.start : text.end].strip()
    span = (text.start, text.end) if is_selected else statement_at(script, source.dialect, text.end)
    if span is None:
        raise Refused(_("There is no statement here. Write one first."))
    first_line = script.count("\n", 0, span[0]) + 1
    return Proposal(task, Wanted(selection=script[slice(*span)], first_line=first_line)), span


@require_POST
@refusing
def run_statement(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """It starts at once, unless the dialog has something to ask or to tell."""
    task, aimed = load_task(request, project, pk, Role.DEVELOPER), body_of(request, Aimed)
    source = source_for(task)
    proposal, span = _proposal(task, source, aimed)
    is_as_shown = aimed.shown == (source.pk, source.has_development)
    run = start(request, proposal) if is_as_shown and not proposal.questions else None
    return JsonResponse({"range": list(map(utf16_offsets(aimed.script), span)), "run": run})


@require_POST
@refusing
def explain(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    source = source_for(task)
    proposal, _span = _proposal(task, source, body_of(request, Text))
    reading = proposal.read()
    refuse_errors(reading.compiled.problems)
    # As people see it, so that no secret is read and none can come back in the plan.
    sql, zone = reading.rendered.shown.strip(), reading.context.timezone
    plan = asking.query(source, sql, development=True, timezone=zone, explain=True)
    # MySQL answers with a table; the others with lines of text in their last column.
    is_text = len(plan.columns) <= 2 or source.dialect == "sqlite"
    text = "\n".join(str(row[-1]) for row in plan.rows) if is_text else ""
    context = {"source": source, "sql": sql, "plan": plan, "text": text}
    return render(request, "writing/explain.html", context)
