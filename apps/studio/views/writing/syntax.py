"""A script's syntax errors, whatever its language."""

from apps.errors import Problem
from apps.studio.specs import Kind
from apps.studio.views.ide.reading import Reading
from apps.studio.views.writing.script_syntax import python_problems, shell_problems
from apps.studio.views.writing.sql_syntax import sql_problems

LONGEST_CHECKED = 200_000


def syntax_problems(reading: Reading) -> list[Problem]:
    task, template = reading.task, reading.compiled.template
    if task.kind != Kind.SQL:
        return (python_problems if task.kind == Kind.PYTHON else shell_problems)(template)
    if not (source := reading.sources.get(task.settings.source_id)):
        return []
    values = {
        record.name: record.value
        for record in reading.rendered.params
        if record.value is not None and not record.secret and not record.problems
        if record.name not in reading.scoping.variables(task.pk)
    }
    return sql_problems(template.script, source, values)
