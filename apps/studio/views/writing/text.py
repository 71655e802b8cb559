"""What the editor asks about the text that it holds: its syntax errors, and its formatted form."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field

from apps.errors import Refused
from apps.projects.models import Role
from apps.sources.models import DataSource
from apps.studio.drafts import check_script_text
from apps.studio.models import Task
from apps.studio.specs import Kind
from apps.studio.views.ide.loading import body_of, load_task, refusing
from apps.studio.views.ide.reading import Reading, utf16_offsets
from apps.studio.views.writing.formatting import format_sql
from apps.studio.views.writing.syntax import LONGEST_CHECKED, syntax_problems
from apps.studio.views.writing.tokens import tokenize


class Text(BaseModel):
    script: str
    # The selection, in code points. They are equal for a cursor.
    start: int = Field(default=0, ge=0)
    end: int = Field(default=0, ge=0)


def source_for(task: Task) -> DataSource:
    chosen = DataSource.objects.usable_in(task.project_id).filter(pk=task.settings.source_id or 0)
    if task.kind != Kind.SQL or not (source := chosen.first()):
        raise Refused(_("This needs a SQL task with a data source. Choose one in the toolbar."))
    return source


def selected(text: Text, dialect: str) -> tuple[int, int] | None:
    """Half a string or comment would be read as code, so a selection may not cut one."""
    if not text.script[text.start : text.end].strip():
        return None
    for token in tokenize(text.script, dialect):
        if token.start < text.start < token.end or token.start < text.end < token.end:
            raise Refused(_("The selection cuts a word, string or comment. Select all of it."))
    return text.start, text.end


@require_POST
@refusing
def syntax(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task, script = load_task(request, project, pk, Role.DEVELOPER), body_of(request, Text).script
    check_script_text(script)
    if len(script) > LONGEST_CHECKED:
        return JsonResponse({"problems": []})
    at = utf16_offsets(script)
    problems = [
        {
            "message": problem.message,
            "line": problem.line,
            "range": None if problem.start is None else (at(problem.start), at(problem.end or 0)),
            "fix": problem.fix or None,
        }
        for problem in syntax_problems(Reading(task, script))
    ]
    return JsonResponse({"problems": problems})


@require_POST
@refusing
def formatted(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """The whole script, with its selection or else all of it formatted."""
    task, text = load_task(request, project, pk, Role.DEVELOPER), body_of(request, Text)
    check_script_text(text.script)
    script, dialect = text.script, source_for(task).dialect
    if span := selected(text, dialect):
        part = script[span[0] : span[1]]
        start, end = span[0] + len(part) - len(part.lstrip()), span[0] + len(part.rstrip())
        # On its own lines, so that a refusal names the editor's.
        laid_out = format_sql("\n" * script.count("\n", 0, start) + script[start:end], dialect)
        return JsonResponse({"script": script[:start] + laid_out + script[end:]})
    return JsonResponse({"script": format_sql(script, dialect)})
