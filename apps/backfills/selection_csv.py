"""The selection as a spreadsheet."""

from apps.backfills.selection import Selected


def selection_csv(selected: Selected) -> str:
    return "\n".join(task.full_name for task in selected.tasks.values())
