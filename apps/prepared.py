"""Statements that PostgreSQL parses and plans once for each connection, not at every use.

They go through psycopg's libpq layer, in one blocking call. A cursor takes twice the processor
time, and gives up the GIL several times a statement.
"""

import time
from dataclasses import dataclass, field
from typing import Any

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg import abc, pq
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result

# A plan that suits a table while it is small must not be kept as the table grows.
PLAN_SECONDS = 2
MOST_STATEMENTS = 500


@dataclass
class _Session:
    # It remembers how to convert each type, which is slow to look up.
    transformer: abc.Transformer
    planned_at: float = field(default_factory=time.monotonic)
    # By text and the types of the values.
    names: dict[tuple[str, Any], bytes] = field(default_factory=dict)


def _session_of(connection: psycopg.Connection[Any]) -> _Session:
    """Kept on the connection: the transformer refers to that, so no weak mapping would let go."""
    kept: dict[str, _Session] = vars(connection)
    return kept.get(__name__) or kept.setdefault(__name__, _Session(Transformer(connection)))


def execute(database: BaseDatabaseWrapper, sql: str, parameters: list[Any]) -> list[list[Any]]:
    """Returns the rows. It has the checks and errors of Django's cursors."""
    database.close_if_health_check_failed()
    database.ensure_connection()
    database.validate_no_broken_transaction()
    with database.wrap_database_errors:
        return _execute(database.connection, sql, parameters)


def _execute(
    connection: psycopg.Connection[Any], sql: str, parameters: list[Any]
) -> list[list[Any]]:
    def checked(result: pq.abc.PGresult) -> pq.abc.PGresult:
        if result.status in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
            return result
        if connection.closed:
            raise psycopg.OperationalError(link.get_error_message())
        raise error_from_result(result)

    link = connection.pgconn
    session = _session_of(connection)
    if not connection.autocommit and link.transaction_status == pq.TransactionStatus.IDLE:
        checked(link.exec_(b"BEGIN"))
    if len(session.names) > MOST_STATEMENTS:
        checked(link.exec_(b"DEALLOCATE ALL"))
        session.names.clear()
    if time.monotonic() - session.planned_at > PLAN_SECONDS:
        checked(link.exec_(b"DISCARD PLANS"))
        session.planned_at = time.monotonic()

    transformer = session.transformer
    values = transformer.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
    if not (name := session.names.get((sql, transformer.types))):
        name = b"dateloom_%d" % len(session.names)
        numbered = sql % tuple(f"${place + 1}" for place in range(len(parameters)))
        checked(link.prepare(name, numbered.encode(), transformer.types))
        session.names[sql, transformer.types] = name
    # libpq takes None for NULL, which psycopg's annotation leaves out.
    result = checked(link.exec_prepared(name, values, transformer.formats))  # type: ignore[arg-type]
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, list) if result.ntuples else []
