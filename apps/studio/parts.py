"""A part of a task's script, such as the selected text, as a task of its own."""

from apps.params.scanner import scan
from apps.params.values import references
from apps.studio.specs import Kind, TaskSpec


def part_of(spec: TaskSpec, script: str) -> TaskSpec:
    """It owes no variables, and in SQL has only the parameters that it uses."""
    params = spec.params
    # Python and Shell can read a parameter without a placeholder.
    if spec.kind is Kind.SQL:
        used = {found.name for found in scan(script, malformed=False)}
        needs = {row.name: references(row) for row in params}
        while more := {name for user in used for name in needs.get(user, ())} - used:
            used |= more
        params = tuple(row for row in params if row.name in used)
    settings = spec.settings.model_copy(update={"outputs": ()})
    return spec.model_copy(update={"script": script, "params": params, "settings": settings})
