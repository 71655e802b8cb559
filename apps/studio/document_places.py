"""Naming the field of a project document that a problem is about, as `workflows[0].schedule`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from apps.errors import Problem, Refused, prefixed
from apps.studio.changes import SETTINGS, Proposal
from apps.studio.project_document import ProjectDocument, TaskDocument, WorkflowDocument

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


@contextmanager
def placing(document: ProjectDocument, proposals: list[Proposal]) -> Iterator[None]:
    """Give each of Submit's problems its place in the document."""
    try:
        yield
    except Refused as refusal:
        tasks = {
            task_id: (proposal.workflow.name, task.name)
            for proposal in proposals
            for task_id, task in proposal.tasks.items()
        }
        names = [proposal.workflow.name for proposal in proposals]
        raise Refused(*(_placed(document, p, tasks, names) for p in refusal.problems)) from None


def _placed(
    document: ProjectDocument,
    problem: Problem,
    tasks: Mapping[int, tuple[str, str]],
    names: list[str],
) -> Problem:
    name, task_name = tasks.get(problem.task_id or 0, ("", ""))
    # Submit puts a workflow's name first whenever there are several.
    leading = (n for n in names if len(names) == 1 or problem.message.startswith(f"{n}: "))
    name = name or next(leading, "")
    place = next((n for n, w in enumerate(document.workflows) if w.name == name), None)
    if place is None:
        return replace(problem, name="")
    described = document.workflows[place]
    inside = _field_in(described, problem)
    for index, task in enumerate(described.tasks):
        if task.name == task_name:
            inside = f"tasks[{index}].{_field_in(task, problem)}"
    return replace(problem, name=f"workflows[{place}].{inside}".rstrip("."))


def _field_in(described: TaskDocument | WorkflowDocument, problem: Problem) -> str:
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
