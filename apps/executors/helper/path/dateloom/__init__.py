"""For Python tasks: parameters, the project's data sources, variables and the result pane.

This package runs in the task's interpreter, which may be any Python from 3.9, with no packages.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._values import bound, from_text, to_text
from ._worker import DateloomError, call

if TYPE_CHECKING:
    import pyarrow

__all__ = ["DateloomError", "output", "params", "query", "show", "write"]


class _Params(Mapping[str, Any]):
    """The rows of the task's Parameters table, each as the Python type for its type."""

    def __init__(self) -> None:
        self._fetched: dict[str, list[str]] | None = None

    def _texts(self) -> dict[str, list[str]]:
        if self._fetched is None:
            self._fetched = call("params")[0]
        return self._fetched

    def __getitem__(self, name: str) -> Any:
        if name not in self._texts():
            raise KeyError(f"This task has no parameter {name}. Add a row for it under Parameters.")
        return from_text(*self._texts()[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts())

    def __len__(self) -> int:
        return len(self._texts())

    def __repr__(self) -> str:
        return repr(dict(self))


params = _Params()


def query(
    sql: str, values: Sequence[Any] | Mapping[str, Any] | None = None, *, source: str = "warehouse"
) -> pyarrow.Table:
    """Run one statement that reads. A list of values fills each ?, and a dict each :name."""
    from ._arrow import need_pyarrow

    arrow = need_pyarrow("query")
    _, data = call("query", source=source, sql=sql, values=bound(values))
    table: pyarrow.Table = arrow.ipc.open_stream(arrow.py_buffer(data)).read_all()
    return table


def write(table: str, data: Any, *, source: str = "warehouse", mode: str = "create") -> int:
    """Write all rows or none to `name` or `schema.name`, and count them.

    `data` is Arrow, pandas, Polars or a list of dicts. `mode` is create, append or replace.
    """
    from ._arrow import as_arrow, need_pyarrow, stream

    need_pyarrow("write")
    rows = as_arrow(data)
    if not rows.num_columns:
        if mode == "append":
            return 0
        raise DateloomError(f"The data has no columns, so {table} cannot be made from it.")
    schema, _, name = table.rpartition(".")
    return int(call("write", stream(rows), source=source, schema=schema, table=name, mode=mode)[0])


def output(name: str, value: Any) -> None:
    """Give one of the task's variables its value, with the value's type."""
    call("output", name=name, value=to_text(value))


def show(thing: Any) -> None:
    """Put a table, or a matplotlib figure, in the result pane."""
    from ._showing import show_figure, show_table

    if type(thing).__module__.startswith("matplotlib"):
        show_figure(thing if hasattr(thing, "savefig") else thing.figure)
    elif callable(getattr(thing, "savefig", None)):
        show_figure(thing)
    else:
        show_table(thing)
