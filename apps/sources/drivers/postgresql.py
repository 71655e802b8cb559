"""PostgreSQL, through psycopg. Values travel as the server's own text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar

from apps.sources.drivers.support import network
from apps.sources.drivers.support.effects import called_names, is_query
from apps.sources.drivers.support.postgresql_setup import connect, session_setup
from apps.sources.drivers.support.splitting import SplitByDialect
from apps.sources.drivers.support.streaming import Column, Result, StreamingSession
from apps.sources.drivers.support.tables import gather_tables, qualified
from apps.sources.session import LoadMode, Location, QueryError, Statement, TableInfo
from apps.texts import gettext as _

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg.pq.abc import PGresult
    from pyarrow import RecordBatchReader

CHUNK_ROWS = 256
# Escaping and reading rely on these, whatever the server's defaults are.
PINNED = {"standard_conforming_strings": "on", "client_encoding": "UTF8"}
# For each type, the type of a variable and Arrow's.
TYPES = {
    "bool": ("BOOLEAN", "bool"),
    "int2": ("INTEGER", "int16"),
    "int4": ("INTEGER", "int32"),
    "int8": ("LONG", "int64"),
    "float4": ("FLOAT", "float32"),
    "float8": ("DOUBLE", "float64"),
    "numeric": ("DOUBLE", "decimal"),
    "date": ("DATE", "date32"),
    "time": ("TIME", "time64[us]"),
    "timestamp": ("TIMESTAMP", "timestamp"),
    "timestamptz": ("TIMESTAMP", "zoned"),
    "bytea": ("VARCHAR", "binary"),
}
DECODERS: dict[str, Any] = {
    "bool": {"t": "true", "f": "false"}.get,
    "bytea": lambda text: bytes.fromhex(text[2:]),
}
LOAD_TYPES = {
    "decimal": "numeric({}, {})",
    "double": "double precision",
    "zoned": "timestamptz",
    "binary": "bytea",
    "json": "jsonb",
}
CATALOG = """
    select n.nspname, c.relname, case when c.relkind in ('v', 'm') then 'view' else 'table' end,
        t.description, a.attname, format_type(a.atttypid, a.atttypmod), d.description
    from pg_class c
    join pg_namespace n on n.oid = c.relnamespace
    left join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
    left join pg_description t on (t.objoid, t.classoid, t.objsubid) = (c.oid, c.tableoid, 0)
    left join pg_description d on (d.objoid, d.classoid, d.objsubid) = (c.oid, c.tableoid, a.attnum)
    where c.relkind in ('r', 'p', 'f', 'v', 'm') and n.nspname !~ '^(pg_|information_schema$)'
        and has_schema_privilege(n.oid, 'usage')
    order by c.oid, a.attnum
"""
# Only a volatile function can write.
MAY_WRITE = """
    select from pg_proc where provolatile = 'v' and lower(proname) = any(%s)
    and proname not in ('random', 'clock_timestamp', 'gen_random_uuid') limit 1
