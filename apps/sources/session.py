"""What a driver provides. Drivers are loaded without Django, in the process that runs SQL."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar, Protocol

# Whatever JSON cannot carry exactly (big integers, decimals, times) is the engine's own text.
Cell = str | int | float | bool | None


class Effect(Enum):
    READ = auto()
    WRITE = auto()
    # May drop tables that it does not name.
    SWEEPING = auto()
    # Reaches outside the database, where a rollback does not undo it.
    EXTERNAL = auto()
    # Cannot run inside a transaction.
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


class QueryError(Exception):
    def __init__(self, message: str, *, line: int = 1, conflict: bool = False) -> None:
        super().__init__(message)
        # Counted from the statement's first line.
        self.line = line
        # Another transaction may be the cause, so running alone could succeed.
        self.conflict = conflict


@dataclass(frozen=True, slots=True)
class Location:
    folder: Path
    # The only folder that SQL may read and write.
    files: Path
    memory_mb: int


class Session(Protocol):
    """One connection, in autocommit until `begin`. Failures raise QueryError."""

    def execute(self, statement: Statement, *, max_rows: int, max_characters: int) -> Reply: ...

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def cancel(self) -> None:
        """Interrupt the running statement, from another thread."""

    def close(self) -> None:
        """Roll back whatever is open, and leave nothing behind for the next session."""


class Driver(Protocol):
    dialect: ClassVar[str]

    def __init__(self, location: Location) -> None: ...

    def split(self, script: str) -> list[Statement]: ...

    def connect(self, timezone: str) -> Session: ...

    def broken(self) -> bool:
        """Whether no session can work until the driver is opened again."""

    def close(self) -> None: ...
