"""What a driver provides. Drivers are loaded without Django, in the process that runs SQL."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, runtime_checkable

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

# Whatever JSON cannot carry exactly (big integers, decimals, times) is the engine's own text.
Cell = str | int | float | bool | None
LoadMode = Literal["create", "append", "replace"]

WAREHOUSE_FILE = "warehouse.duckdb"


class Effect(Enum):
    READ = auto()
    WRITE = auto()
    # May drop tables that it does not name.
    SWEEPING = auto()
    # Reaches outside the database, where a rollback does not undo it.
    EXTERNAL = auto()
    # Cannot run inside a transaction, or commits the one that is open.
    STANDALONE = auto()
    BEGIN = auto()
    COMMIT = auto()
    ROLLBACK = auto()


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    line: int
    effect: Effect
    # Lower-case and without schema: the tables it drops, replaces or alters, and any it may write.
    redefines: frozenset[str] = frozenset()
    may_write: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Reply:
    """A statement's rows or, if it has no columns, how many rows it changed."""

    columns: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    # For each column, the name of the ValueType that a variable taken from it has.
    value_types: list[str] = field(default_factory=list)
    rows: Iterator[list[Cell]] = field(default_factory=lambda: iter(()))
    changed: int | None = None
    # A procedure's further result sets. Taking one ends the rows of the one before.
    following: Iterator["Reply"] = field(default_factory=lambda: iter(()))


@dataclass(frozen=True, slots=True)
class ColumnInfo:
    name: str
    type: str
    comment: str = ""


@dataclass(frozen=True, slots=True)
class TableInfo:
    schema: str
    name: str
    # "table" or "view".
    kind: str
    comment: str = ""
    columns: list[ColumnInfo] = field(default_factory=list)


class QueryError(Exception):
    def __init__(self, message: str, *, line: int = 1, conflict: bool = False) -> None:
        super().__init__(message)
        # Counted from the statement's first line.
        self.line = line
        # Another transaction may be the cause, so running alone could succeed.
        self.conflict = conflict


@dataclass(frozen=True, slots=True)
class Target:
    """One connection of a data source, with all that it takes to open it."""

    # 0 for a source that is not saved yet.
    source_id: int
    # The owner's, also when another project uses it.
    project_id: int
    name: str
    kind: str
    development: bool = False
    # Empty unless the database is embedded.
    file: str = ""
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    # Texts to mask.
    secrets: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True, slots=True)
class Location:
    folder: Path
    # The only folder that SQL may read and write.
    files: Path
    memory_mb: int
    file: str = WAREHOUSE_FILE
    settings: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def staging(self) -> Path:
        """A folder for files on their way in or out. SQL cannot read it."""
        return self.folder / "staging"

    @property
    def intake(self) -> Path:
        """Where DuckDB can read a file, for as long as it loads it."""
        return self.staging / f"intake-{hashlib.sha256(self.file.encode()).hexdigest()[:12]}"


class Session(Protocol):
    """One connection, in autocommit until `begin`. Failures raise QueryError."""

    # Lines for the log, which the caller clears.
    notices: list[str]

    def execute(self, statement: Statement, *, max_rows: int, max_characters: int) -> Reply:
        """The rows stream, and may be left unread. The next call on the session ends them."""

    def batches(self, statement: Statement) -> "RecordBatchReader":
        """All of a query's rows, streamed. What Arrow cannot hold exactly arrives as text."""

    def load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        """Write all rows or none, and count them. Call it with no transaction open.

        An empty schema is the default one. Appending matches columns by name, and makes the
        table if it is missing.
        """

    def catalog(self) -> list[TableInfo]: ...

    def version(self) -> str:
        """The product and its version, such as "PostgreSQL 15.4"."""

    def begin(self, *, read_only: bool = False) -> None: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def cancel(self) -> None:
        """Interrupt the running statement, from another thread."""

    def close(self) -> None:
        """Roll back whatever is open, and leave nothing behind for the next session."""


@runtime_checkable
class MayLackZones(Protocol):
    """A session whose server may take only an offset. Call these before the first statement."""

    def use_offset_at(self, moment: float) -> None: ...

    def follow_dates(self) -> None:
        """Give each statement the offset of its dates: for SQL that knows nothing of this."""


def follow_dates(session: Session) -> None:
    if isinstance(session, MayLackZones):
        session.follow_dates()


class Driver(Protocol):
    dialect: str
    # Whether writers must be kept apart, because the database does not queue them itself.
    takes_turns: ClassVar[bool]

    def __init__(self, location: Location) -> None: ...

    def split(self, script: str) -> list[Statement]: ...

    def explain(self, sql: str) -> str:
        """The statement that shows a query's plan without running it."""

    def connect(self, timezone: str) -> Session: ...

    def broken(self) -> bool:
        """Whether no session can work until the driver is opened again."""

    def close(self) -> None: ...
