"""Tables of any library as Arrow."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ._worker import DateloomError

if TYPE_CHECKING:
    import pyarrow

PIECE_BYTES = 2**20
BATCH_ROWS = 65_536


def need_pyarrow(function: str) -> Any:
    try:
        import pyarrow
        import pyarrow.ipc
    except ImportError:
        raise DateloomError(
            f"{function}() needs pyarrow, which {sys.executable} lacks. "
            "Ask an admin to install it there."
        ) from None
    return pyarrow


def columns_of(rows: list[Any] | tuple[Any, ...]) -> dict[str, list[Any]]:
    """A key that some of the dicts lack is NULL in those rows."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise DateloomError("Each row of a list must be a dict, from column name to value.")
    names = dict.fromkeys(name for row in rows for name in row)
    return {str(name): [row.get(name) for row in rows] for name in names}


def as_arrow(data: Any) -> pyarrow.Table:
    import pyarrow

    package = type(data).__module__.partition(".")[0]
    if package in ("pandas", "polars") and type(data).__name__ == "Series":
        data = data.to_frame()
    if package == "pandas":
        # A named index, as after groupby, is data. An unnamed one only numbers the rows.
        data = data.reset_index() if any(data.index.names) else data
        table = pyarrow.Table.from_pandas(data, preserve_index=False)
    elif package == "polars":
        table = data.lazy().collect().to_arrow()
    elif isinstance(data, (list, tuple)):
        table = pyarrow.table(
            {name: _array(name, cells) for name, cells in columns_of(data).items()}
        )
    elif isinstance(data, dict) or hasattr(data, "__arrow_c_stream__") or package == "pyarrow":
        table = pyarrow.table(data)
    else:
        raise DateloomError(
            f"A {type(data).__name__} is not a table. "
            "Give Arrow, pandas, Polars or a list of dicts."
        )
    return pyarrow.table([_ordinary(column) for column in table.columns], table.column_names)


def _array(name: str, values: list[Any]) -> Any:
    import pyarrow

    try:
        return pyarrow.array(values)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise DateloomError(f"The values of {name} do not fit one type. {error}") from None


def _ordinary(column: Any) -> Any:
    """Databases have no type for categories, or for a column of nothing but None."""
    import pyarrow

    if pyarrow.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column.cast(pyarrow.string()) if pyarrow.types.is_null(column.type) else column


def stream(table: pyarrow.Table) -> Iterator[bytes]:
    """The table in Arrow's IPC format, without a second copy of all of it."""
    import pyarrow.ipc

    sink = io.BytesIO()
    writer = pyarrow.ipc.new_stream(sink, table.schema)
    for batch in [*table.to_batches(BATCH_ROWS), None]:
        if batch is None:
            writer.close()
        else:
            writer.write_batch(batch)
        data = sink.getvalue()
        sink.seek(0)
        sink.truncate()
        for start in range(0, len(data), PIECE_BYTES):
            yield data[start : start + PIECE_BYTES]
