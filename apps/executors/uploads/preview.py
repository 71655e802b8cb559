"""A plan as the dialog shows it."""

from typing import Any

from apps.executors.uploads.column import Column
from apps.executors.uploads.plan import Plan, spellings_of
from apps.executors.uploads.spelling import NATIVE, Misfit

ROWS = 100
CELLS = 4_000
CHARACTERS = 200


def describe(plan: Plan) -> dict[str, Any]:
    source, loaded = plan.source, plan.loaded
    rows = source.sample[: max(2, min(ROWS, CELLS // len(plan.columns)))]
    existing = plan.destination.existing if plan.appending else None
    return {
        "found": source.found,
        "notes": plan.notes,
        "problems": plan.problems,
        "whole": source.whole,
        "count": len(source.sample) if source.whole else source.expected,
        "table_columns": existing and [column.name for column in existing.columns],
        "columns": [
            {
                "heading": source.headings[column.place].replace(NATIVE, "")[:CHARACTERS],
                "name": column.name,
                "type": str(column.type or source.types[column.place]),
                "spelling": column.spelling,
                "spellings": spellings_of(column),
                "left_out": plan.edit(column.place).left_out,
            }
            for column in plan.columns
        ],
        "rows": [[_cell(column, row.cells[column.place]) for column in loaded] for row in rows],
    }


def _cell(column: Column, text: str | None) -> str | bool | None:
    """A value that does not fit is shown as it is written."""
    try:
        value = column.value(text) if column.type and text is not None else text
    except Misfit:
        value = str(text).replace(NATIVE, "")
    if value is None or isinstance(value, bool):
        return value
    return str(value) if len(str(value)) <= CHARACTERS else f"{str(value)[:CHARACTERS]}…"
