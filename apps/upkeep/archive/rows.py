"""Tables as lines of JSON that mean the same on SQLite and PostgreSQL, one row at a time.

A line is a list of column values: a moment is text in UTC, a JSON document is its text, a UUID is
32 digits, a duration is microseconds, bytes are Base64, and true and false may be 1 and 0.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from io import BufferedReader, BufferedWriter
from typing import Any
from uuid import UUID
from zipfile import BadZipFile, ZipFile

from django.db import OperationalError, connection, transaction
from django.db.models import Model
from pydantic_core import from_json

from apps.upkeep.archive.manifest import Table, table_member
from apps.upkeep.archive.schema import Models

# They describe processes and sign-ins of the install that is left behind.
LEFT_EMPTY = ("django_session", "runs_process", "upkeep_presence")
BUFFER_BYTES = 2**18
BULK_CACHE_KB = 64 * 2**10
FOREIGN_KEYS = """
    select conrelid::regclass::text, conname, pg_get_constraintdef(oid) from pg_constraint
    where contype = 'f' and conrelid = any(%s::regclass[])
"""


def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def _quoted(*names: str) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


@contextmanager
def snapshot() -> Iterator[None]:
    """All reads inside see one moment, and hold up no writer."""
    with connection.cursor() as cursor:
        if _is_sqlite():
            # Not `atomic`, which would take the write lock.
            cursor.execute("begin deferred")
            try:
                yield
            finally:
                connection.connection.rollback()
        else:
            with transaction.atomic():
                cursor.execute("set transaction isolation level repeatable read read only")
                yield


@contextmanager
def bulk_mode() -> Iterator[None]:
    """Round the transaction of a restore. SQLite's log would hold a second copy of every row."""
    if not _is_sqlite():
        yield
        return
    _set_pragmas("journal_mode = delete", f"cache_size = -{BULK_CACHE_KB}")
    try:
        yield
    finally:
        _set_pragmas("journal_mode = wal", "cache_size = -2000")


def _set_pragmas(*pragmas: str) -> None:
    for pragma in pragmas:
        # While another connection is open the journal stays as it is, which is only slower.
        with connection.cursor() as cursor, suppress(OperationalError):
            cursor.execute(f"pragma {pragma}")


def _portable(value: object) -> object:
    if isinstance(value, datetime):
        return str(value).removesuffix("+00:00")
    if isinstance(value, UUID):
        return value.hex
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1)
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def write_table(archive: ZipFile, model: type[Model]) -> Table:
    name, count = model._meta.db_table, 0
    columns = [str(field.column) for field in model._meta.local_concrete_fields]
    rest = "limit 0" if name in LEFT_EMPTY else f"order by {_quoted(str(model._meta.pk.column))}"
    types = {field.get_internal_type() for field in model._meta.local_concrete_fields}
    # SQLite spells a line several times faster, but takes no bytes and may round a fraction.
    by_database = _is_sqlite() and types.isdisjoint(("BinaryField", "FloatField", "DecimalField"))
    selected = _quoted(*columns)
    selected = f"cast(json_array({selected}) as blob)" if by_database else selected
    query = f"select {selected} from {_quoted(name)} {rest}"
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_portable).encode
    member: Any = archive.open(table_member(name), "w", force_zip64=True)
    with (
        BufferedWriter(member, BUFFER_BYTES) as file,
        connection.wrap_database_errors,
        closing(connection.connection.cursor()) as cursor,
        closing(cursor.execute(query) if _is_sqlite() else cursor.stream(query)) as rows,
    ):
        for row in rows:
            file.write((row[0] if by_database else encode(row).encode()) + b"\n")
            count += 1
    return Table(columns=columns, rows=count, last_id=_last_id(model))


def _last_id(model: type[Model]) -> int:
    if not (serial := model._meta.auto_field):
        return 0
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(f"select max({_quoted(str(serial.column))}) from {_quoted(table)}")
        found = cursor.fetchall()
        if _is_sqlite():
            cursor.execute("select seq from sqlite_sequence where name = %s", [table])
        else:
            query = "select pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [_quoted(table), serial.column])
        return int(max(last or 0 for [last] in found + cursor.fetchall()))


def replace_rows(archive: ZipFile, tables: dict[str, Table], models: Models) -> None:
    """Call in a transaction, with SQLite's foreign keys off."""
    if tables.keys() != models.keys():
        raise BadZipFile("its tables are not those of its release")
    with _foreign_keys_checked_afterwards(models), connection.cursor() as cursor:
        for name, table in tables.items():
            cursor.execute(f"delete from {_quoted(name)}")
            _insert(name, table.columns, _read_rows(archive, table, models[name]))
            _set_last_id(models[name], table.last_id)
            if not _is_sqlite():
                cursor.execute(f"analyze {_quoted(name)}")


@contextmanager
def _foreign_keys_checked_afterwards(models: Models) -> Iterator[None]:
    """Once for each table, which is many times quicker than once for each row."""
    if _is_sqlite():
        yield
        connection.check_constraints()
        return
    with connection.cursor() as cursor:
        cursor.execute(FOREIGN_KEYS, [[_quoted(name) for name in models]])
        keys = cursor.fetchall()
        for table, name, _ in keys:
            cursor.execute(f"alter table {table} drop constraint {_quoted(name)}")
        yield
        for table, name, definition in keys:
            cursor.execute(f"alter table {table} add constraint {_quoted(name)} {definition}")


def _read_rows(archive: ZipFile, table: Table, model: type[Model]) -> Iterator[list[Any]]:
    name, count = model._meta.db_table, 0
    types = {field.column: field.get_internal_type() for field in model._meta.local_concrete_fields}
    if types.keys() != set(table.columns):
        raise BadZipFile(f"the columns of {name} are not those of its release")
    readers: dict[str, Callable[[Any], object]] = {"BinaryField": b64decode}
    if not _is_sqlite():
        readers["DurationField"] = lambda number: timedelta(microseconds=number)
    special = [(n, read) for n, c in enumerate(table.columns) if (read := readers.get(types[c]))]
    member: Any = archive.open(table_member(name))
    with BufferedReader(member, BUFFER_BYTES) as file:
        for line in file:
            count += 1
            row = from_json(line)
            for index, read in special:
                row[index] = None if row[index] is None else read(row[index])
            yield row
    if count != table.rows:
        raise BadZipFile(f"{name} has {count} rows instead of {table.rows}")


def _insert(name: str, columns: list[str], rows: Iterable[list[Any]]) -> None:
    target = f"{_quoted(name)} ({_quoted(*columns)})"
    with connection.wrap_database_errors, closing(connection.connection.cursor()) as cursor:
        if _is_sqlite():
            cursor.executemany(
                f"insert into {target} values ({','.join('?' * len(columns))})", rows
            )
            return
        with cursor.copy(f"copy {target} from stdin") as copy:
            for row in rows:
                copy.write_row(row)


def _set_last_id(model: type[Model], last_id: int) -> None:
    if not (serial := model._meta.auto_field):
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if _is_sqlite():
            cursor.execute("delete from sqlite_sequence where name = %s", [table])
            cursor.execute("insert into sqlite_sequence values (%s, %s)", [table, last_id])
        else:
            query = "select setval(pg_get_serial_sequence(%s, %s), %s, false)"
            cursor.execute(query, [_quoted(table), serial.column, last_id + 1])
