"""Naming the field of a project document that a problem is about, as `workflows[0].schedule`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from apps.errors import Problem, Refused, prefixed
from apps.studio.changes import SETTINGS
from apps.studio.project_document import TaskDocument, WorkflowDocument

# What a draft calls these fields.
DRAFT_NAMES = {"source_id": "source", "child_id": "workflow", SETTINGS: "schedule"}


@contextmanager
def at(field: str, called: str = "") -> Iterator[None]:
    """Problems raised inside are of this field, or of one within it. `called` leads the message."""
    try:
        yield
    except Refused as refusal:
        problems = prefixed(called, refusal.problems) if called else refusal.problems
        raise Refused(
            *(replace(p, name=f"{field}.{p.name}".rstrip(".")) for p in problems)
        ) from None


def field_in(described: TaskDocument | WorkflowDocument, problem: Problem) -> str:
    """For a problem that Submit found."""
    for index, entry in enumerate(described.params):
        if entry.name == problem.name and entry.value is not None:
            return f"params[{index}].value"
    if isinstance(described, TaskDocument):
        if described.script and problem.line:
            return "script"
        if (
            described.definition
            and problem.name.partition(".")[0] not in type(described).model_fields
        ):
            return f"{described.kind}.{problem.name}"
    return DRAFT_NAMES.get(problem.name, problem.name)
