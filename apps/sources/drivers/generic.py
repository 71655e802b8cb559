"""Any database that has a SQLAlchemy dialect installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar
from zoneinfo import ZoneInfo

from apps.params.sql_syntax import MYSQL_FAMILY
from apps.sources.drivers.support import network
from apps.sources.drivers.support.effects import is_query
from apps.sources.drivers.support.mysql_setup import keep_backslash_escapes
from apps.sources.drivers.support.mysql_zones import SessionZone
from apps.sources.drivers.support.postgresql_setup import session_setup
from apps.sources.drivers.support.splitting import SplitByDialect
from apps.sources.drivers.support.streaming import Column, Result, StreamingSession
from apps.sources.drivers.support.tables import gather_tables
from apps.sources.session import Effect, LoadMode, Location, QueryError, Statement, TableInfo
from apps.texts import gettext as _

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader
    from sqlalchemy import CursorResult, Engine

FETCH_ROWS = 500
SET_ZONE = {
    **dict.fromkeys(("trino", "presto", "spark", "databricks", "redshift"), "set time zone '{}'"),
    # Hive's SET is not SQL: it would take quotes as part of the name.
    "hive": "set hive.local.time.zone={}",
    "clickhouse": "set session_timezone = '{}'",
    "snowflake": "alter session set timezone = '{}'",
    "oracle": "alter session set time_zone = '{}'",
}
SYSTEM_SCHEMAS = {"information_schema", "performance_schema", "mysql", "sys", "system"}


class Driver(SplitByDialect):
    dialect = "trino"
    takes_turns: ClassVar[bool] = False

    def __init__(self, location: Location) -> None:
        from apps.sources.drivers.support.engines import confined_engine

        self._location = location
        self.dialect = location.settings["dialect"]
        with _translated_errors(location):
            self._engine = confined_engine(location)

    def connect(self, timezone: str) -> "Session":
        return Session(self._engine, self._location, timezone)

    def close(self) -> None:
        self._engine.dispose()


class Session(StreamingSession):
    def __init__(self, engine: "Engine", location: Location, timezone: str) -> None:
        from sqlalchemy import event

        super().__init__(location, timezone)
        self._dialect = location.settings["dialect"]
        self._is_sqlite = engine.name == "sqlite"
        self._result: CursorResult[Any] | None = None
        self._cursor: Any = None
        self._in_transaction = self._read_only = self._isolated = self._is_query = False
        self._cancels = network.Throttle()
        with _translated_errors(location, _("Cannot connect: ")):
            self._connection = engine.connect()
        self._raw: Any = self._connection.connection.dbapi_connection
        event.listen(self._connection, "before_cursor_execute", self._remember)
        self._set_up(timezone)

    def _remember(self, _: object, cursor: object, *__: object) -> None:
        self._cursor = cursor

    def _set_up(self, timezone: str) -> None:
        if self._dialect in MYSQL_FAMILY:
            keep_backslash_escapes(self._run)
            SessionZone(self._run, timezone, self.notices)
        elif self._dialect == "postgres":
            self._run(session_setup(timezone))
        elif self._dialect in SET_ZONE:
            try:
                self._run(SET_ZONE[self._dialect].format(ZoneInfo(timezone).key))
            except QueryError as error:
                self.notices.append(f"Warning: the session's zone is not {timezone}: {error}")
                self.rollback()
        elif not self._is_sqlite:
            self.notices.append(f"Warning: the session has the server's zone, not {timezone}.")

    def _run(self, sql: str) -> list[Any]:
        self._settle()
        rows = list(self._start(Statement(sql, 1, Effect.WRITE)).rows)
        self._settle()
        return rows

    def _start(self, statement: Statement) -> Result:
        if statement.effect is Effect.BEGIN:
            self.begin()
            return Result()
        if self._read_only and statement.effect is not Effect.READ:
            raise QueryError(_("Only a query can run here, because the transaction is read-only."))
        options = {"stream_results": is_query(statement), "no_parameters": True}
        with _translated_errors(self._location):
            if statement.effect is Effect.STANDALONE and self._dialect in ("postgres", "redshift"):
                self._connection.execution_options(isolation_level="AUTOCOMMIT")
                self._isolated = True
            result = self._connection.exec_driver_sql(statement.text, None, options)
            self._result, self._is_query = result, is_query(statement)
            if not result.returns_rows:
                return Result(changed=result.rowcount if result.rowcount >= 0 else None)
            return Result([*map(Column, result.keys())], self._rows(result), typed=False)

    def _rows(self, result: "CursorResult[Any]") -> Iterator[Sequence[Any]]:
        with _translated_errors(self._location):
            while result is self._result and (rows := result.fetchmany(FETCH_ROWS)):
                yield from rows

    def _settle(self) -> None:
        result, self._result = self._result, None
        with _translated_errors(self._location):
            if result is not None:
                self._stop_mysql_query(result)
                result.close()
            if not self._in_transaction:
                self._connection.commit()
            if self._isolated:
                self._isolated = False
                level = self._connection.default_isolation_level
                self._connection.execution_options(isolation_level=level or "READ COMMITTED")

    def _stop_mysql_query(self, result: "CursorResult[Any]") -> None:
        """Closing a MySQL cursor reads all its rows."""
        from sqlalchemy.exc import DBAPIError

        unread = self._is_query and result.returns_rows and not result.closed
        if unread and hasattr(self._raw, "thread_id") and result.fetchmany(FETCH_ROWS):
            self._interrupt()
            with suppress(DBAPIError):
                while result.fetchmany(FETCH_ROWS):
                    pass

    def _load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        from apps.sources.drivers.support.engines import load_table

        with _translated_errors(self._location):
            return load_table(self._connection, schema or None, table, reader, mode, self._timezone)

    def catalog(self) -> list[TableInfo]:
        from sqlalchemy import inspect
        from sqlalchemy.engine import ObjectKind

        self._settle()
        rows = []
        with _translated_errors(self._location):
            inspector = inspect(self._connection)
            for schema in set(inspector.get_schema_names()) - SYSTEM_SCHEMAS:
                views, comments = set(), {}
                with suppress(NotImplementedError):
                    views = set(inspector.get_view_names(schema))
                    comments = inspector.get_multi_table_comment(schema, kind=ObjectKind.ANY)
                tables = inspector.get_multi_columns(schema, kind=ObjectKind.ANY)
                for key, columns in tables.items():
                    comment = comments[key]["text"] if key in comments else ""
                    table = schema, key[1], "view" if key[1] in views else "table", comment
                    rows += [(*table, c["name"], str(c["type"]), c.get("comment")) for c in columns]
        return gather_tables(rows)

    def version(self) -> str:
        from sqlalchemy import literal_column, select

        # Some drivers connect only when they are first asked something.
        with _translated_errors(self._location, _("Cannot connect: ")):
            self._connection.execute(select(literal_column("1"))).all()
        dialect = self._connection.dialect
        return f"{dialect.name} {'.'.join(map(str, dialect.server_version_info or ()))}".strip()

    def begin(self, *, read_only: bool = False) -> None:
        self._settle()
        self._in_transaction = True
        if self._is_sqlite:
            self._run("begin")
        elif read_only and self._dialect in ("postgres", "mysql"):
            self._run("set transaction read only")
        self._read_only = read_only

    def commit(self) -> None:
        self._in_transaction = self._read_only = False
        self._settle()

    def rollback(self) -> None:
        with suppress(QueryError):
            self._in_transaction = True
            self._settle()
        self._in_transaction = self._read_only = False
        with _translated_errors(self._location):
            self._connection.rollback()

    def cancel(self) -> None:
        if self._cancels.allows():
            self._interrupt()

    def _interrupt(self) -> None:
        """DB-API has no cancel, so these are the ways that drivers have chosen."""
        with suppress(Exception):
            if hasattr(self._raw, "thread_id"):
                with self._connection.engine.connect() as other:
                    other.exec_driver_sql(f"kill query {self._raw.thread_id():d}")
            elif hasattr(self._cursor, "cancel"):
                self._cursor.cancel()
            else:
                (getattr(self._raw, "interrupt", None) or self._raw.cancel)()

    def close(self) -> None:
        with suppress(QueryError):
            self.rollback()
        with suppress(QueryError), _translated_errors(self._location):
            self._connection.close()


@contextmanager
def _translated_errors(location: Location, lead: str = "") -> Iterator[None]:
    from apps.sources.drivers.support.engines import ReaderFailed

    try:
        yield
    except QueryError:
        raise
    except ReaderFailed as failure:
        raise failure.args[0] from None
    except Exception as error:  # Each driver has errors of its own, not all of them DB-API's.
        if getattr(error, "connection_invalidated", False):
            lead = f"{_(network.LOST)}: "
        # The quoted line is dropped: it may be cut in the middle of a secret, past masking.
        message = str(getattr(error, "orig", None) or error).split("\nLINE ")[0].strip()
        secrets = [
            location.settings.get("password"),
            *location.settings.get("options", {}).values(),
        ]
        raise QueryError(lead + network.without(secrets, message)) from None
