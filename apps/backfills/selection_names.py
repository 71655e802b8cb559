"""Finding tasks by output name."""

from collections.abc import Iterable

from apps.backfills.selection_graph import SubmittedTask


def output_names(task: SubmittedTask) -> list[str]:
    own = [f"{task.workflow.name}.{task.name}", task.name]
    return list(dict.fromkeys([*own, *task.node.settings.produces, *task.node.tables]))


def tasks_named(text: str, tasks: Iterable[SubmittedTask], *, field: str, among: str) -> set[int]:
    names = set(text.split())
    return {task.id for task in tasks if names.intersection(output_names(task))}
