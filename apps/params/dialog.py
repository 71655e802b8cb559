"""Which rows a script's dialog has, and how an untouched row starts."""

from collections.abc import Collection, Sequence

from apps.params.built_ins import BUILT_INS
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.shell_names import is_standard
from apps.params.template import Template


def dialog_rows(
    template: Template, saved: Sequence[Parameter], outer: Collection[str]
) -> list[Parameter]:
    touched = {row.name: row for row in saved}
    own = shell_variables(template)
    rows: dict[str, Parameter] = {}
    for placeholder in template.placeholders:
        name = placeholder.name
        if name in rows:
            continue
        if name in touched:
            rows[name] = touched[name]
        elif name in own:
            rows[name] = Parameter(name=name, ignore=True)
        elif name in outer:
            rows[name] = Parameter(name=name, inherited=True)
        elif name in BUILT_INS or placeholder.kind == "time":
            rows[name] = Parameter(name=name, value=name)
        elif placeholder.kind != "optional":
            rows[name] = Parameter(name=name)
    return [*rows.values(), *(row for row in saved if row.by_hand and row.name not in rows)]


def shell_variables(template: Template) -> set[str]:
    """The names whose ${x} is the script's or the shell's own, with no $<x> to say otherwise."""
    if template.language != "shell":
        return set()
    assigned = set(template.assigned)
    names = {p.name for p in template.placeholders if p.name in assigned or is_standard(p.name)}
    return names - {p.name for p in template.placeholders if template.script[p.start + 1] == "<"}


def outer_names(scopes: Scopes) -> set[str]:
    return {name for source, scope in scopes.items() if source != Source.TASK for name in scope}
