"""The selection as a spreadsheet."""

import csv
import io
import re

from apps.backfills.selection import Selected
from apps.backfills.selection_names import output_names

HEADINGS = ("Project", "Workflow", "Task", "Kind", "Level", "Paused", "Isolated", "Output names")
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\W|[\d\W]+(?:e[+-]?\d+|[ap]m?)?$|(?:true|false)$"
    r"|[\d\W]*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W*\d[\d\W]*$"
    r"|\d+\W*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|[\d年月日]+$",
    re.I,
)


def selection_csv(selected: Selected) -> str:
    """It begins with a byte order mark, without which Excel misreads names outside ASCII."""
    file = io.StringIO()
    # Quoted throughout, so that a spreadsheet that splits at semicolons cuts no name in two.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(HEADINGS)
    for task in selected.tasks.values():
        names = map(_as_text, (task.project.name, task.workflow.name, task.name))
        marks = ("yes" if mark else "no" for mark in (task.paused, task.isolated))
        outputs = _as_text(", ".join(output_names(task)))
        writer.writerow([*names, task.node.kind.value, task.level, *marks, outputs])
    return f"\ufeff{file.getvalue()}"


def _as_text(name: str) -> str:
    return f"'{name}" if _NOT_TEXT.match(name) else name
