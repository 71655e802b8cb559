"""The selection as a spreadsheet."""

import csv
import io

from apps.backfills.selection import Selected
from apps.backfills.selection_names import output_names
from apps.spreadsheets import as_text

HEADINGS = ("Project", "Workflow", "Task", "Kind", "Level", "Paused", "Isolated", "Output names")


def selection_csv(selected: Selected) -> str:
    """It begins with a byte order mark, without which Excel misreads names outside ASCII."""
    file = io.StringIO()
    # Quoted throughout, so that a spreadsheet that splits at semicolons cuts no name in two.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(HEADINGS)
    for task in selected.tasks.values():
        names = map(as_text, (task.project.name, task.workflow.name, task.name))
        marks = ("yes" if mark else "no" for mark in (task.paused, task.isolated))
        outputs = as_text(", ".join(output_names(task)))
        writer.writerow([*names, task.node.kind.value, task.level, *marks, outputs])
    return f"\ufeff{file.getvalue()}"
