"""The part of a session that is the same wherever rows arrive in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from apps.sources.drivers.support.cells import as_cell, cell_reader
from apps.sources.session import Cell, LoadMode, Location, QueryError, Reply, Statement

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

SAMPLE_ROWS = 256
# For each class of Python's, the type to show and the type of a variable.
PYTHON_TYPES = {
    "bool": ("BOOLEAN", "BOOLEAN"),
    "int": ("BIGINT", "LONG"),
    "float": ("DOUBLE", "DOUBLE"),
    "float int": ("DOUBLE", "DOUBLE"),
    "Decimal": ("DECIMAL", "DOUBLE"),
    "date": ("DATE", "DATE"),
    "time": ("TIME", "TIME"),
    "datetime": ("TIMESTAMP", "TIMESTAMP"),
    "bytes": ("BLOB", "VARCHAR"),
    "dict": ("JSON", "VARCHAR"),
    "list": ("JSON", "VARCHAR"),
}


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str = "VARCHAR"
    value_type: str = "VARCHAR"
    # Arrow's name for it, or "decimal", "timestamp" or "zoned".
    arrow: str = "string"
    # A decimal's precision and scale, if they are declared.
    digits: tuple[int, int] | None = None
    # Turns what the server sends into bytes or text, if it is neither yet.
    decode: Callable[[Any], Any] | None = None


@dataclass(frozen=True, slots=True)
class Result:
    columns: list[Column] = field(default_factory=list)
    rows: Iterator[Sequence[Any]] = field(default_factory=lambda: iter(()))
    changed: int | None = None
    # The rows hold the server's text of typed columns. Otherwise they hold Python's values.
    typed: bool = True
    # The statement's further results, if it may have any. Reading past the last settles it.
    following: Iterator["Result"] | None = None


class StreamingSession(ABC):
    def __init__(self, location: Location, timezone: str) -> None:
        self._location = location
        self._timezone = timezone
        self.notices: list[str] = []

    @abstractmethod
    def _start(self, statement: Statement) -> Result: ...

    @abstractmethod
    def _settle(self) -> None:
        """Be done with the last statement's rows. What it writes must be written in full."""

    @abstractmethod
    def _load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        """Called inside a transaction."""

    @abstractmethod
    def begin(self, *, read_only: bool = False) -> None: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None: ...

    def execute(self, statement: Statement, *, max_rows: int, max_characters: int) -> Reply:
        self._settle()
        return self._reply(self._start(statement), max_rows, max_characters)

    def _reply(self, result: Result, max_rows: int, max_characters: int) -> Reply:
        columns, rows = result.columns, result.rows
        if not columns:
            self._settle()
            return Reply(changed=result.changed)
        if not result.typed:
            sample = list(islice(rows, min(SAMPLE_ROWS, max_rows)))
            columns = [
                _judged(column.name, [row[index] for row in sample])
                for index, column in enumerate(columns)
            ]
            rows = chain(sample, rows)
        readers = [_reader(column, result.typed, max_characters) for column in columns]
        return Reply(
            [column.name for column in columns],
            [column.type for column in columns],
            [column.value_type for column in columns],
            self._cells(rows, readers, max_rows, settles=result.following is None),
            following=(
                self._reply(each, max_rows, max_characters) for each in result.following or ()
            ),
        )

    def _cells(
        self,
        rows: Iterator[Sequence[Any]],
        readers: list[Callable[[Any], Cell]],
        max_rows: int,
        *,
        settles: bool,
    ) -> Iterator[list[Cell]]:
        for number, row in enumerate(islice(rows, max_rows), 1):
            if settles and number == max_rows:
                # Now, so that a late error is blamed on this statement.
                self._settle()
            yield [None if v is None else read(v) for read, v in zip(readers, row, strict=True)]
        if settles:
            self._settle()

    def batches(self, statement: Statement) -> "RecordBatchReader":
        from apps.sources.drivers.support import arrow

        self._settle()
        result = self._start(statement)

        def rows() -> Iterator[Sequence[Any]]:
            yield from result.rows
            self._settle()

        if result.typed:
            return arrow.from_text(result.columns, rows(), self._timezone)
        names = [column.name for column in result.columns]
        return arrow.from_values(names, rows(), self._timezone, self._location.folder)

    def load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        self.begin()
        try:
            count = self._load(schema, table, reader, mode)
            self.commit()
        except BaseException:
            with suppress(QueryError):
                self.rollback()
            raise
        return count


def _judged(name: str, sample: list[object]) -> Column:
    classes = " ".join(sorted({type(value).__name__ for value in sample if value is not None}))
    return Column(name, *PYTHON_TYPES.get(classes, ("VARCHAR", "VARCHAR")))


def _reader(column: Column, typed: bool, max_characters: int) -> Callable[[Any], Cell]:
    decode = column.decode or (lambda value: value)
    if typed and column.arrow not in ("string", "binary", "decimal"):
        read = cell_reader(column.value_type)
        return lambda value: read(decode(value))
    return lambda value: as_cell(decode(value), max_characters)
