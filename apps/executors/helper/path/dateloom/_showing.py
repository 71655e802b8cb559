"""Tables and figures for the result pane."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ._arrow import as_arrow, columns_of, need_pyarrow
from ._values import plain, to_text
from ._worker import DateloomError, call

ROWS_AT_ONCE = 500
MESSAGE_CHARACTERS = 200_000
# One more than the worker keeps, so that it can say that the cell was cut.
CELL_CHARACTERS = 50_001
FIGURE_DPI = 144


def show_figure(figure: Any) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=FIGURE_DPI, bbox_inches="tight")
    call("figure", [picture.getvalue()])


def show_table(data: Any) -> None:
    rows: Iterable[Sequence[Any]]
    if isinstance(data, (list, tuple)):
        columns = columns_of(data)
        names, types = list(columns), [_type_of(values) for values in columns.values()]
        rows = zip(*columns.values())  # noqa: B905
    else:
        need_pyarrow("show")
        table = as_arrow(data)
        names, types = table.column_names, [str(each) for each in table.schema.types]
        rows = (
            row
            for batch in table.to_batches(ROWS_AT_ONCE)
            for row in zip(*map(_values_of, batch.columns))  # noqa: B905 (3.9 has no strict)
        )
    if not names:
        raise DateloomError("The data has no columns, so there is nothing to show.")
    call("table", _messages(rows), columns=names, types=types)


def _type_of(values: list[Any]) -> str:
    return next((typed[1] for typed in map(to_text, values) if typed), "VARCHAR")


def _values_of(column: Any) -> list[Any]:
    # Python's own times lack nanoseconds.
    is_fine = getattr(column.type, "unit", "") == "ns"
    return list((column.cast("string") if is_fine else column).to_pylist())


def _messages(rows: Iterable[Sequence[Any]]) -> Iterator[dict[str, Any]]:
    some, size = [], 0
    for row in rows:
        some.append([_cell(value) for value in row])
        size += sum(len(cell) if isinstance(cell, str) else 8 for cell in some[-1])
        if size > MESSAGE_CHARACTERS:
            yield {"rows": some}
            some, size = [], 0
    yield {"rows": some}


def _cell(value: Any) -> Any:
    """What JSON cannot carry exactly goes as text."""
    value = plain(value)
    if isinstance(value, int) and abs(value) < 2**53:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    typed = to_text(value)
    return typed and typed[0][:CELL_CHARACTERS]
