"""Storing millions of rows, which the ORM would take many minutes over."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from json import dumps
from typing import Any

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import JSONField, Max, Model

FOREIGN_KEYS = """select conrelid::regclass::text, conname, pg_get_constraintdef(oid)
from pg_constraint where contype = 'f' and conrelid::regclass::text like 'runs\\_%'"""


def stamp(seconds: float) -> str:
    """A time as both databases take it."""
    return str(datetime.fromtimestamp(int(seconds), UTC))[:19]


class Table:
    """Takes rows by column, with JSON as text. Columns that a row leaves out get their defaults."""

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.defaults = {
            field.column: dumps(default) if isinstance(field, JSONField) else default
            for field in model._meta.local_concrete_fields
            for default in [field.get_default()]
        }
        self.last_id: int = model._default_manager.aggregate(last=Max("pk"))["last"] or 0
        self.rows: list[tuple[Any, ...]] = []

    def add(self, **values: Any) -> int:
        self.last_id += 1
        self.rows.append(tuple({**self.defaults, **values, "id": self.last_id}.values()))
        return self.last_id

    def store(self) -> None:
        names = ", ".join(f'"{column}"' for column in self.defaults)
        target = f"{self.model._meta.db_table} ({names})"
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                insert = f"insert into {target} values ({', '.join('?' * len(self.defaults))})"
                connection.connection.executemany(insert, self.rows)
            else:
                with cursor.copy(f"copy {target} from stdin") as copy:
                    for row in self.rows:
                        copy.write_row(row)
            for statement in connection.ops.sequence_reset_sql(no_style(), [self.model]):
                cursor.execute(statement)
        self.rows = []


@contextmanager
def loading() -> Iterator[None]:
    """No waiting for the disk, and foreign keys checked once, at the end."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("pragma synchronous = off")
            cursor.execute("pragma cache_size = -500000")
            with connection.constraint_checks_disabled():
                yield
            connection.check_constraints()
            return
        cursor.execute("set synchronous_commit = off")
        cursor.execute(FOREIGN_KEYS)
        keys = cursor.fetchall()
        for table, name, _ in keys:
            cursor.execute(f'alter table {table} drop constraint "{name}"')
        yield
        for table, name, definition in keys:
            cursor.execute(f'alter table {table} add constraint "{name}" {definition}')
