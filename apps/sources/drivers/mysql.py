"""MySQL and MariaDB, and what speaks their protocol, through PyMySQL."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any, ClassVar
from zoneinfo import ZoneInfo

from apps.sources.drivers.support import network
from apps.sources.drivers.support.effects import called_names, is_query
from apps.sources.drivers.support.mysql_columns import LOAD_TYPES, describe
from apps.sources.drivers.support.mysql_errors import LOCAL_FILE_ERRORS, query_error
from apps.sources.drivers.support.mysql_setup import Server, keep_backslash_escapes
from apps.sources.drivers.support.mysql_zones import SessionZone
from apps.sources.drivers.support.splitting import SplitByDialect
from apps.sources.drivers.support.streaming import Result, StreamingSession
from apps.sources.drivers.support.tables import gather_tables, qualified
from apps.sources.session import LoadMode, Location, QueryError, Statement, TableInfo
from apps.texts import gettext as _

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

NO_BACKSLASH_ESCAPES = 512
# Reading this many unwanted rows is cheaper than a connection to stop them.
ROWS_BEFORE_STOPPING = 2_000
LISTED = (
    "(table_schema = database() or database() is null and table_schema not in "
    "('information_schema', 'mysql', 'performance_schema', 'sys'))"
)


class Driver(SplitByDialect):
    dialect = "mysql"
    takes_turns: ClassVar[bool] = False

    def __init__(self, location: Location) -> None:
        self._location = location
        self.dialect = location.settings.get("dialect") or "mysql"
        self._server = Server(location)

    def connect(self, timezone: str) -> "Session":
        return Session(self._server.connect, self._location, timezone)

    def close(self) -> None:
        pass


class Session(StreamingSession):
    def __init__(self, connect: Callable[[], Any], location: Location, timezone: str) -> None:
        super().__init__(location, timezone)
        self._connect = connect
        self._connection = connect()
        self._cancels = network.Throttle()
        self._running: Statement | None = None
        self._read_only = False
        keep_backslash_escapes(self._run)
        self._zone = SessionZone(self._run, timezone, self.notices)

    def use_offset_at(self, moment: float) -> None:
        self._zone.use_offset_at(moment)

    def follow_dates(self) -> None:
        self._zone.follows_dates = True

    def _run(self, sql: str, values: Sequence[Any] | dict[str, Any] | None = None) -> list[Any]:
        self._settle()
        with self._translated_errors(), self._connection.cursor() as cursor:
            cursor.execute(sql, values)
            return list(cursor.fetchall())

    def _start(self, statement: Statement) -> Result:
        sql = statement.text
        self._zone.prepare(statement)
        with self._translated_errors():
            self._connection.query(sql, unbuffered=True)
        self._running, result = statement, self._connection._result
        if not result.unbuffered_active:
            counts = re.match(r"insert|update|delete|replace|load", sql, re.I)
            return Result(changed=result.affected_rows if counts or result.affected_rows else None)
        return self._result_set(None if is_query(statement) else self._following())

    def _result_set(self, following: Iterator[Result] | None) -> Result:
        result = self._connection._result
        columns = [describe(field, self._zone.corrected) for field in result.fields]
        return Result(columns, self._rows(result), following=following)

    def _following(self) -> Iterator[Result]:
        while self._next_result():
            if self._connection._result.unbuffered_active:
                yield self._result_set(iter(()))
        self._settle()

    def _next_result(self) -> bool:
        """A procedure may send more results, and then an error."""
        if (result := self._connection._result) is None:
            return False
        with self._translated_errors():
            result._finish_unbuffered_query()
            if result.has_next:
                self._connection.next_result(unbuffered=True)
        return bool(result.has_next)

    def _rows(self, result: Any) -> Iterator[Sequence[Any]]:
        with self._translated_errors():
            while (row := result._read_rowdata_packet_unbuffered()) is not None:
                yield row

    def _settle(self) -> None:
        statement, self._running = self._running, None
        # An error leaves no result.
        if statement is None or not self._connection.open or self._connection._result is None:
            return
        stopped = False
        try:
            for number, _unused in enumerate(self._rows(self._connection._result)):
                if number == ROWS_BEFORE_STOPPING and is_query(statement):
                    stopped = self._interrupt(unless_stored=called_names(statement))
                    break
            with self._translated_errors():
                self._connection._result._finish_unbuffered_query()
        except QueryError:
            if not stopped or not self._connection.open:
                raise
        if stopped:
            # A kill that came too late for its query may be waiting for the next one.
            with suppress(QueryError):
                self._run("select 1")
        while self._next_result():
            pass
        self._check_escaping(statement)

    def _check_escaping(self, statement: Statement) -> None:
        if self._connection.server_status & NO_BACKSLASH_ESCAPES:
            raise QueryError(_("NO_BACKSLASH_ESCAPES must stay off, or values would be misread."))
        if re.match(r"(/\*\S*\s*)?set\b.*(names|char)", statement.text, re.I | re.S):
            [(charset,)] = self._run("select @@character_set_client")
            if not charset.startswith("utf8"):
                raise QueryError(
                    _("The character set must stay UTF-8, or values would be misread.")
                )

    def _load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        from apps.sources.drivers.support import loading

        name = qualified(schema, table, "`")
        where = "table_schema = coalesce(nullif(%s, ''), database()) and table_name = %s"
        found = self._run(
            f"select engine from information_schema.tables where {where}", [schema, table]
        )
        if found and mode == "create":
            raise QueryError(_("Table {table} already exists.").format(table=table))
        if found and not found[0][0]:
            raise QueryError(_("{table} is a view. Choose a table.").format(table=table))
        if found and mode == "append":
            if found[0][0].lower() in ("myisam", "aria", "memory", "csv", "archive", "mrg_myisam"):
                raise QueryError(
                    _(
                        "Table {table} uses {engine}, which cannot undo a failed load. "
                        "Change it to InnoDB, or replace it."
                    ).format(table=table, engine=found[0][0])
                )
            instants = self._run(
                f"select lower(column_name) from information_schema.columns where {where} "
                "and data_type = 'timestamp'",
                [schema, table],
            )
            return self._insert(name, reader, {column for (column,) in instants})
        referrers = (
            "select table_name from information_schema.key_column_usage "
            f"where {where.replace('table_', 'referenced_table_')} and table_name != %s"
        )
        if found and (children := self._run(referrers, [schema, table, table])):
            # The key would follow the old table to its temporary name.
            raise QueryError(
                _("{table} cannot be replaced: {child} has a key to it.").format(
                    table=table, child=children[0][0]
                )
            )
        # CREATE and DROP commit, so the rows go into a table that takes the name once it is whole.
        fresh, old = (
            qualified(schema, f"dateloom_{secrets.token_hex(8)}", "`") for _unused in range(2)
        )
        columns = loading.definitions(reader.schema, LOAD_TYPES, "`")
        self._run(f"create table {fresh} ({columns}) character set utf8mb4")
        try:
            count = self._insert(fresh, reader, set())
            self._run(f"rename table {f'{name} to {old}, ' if found else ''}{fresh} to {name}")
        finally:
            with suppress(QueryError):
                self._run(f"drop table if exists {fresh}, {old}")
        return count

    def _insert(self, name: str, reader: "RecordBatchReader", instants: set[str]) -> int:
        """`instants` are the TIMESTAMP columns, which the server reads in its session's zone."""
        from apps.sources.drivers.support import loading

        head = f"insert into {name} ({loading.column_list(reader.schema, '`')})".replace("%", "%%")
        sql = f"{head} values ({', '.join(['%s'] * len(reader.schema))})"
        zones = {
            index: self._zone.actual if field.name.lower() in instants else ZoneInfo(self._timezone)
            for index, field in enumerate(reader.schema)
            if loading.family(field.type) == "zoned"
        }
        # Otherwise a value that does not fit would be cut, with only a warning.
        self._run("set sql_mode = concat_ws(',', nullif(@@sql_mode, ''), 'STRICT_ALL_TABLES')")
        count = 0
        for columns in loading.value_batches(reader):
            for index, zone in zones.items():
                columns[index] = [_in_zone(moment, zone) for moment in columns[index]]
            with self._translated_errors(), self._connection.cursor() as cursor:
                cursor.executemany(sql, list(zip(*columns, strict=True)))
            count += len(columns[0])
        return count

    def catalog(self) -> list[TableInfo]:
        # Joined here, because the server would read every table's definition again for each.
        tables = {
            (schema, name): ("view", "") if "VIEW" in kind else ("table", comment)
            for schema, name, kind, comment in self._run(
                "select table_schema, table_name, table_type, table_comment "
                f"from information_schema.tables where {LISTED}"
            )
        }
        columns = self._run(
            "select table_schema, table_name, column_name, column_type, column_comment "
            f"from information_schema.columns where {LISTED} order by ordinal_position"
        )
        return gather_tables(
            (*row[:2], *tables[row[:2]], *row[2:]) for row in columns if row[:2] in tables
        )

    def version(self) -> str:
        [(version,)] = self._run("select version()")
        return f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.split('-')[0]}"

    def begin(self, *, read_only: bool = False) -> None:
        if read_only:
            # For the session, because DDL would end a read-only transaction and then run.
            self._run("set session transaction read only")
        self._read_only = read_only
        # Unlike START TRANSACTION, this keeps table locks and outlasts an implicit commit.
        self._run("set autocommit = 0")

    def commit(self) -> None:
        self._end("commit")

    def rollback(self) -> None:
        self._end("rollback")

    def _end(self, command: str) -> None:
        self._run(command)
        self._run("set autocommit = 1")
        if self._read_only:
            self._read_only = False
            self._run("set session transaction read write")

    def cancel(self) -> None:
        if self._cancels.allows():
            self._interrupt()

    def _interrupt(self, unless_stored: Sequence[str] = ()) -> bool:
        """A stored function may write, so a query that names one is left to finish."""
        import pymysql

        stored = "select 1 from information_schema.routines where lower(routine_name) in %s"
        with suppress(QueryError, pymysql.Error), self._connect() as other:
            if not (unless_stored and other.cursor().execute(stored, [unless_stored])):
                other.query(f"kill query {self._connection.thread_id():d}")
                return True
        return False

    def close(self) -> None:
        if self._forget_rows():
            self._interrupt()
        if self._connection.open:
            self._connection.close()

    def _forget_rows(self) -> bool:
        """PyMySQL would read them all as it cleans up."""
        result = self._connection._result
        if unread := bool(result and result.unbuffered_active):
            result.unbuffered_active = False
        return unread

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        import pymysql

        try:
            yield
        except RuntimeError:
            # The server asked for a file although we had declined, and is waiting for it.
            self._connection.close()
            raise query_error(min(LOCAL_FILE_ERRORS), "") from None
        except UnicodeDecodeError:
            raise QueryError(_("A text is not valid UTF-8. Cast its column to binary.")) from None
        except pymysql.Error as error:
            self._forget_rows()
            raise query_error(error.args[0], str(error.args[-1])) from None


def _in_zone(moment: datetime | None, zone: tzinfo) -> datetime | None:
    return moment and moment.astimezone(zone).replace(tzinfo=None)
