"""Statements that PostgreSQL parses and plans once for each connection, not at every use."""

import time
from typing import Any, Self
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

# A plan that suits a table while it is small must not be kept as the table grows.
PLAN_SECONDS = 2

_planned_at: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, *args: Any, **options: Any) -> Self:
        connection, now = self.connection, time.monotonic()
        if now - _planned_at.setdefault(connection, now) > PLAN_SECONDS:
            connection.execute("DISCARD PLANS")
            _planned_at[connection] = now
        # Left on, psycopg would also remember the ORM's latest queries, however large.
        connection.prepare_threshold = 0
        try:
            return super().execute(*args, **options)
        finally:
            connection.prepare_threshold = None


def cursor(database: BaseDatabaseWrapper) -> CursorWrapper:
    """Like `database.cursor()`, with the same checks and errors."""
    if database.queries_logged:
        # Django cannot read back the text of a prepared statement.
        return database.cursor()
    database.close_if_health_check_failed()
    database.ensure_connection()
    return database.make_cursor(_Cursor(database.connection))  # type: ignore[arg-type]
