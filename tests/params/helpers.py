from datetime import datetime

from apps.params.context import Context
from apps.params.parameter import Parameter, Source
from apps.params.render import render
from apps.params.template import Template, compile_script

# A Wednesday.
CONTEXT = Context(
    datetime.fromisoformat("2025-01-15T06:30:45+01:00"), "Europe/Berlin", 7, "load", "ada"
)


def row(name, value=None, **settings):
    return Parameter(name=name, value=value, **settings)


def scopes(**entries):
    return {Source(source): {p.name: p for p in rows} for source, rows in entries.items()}


def rendered(script, language, value, *, via="trigger", dialect="duckdb", **settings):
    """Render with one parameter, v, from a template that has been stored."""
    stored = compile_script(script, language, dialect).model_dump_json()
    parameter = row("v", value, constant=True, **settings)
    rows, outer = ([parameter], {}) if via == "task" else ([], scopes(**{via: [parameter]}))
    return render(Template.model_validate_json(stored), rows, outer, CONTEXT)
