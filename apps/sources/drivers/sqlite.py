"""SQLite files, through Python's own module."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from apps.sources.drivers.support.files import FILES_ONLY, database_file, in_project
from apps.sources.drivers.support.splitting import SplitByDialect
from apps.sources.drivers.support.streaming import Column, Result, StreamingSession
from apps.sources.drivers.support.tables import gather_tables, literal, qualified
from apps.sources.session import Effect, LoadMode, Location, QueryError, Statement, TableInfo
from apps.texts import gettext as _

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

# A cancel cannot end this wait, so it is short.
BUSY_SECONDS = 3
THE_FILE = frozenset({"*"})
BARRED = {"temp_store_directory", "data_store_directory", "load_extension", "fts3_tokenizer"}
LOAD_TYPES = {"decimal": "numeric", "zoned": "timestamp", "binary": "blob", "json": "text"}


def open_confined(path: Path, location: Location) -> sqlite3.Connection:
    """A connection in autocommit, whose SQL reaches no file outside the project's."""

    def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_ATTACH:
            # VACUUM INTO attaches too. A name that is computed arrives as None.
            allowed = first in ("", ":memory:") or (
                first is not None
                and not first.startswith("file:")
                and in_project(location.files, str(Path(first).absolute())) is not None
            )
        else:
            name = {sqlite3.SQLITE_PRAGMA: first, sqlite3.SQLITE_FUNCTION: second}.get(action)
            allowed = (name or "").lower() not in BARRED
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    connection = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.set_authorizer(authorize)
    return connection


def keep_temporary_files_in(folder: Path) -> None:
    """Large sorts need files, and this process may not write the system's folder for them."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"pragma temp_store_directory = {literal(str(folder))}")


def storable(value: object) -> object:
    if isinstance(value, date | time):
        return str(value)
    if isinstance(value, Decimal | int) and -(2**63) <= value < 2**63 and value == int(value):
        return int(value)
    if isinstance(value, Decimal | int):
        if Decimal(repr(float(value))) != value:
            raise QueryError(
                _("SQLite has no number as exact as {value}. Make its column text.").format(
                    value=value
                )
            )
        return float(value)
    return value


class Driver(SplitByDialect):
    dialect = "sqlite"
    takes_turns: ClassVar[bool] = True

    def __init__(self, location: Location) -> None:
        self._location = location
        with _translated_errors():
            keep_temporary_files_in(location.folder)
            if not location.settings.get("path"):
                with closing(open_confined(database_file(location), location)) as connection:
                    # So that readers never wait for a writer.
                    connection.execute("pragma journal_mode = wal")

    def split(self, script: str) -> list[Statement]:
        # The file has one writer at a time, whichever tables they write.
        return [
            replace(each, redefines=THE_FILE, may_write=THE_FILE)
            if each.effect is Effect.WRITE
            else each
            for each in super().split(script)
        ]

    def connect(self, timezone: str) -> "Session":
        with _translated_errors():
            connection = open_confined(database_file(self._location), self._location)
        return Session(connection, self._location, timezone)

    def close(self) -> None:
        pass


class Session(StreamingSession):
    def __init__(self, connection: sqlite3.Connection, location: Location, timezone: str) -> None:
        super().__init__(location, timezone)
        self._connection = connection
        self._cursor: sqlite3.Cursor | None = None

    def _run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        self._settle()
        with _translated_errors():
            return self._connection.execute(sql, values).fetchall()

    def _start(self, statement: Statement) -> Result:
        with _translated_errors():
            cursor = self._connection.execute(statement.text)
        self._cursor = cursor
        if not cursor.description:
            return Result(changed=cursor.rowcount if cursor.rowcount >= 0 else None)
        columns = [Column(entry[0]) for entry in cursor.description]
        return Result(columns, self._rows(cursor), typed=False)

    def _rows(self, cursor: sqlite3.Cursor) -> Iterator[Sequence[Any]]:
        with _translated_errors():
            while cursor is self._cursor and (row := cursor.fetchone()) is not None:
                yield row

    def _settle(self) -> None:
        # RETURNING has made all its changes before its first row.
        if cursor := self._cursor:
            self._cursor = None
            cursor.close()

    def _load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        from apps.sources.drivers.support import loading

        name = qualified(schema, table)
        if mode == "replace":
            self._run(f"drop table if exists {name}")
        columns = loading.definitions(reader.schema, LOAD_TYPES)
        self._run(f"create table {'if not exists' * (mode == 'append')} {name} ({columns})")
        markers = ", ".join("?" * len(reader.schema))
        sql = f"insert into {name} ({loading.column_list(reader.schema)}) values ({markers})"
        native = ("boolean", "integer", "bigint", "double", "binary", "text", "json")
        is_native = [loading.family(kind) in native for kind in reader.schema.types]
        count = 0
        for batch in loading.value_batches(reader):
            values = [c if n else map(storable, c) for c, n in zip(batch, is_native, strict=True)]
            with _translated_errors():
                self._connection.executemany(sql, zip(*values, strict=True))
            count += len(batch[0])
        return count

    def catalog(self) -> list[TableInfo]:
        rows = []
        for name, kind in self._run(
            "select name, type from sqlite_master "
            "where type in ('table', 'view') and name not glob 'sqlite_*'"
        ):
            columns = [(None, None)]
            # One at a time, because a view of a table that is gone fails.
            with suppress(QueryError):
                columns = self._run(
                    "select name, type from pragma_table_xinfo(?) where hidden != 1", [name]
                )
            rows += [("main", name, kind, "", *column, "") for column in columns]
        return gather_tables(rows)

    def version(self) -> str:
        # Reading the schema shows whether the file is a database at all.
        self._run("select count(*) from sqlite_master")
        return f"SQLite {sqlite3.sqlite_version}"

    def begin(self, *, read_only: bool = False) -> None:
        self._run(f"pragma query_only = {read_only:d}")
        self._run("begin")

    def commit(self) -> None:
        self._run("commit")
        self._run("pragma query_only = 0")

    def rollback(self) -> None:
        # Some errors, and an interrupt, have rolled back already.
        if self._connection.in_transaction:
            self._run("rollback")
        self._run("pragma query_only = 0")

    def cancel(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.interrupt()

    def close(self) -> None:
        self._settle()
        self._connection.close()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        name = getattr(error, "sqlite_errorname", "")
        message = f"{error}. {_(FILES_ONLY)}" if name == "SQLITE_AUTH" else str(error)
        raise QueryError(message, conflict=name.startswith("SQLITE_BUSY")) from None