"""


class Driver(SplitByDialect):
    dialect = "postgres"
    takes_turns: ClassVar[bool] = False

    def __init__(self, location: Location) -> None:
        self._location = location
        self._certificates = network.Certificates(location)

    def connect(self, timezone: str) -> "Session":
        connection = connect(self._location.settings, self._certificates)
        return Session(connection, self._location, timezone)

    def close(self) -> None:
        self._certificates.close()


class Session(StreamingSession):
    def __init__(self, connection: "Connection[Any]", location: Location, timezone: str) -> None:
        super().__init__(location, timezone)
        self._connection = connection
        self._cancels = network.Throttle()
        self._running: Statement | None = None
        # Whether it only reads, so that unwanted rows need not be made.
        self._stoppable = False
        self._has_savepoint = False
        connection.add_notice_handler(self._note)
        self._run(session_setup(timezone))

    def _note(self, notice: Any) -> None:
        if len(self.notices) < network.MOST_NOTICES:
            self.notices.append(f"{notice.severity}: {notice.message_primary}")

    def _run(self, sql: str, values: Sequence[Any] | None = None) -> list[Any]:
        self._settle()
        with self._translated_errors():
            cursor = self._connection.execute(sql, values)
            return cursor.fetchall() if cursor.description is not None else []

    def _start(self, statement: Statement) -> Result:
        from psycopg import generators, pq

        called = called_names(statement) if is_query(statement) else []
        self._stoppable = is_query(statement) and not (called and self._run(MAY_WRITE, [called]))
        wire = self._connection.pgconn
        if self._stoppable and wire.transaction_status == pq.TransactionStatus.INTRANS:
            # Stopping a query is an error, which would take the transaction with it.
            self._run("savepoint dateloom_query")
            self._has_savepoint = True
        if "\0" in statement.text:
            raise QueryError(_("The statement holds a NUL character. Remove it."))
        with self._translated_errors():
            wire.send_query_params(statement.text.encode(), None)
            wire.set_chunked_rows_mode(CHUNK_ROWS)
            self._running = statement
            self._connection.wait(generators.send(wire))
        first = self._receive()
        if first is None or not first.nfields:
            return Result(changed=first.command_tuples if first else None)
        columns = [self._column(first, index) for index in range(first.nfields)]
        return Result(columns, self._rows(first))

    def _column(self, result: "PGresult", index: int) -> Column:
        name, oid = (result.fname(index) or b"").decode(), result.ftype(index)
        known = self._connection.adapters.types.get(oid)
        if known is None:
            return Column(name, "USER-DEFINED")
        if known.oid != oid:
            return Column(name, f"{known.regtype.upper()}[]")
        shown, digits = known.regtype.upper(), None
        if known.name == "numeric" and (modifier := result.fmod(index) - 4) >= 0:
            digits = modifier >> 16, modifier & 0xFFFF
            shown = known.get_type_display(oid, result.fmod(index)).upper()
        value_type, arrow = TYPES.get(known.name, ("VARCHAR", "string"))
        return Column(name, shown, value_type, arrow, digits, DECODERS.get(known.name))

    def _rows(self, result: "PGresult | None") -> Iterator[Sequence[Any]]:
        from psycopg import adapt, pq

        transformer = adapt.Transformer(self._connection)
        while result is not None:
            transformer.set_pgresult(result, set_loaders=False)
            # The loader of unknown types, which leaves every value as text.
            transformer.set_loader_types([0] * result.nfields, pq.Format.TEXT)
            with self._translated_errors():
                yield from transformer.load_rows(0, result.ntuples, tuple)
            result = self._receive()

    def _receive(self) -> "PGresult | None":
        from psycopg import errors, generators, pq

        if (statement := self._running) is None:
            return None
        with self._translated_errors(statement.text):
            self._running = None
            result: PGresult | None = self._connection.wait(
                generators.fetch(self._connection.pgconn)
            )
            if result is None:
                return None
            if result.status in (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT):
                self._connection.close()
                raise QueryError(_("COPY has no STDIN or STDOUT here. Upload or export the rows."))
            if result.status == pq.ExecStatus.FATAL_ERROR:
                with suppress(errors.Error):
                    self._connection.wait(generators.fetch_many(self._connection.pgconn))
                raise errors.error_from_result(result)
            self._running = statement
            return result

    def _settle(self, *, abandon: bool = False) -> None:
        from psycopg import pq

        if self._running is None and not self._has_savepoint:
            return
        had_savepoint, self._has_savepoint = self._has_savepoint, False
        stopped = False
        try:
            while result := self._receive():
                if result.ntuples == CHUNK_ROWS and (self._stoppable or abandon) and not stopped:
                    stopped = True
                    self._interrupt()
        except QueryError:
            if not stopped or self._connection.closed:
                raise
            if had_savepoint:
                self._run("rollback to dateloom_query")
        info = self._connection.info
        if had_savepoint and info.transaction_status == pq.TransactionStatus.INTRANS:
            self._run("release dateloom_query")
        for name, value in PINNED.items():
            if not self._connection.closed and info.parameter_status(name) != value:
                self._connection.close()
                raise QueryError(
                    _("{name} must stay {value}, or values would be misread.").format(
                        name=name, value=value
                    )
                )

    def _load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        from apps.sources.drivers.support import loading

        if schema and not self._run("select from pg_namespace where nspname = %s", [schema]):
            self._run(f"create schema {qualified('', schema)}")
        name = qualified(schema, table)
        [(exists,)] = self._run("select to_regclass(%s) is not null", [name])
        if exists and mode == "replace":
            self._run(f"drop table {name}")
        if not exists or mode != "append":
            self._run(f"create table {name} ({loading.definitions(reader.schema, LOAD_TYPES)})")
        command = f"copy {name} ({loading.column_list(reader.schema)}) from stdin"
        with self._translated_errors(), self._connection.cursor() as cursor:
            with cursor.copy(command) as copy:
                for columns in loading.value_batches(reader):
                    for row in zip(*columns, strict=True):
                        copy.write_row(row)
            return cursor.rowcount

    def catalog(self) -> list[TableInfo]:
        return gather_tables(self._run(CATALOG))

    def version(self) -> str:
        return " ".join(self._run("select version()")[0][0].split()[:2])

    def begin(self, *, read_only: bool = False) -> None:
        self._run("begin" + " read only" * read_only)

    def commit(self) -> None:
        self._settle()
        if self._connection.info.transaction_status.name == "INERROR":
            self.rollback()
            raise QueryError(_("A statement failed, so the transaction was rolled back."))
        self._run("commit")

    def rollback(self) -> None:
        self._settle(abandon=True)
        self._run("rollback")

    def cancel(self) -> None:
        if self._cancels.allows():
            self._interrupt()

    def _interrupt(self) -> None:
        with suppress(QueryError), self._translated_errors():
            self._connection.cancel_safe(timeout=network.CONNECT_SECONDS)

    def close(self) -> None:
        if self._running:
            # The server would go on until it next had something to send.
            self._interrupt()
        self._connection.close()

    @contextmanager
    def _translated_errors(self, sql: str = "") -> Iterator[None]:
        import psycopg

        try:
            yield
        except psycopg.Error as error:
            report = error.diag
            # The quoted line is left out: it may be cut in the middle of a secret, past masking.
            parts = [
                report.message_primary or str(error),
                report.message_detail,
                report.message_hint,
            ]
            if (report.context or "").startswith("COPY"):
                parts.append(report.context)
            message = "\n".join(part.strip() for part in parts if part)
            if self._connection.broken or report.severity_nonlocalized == "FATAL":
                message = f"{_(network.LOST)}: {' '.join(message.split())}"
            line = sql.count("\n", 0, int(report.statement_position or 1) - 1) + 1
            raise QueryError(message, line=line) from None
