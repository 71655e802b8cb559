"""DuckDB files, the warehouse among them. Only the process that opens the file imports duckdb."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, ClassVar

from apps.sources.drivers.support.duckdb_columns import TEXT_IN_ARROW, cells_of, value_type_of
from apps.sources.drivers.support.duckdb_splitting import split
from apps.sources.drivers.support.files import FILES_ONLY, database_file
from apps.sources.drivers.support.tables import gather_tables, literal, qualified
from apps.sources.session import (
    Effect,
    LoadMode,
    Location,
    QueryError,
    Reply,
    Statement,
    TableInfo,
)
from apps.texts import gettext as _

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation
    from pyarrow import RecordBatch, RecordBatchReader

ALREADY_RUN = "MATERIALIZED_RELATION"
BATCH_ROWS = 65_536
INCOMING = "dateloom_incoming"
EXISTS = """
    select 1 from duckdb_tables() where database_name = current_database()
    and lower(schema_name) = lower(coalesce(nullif(?, ''), current_schema()))
    and lower(table_name) = lower(?)
"""
CATALOG = """
    select t.schema_name, t.table_name, t.kind, t.comment, c.column_name, c.data_type, c.comment
    from (
        select database_name, schema_name, table_name, 'table' as kind, comment from duckdb_tables()
        union all
        select database_name, schema_name, view_name, 'view', comment from duckdb_views()
        where not internal
    ) t join duckdb_columns() c using (database_name, schema_name, table_name)
    where database_name = current_database()
    order by 1, 2, c.column_index
"""
QUOTED_LINE = re.compile(r"\n+LINE (\d+):.*", re.DOTALL)


class Driver:
    dialect = "duckdb"
    takes_turns: ClassVar[bool] = True

    def __init__(self, location: Location) -> None:
        import duckdb

        self.intake = location.intake
        with _translated_errors():
            self._database = duckdb.connect(
                database_file(location),
                config={
                    "memory_limit": f"{location.memory_mb}MiB",
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "allow_community_extensions": False,
                    "allow_persistent_secrets": False,
                    "python_enable_replacements": False,
                },
            )
            allowed = location.files, location.intake
            folders = ", ".join(literal(str(path)) for path in allowed)
            self._database.execute(f"set allowed_directories = [{folders}]")
            [(self._name,)] = self._database.execute("select current_database()").fetchall()
            self._database.execute(
                "set allowed_configs = ['TimeZone', 'search_path', 'schema',"
                "'enable_progress_bar', 'enable_progress_bar_print'];"
                "set enable_external_access = false; set lock_configuration = true"
            )

    def split(self, script: str) -> list[Statement]:
        with _translated_errors():
            return split(script)

    def explain(self, sql: str) -> str:
        return f"explain {sql}"

    def connect(self, timezone: str) -> "Session":
        with _translated_errors():
            connection = self._database.cursor()
            connection.execute(f"set session TimeZone = {literal(timezone)}")
        return Session(connection, self._name)

    def broken(self) -> bool:
        try:
            with _translated_errors(), self._database.cursor() as connection:
                connection.execute("select 1")
        except QueryError:
            return True
        return False

    def close(self) -> None:
        self._database.close()


class Session:
    def __init__(self, connection: "DuckDBPyConnection", database: str) -> None:
        self.connection = connection
        self._database = database
        self._attached = False
        # Rolling back nothing fails, which takes as long as a small query.
        self._may_have_begun = False
        self.notices: list[str] = []

    def execute(self, statement: Statement, *, max_rows: int, max_characters: int) -> Reply:
        self._attached |= statement.text[:6].lower() == "attach"
        with _translated_errors():
            relation = self._relation(statement)
            if relation is None:
                return Reply()
            if _is_status(statement, relation):
                counts = relation.fetchall()
                return Reply(
                    changed=counts[0][0] if counts and relation.columns == ["Count"] else None
                )
            types = [str(column_type) for column_type in relation.types]
            # As text, every value stays exact: Python's types lose nanoseconds and infinity.
            texts = ", ".join(
                f"system.main.left(#{number}::varchar, {max_characters})"
                for number in range(1, len(types) + 1)
            )
            rows = cells_of(self._fetch(relation, max_rows, texts), types)
            return Reply(relation.columns, types, [value_type_of(name) for name in types], rows)

    def _relation(self, statement: Statement) -> "DuckDBPyRelation | None":
        """A query is only bound here; any other statement runs."""
        import duckdb

        self._may_have_begun = True
        try:
            return self.connection.sql(statement.text)
        except (duckdb.BinderException, duckdb.CatalogException) as error:
            if statement.effect is Effect.READ and not QUOTED_LINE.search(str(error)):
                # Sent plainly, the query fails in the same way, but with its line.
                with suppress(duckdb.TransactionException, duckdb.InvalidInputException):
                    self.connection.execute(statement.text)
            raise

    def _fetch(self, relation: "DuckDBPyRelation", max_rows: int, columns: str) -> Iterator[tuple]:
        if relation.type == ALREADY_RUN:
            with _translated_errors():
                yield from relation.limit(max_rows).project(columns).iter_rows()
            return
        # A plain query streams, so rows past the size limit are never made.
        query = f"select {columns} from ({relation.sql_query()}\n) limit {max_rows}"
        with _translated_errors():
            self.connection.execute(query)
            while batch := self.connection.fetchmany(64):
                yield from batch

    def batches(self, statement: Statement) -> "RecordBatchReader":
        import pyarrow

        with _translated_errors():
            relation = self._relation(statement)
            if relation is None:
                return pyarrow.RecordBatchReader.from_batches(pyarrow.schema([]), [])
            casts = ["::varchar" * bool(TEXT_IN_ARROW.search(str(kind))) for kind in relation.types]
            columns = ", ".join(
                f"#{number}{cast} as {qualified('', name)}"
                for number, (name, cast) in enumerate(zip(relation.columns, casts, strict=True), 1)
            )
            if any(casts):
                relation = relation.project(columns)
            reader = relation.to_arrow_reader(BATCH_ROWS)
        return pyarrow.RecordBatchReader.from_batches(reader.schema, _translated_batches(reader))

    def load(self, schema: str, table: str, reader: "RecordBatchReader", mode: LoadMode) -> int:
        import pyarrow

        failures: list[Exception] = []

        def watched() -> Iterator["RecordBatch"]:
            try:
                yield from reader
            except Exception as error:
                failures.append(error)
                raise

        with _translated_errors():
            self.connection.register(
                INCOMING, pyarrow.RecordBatchReader.from_batches(reader.schema, watched())
            )
        try:
            return self.load_query(schema, table, f"from {INCOMING}", mode)
        except QueryError as error:
            # DuckDB would retell the reader's own error, with a traceback in it.
            raise (failures[0] if failures else error) from None
        finally:
            with suppress(QueryError), _translated_errors():
                self.connection.unregister(INCOMING)

    def load_query(self, schema: str, table: str, sql: str, mode: LoadMode) -> int:
        """As `load`, with the rows of a query."""
        name = qualified(schema, table)
        self.begin()
        try:
            with _translated_errors():
                if schema:
                    self.connection.execute(f"create schema if not exists {qualified('', schema)}")
                if mode == "append" and self.connection.execute(EXISTS, [schema, table]).fetchall():
                    command = f"insert into {name} by name"
                else:
                    command = f"create {'or replace' * (mode == 'replace')} table {name} as"
                [(count,)] = self.connection.execute(f"{command} from ({sql}\n)").fetchall()
            self.commit()
        except BaseException:
            with suppress(QueryError):
                self.rollback()
            raise
        return int(count)

    def catalog(self) -> list[TableInfo]:
        with _translated_errors():
            return gather_tables(self.connection.execute(CATALOG).fetchall())

    def version(self) -> str:
        import duckdb

        return f"DuckDB {duckdb.__version__}"

    def begin(self, *, read_only: bool = False) -> None:
        self._may_have_begun = True
        with _translated_errors():
            self.connection.execute("begin transaction" + " read only" * read_only)

    def commit(self) -> None:
        with _translated_errors():
            self.connection.commit()
        self._may_have_begun = False

    def rollback(self) -> None:
        with _translated_errors():
            self.connection.rollback()

    def cancel(self) -> None:
        with suppress(QueryError), _translated_errors():
            self.connection.interrupt()

    def close(self) -> None:
        # Explicit, because a relation that is still referred to keeps the connection alive.
        if self._may_have_begun:
            with suppress(QueryError):
                self.rollback()
        if self._attached:
            with suppress(QueryError), _translated_errors():
                self._detach_all()
        self.connection.close()

    def _detach_all(self) -> None:
        """An attached database would otherwise be there for every later script."""
        self.connection.execute(f"use {qualified('', self._database)}")
        for (name,) in self.connection.execute("show databases").fetchall():
            if name != self._database:
                self.connection.execute(f"detach {qualified('', name)}")


def _is_status(statement: Statement, relation: "DuckDBPyRelation") -> bool:
    if statement.effect is Effect.READ and relation.type != ALREADY_RUN:
        return False
    return relation.columns in (["Count"], ["Success"])


def _translated_batches(reader: "RecordBatchReader") -> Iterator["RecordBatch"]:
    try:
        with _translated_errors():
            yield from reader
    except OSError as error:  # How Arrow passes on DuckDB's errors.
        raise QueryError(QUOTED_LINE.sub("", str(error)).strip()) from None


@contextmanager
def _translated_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        # The quoted line is dropped: it may be cut in the middle of a secret, past masking.
        quoted = QUOTED_LINE.search(str(error))
        message = QUOTED_LINE.sub("", str(error)).strip()
        if isinstance(error, duckdb.PermissionException):
            message += f". {_(FILES_ONLY)}"
        clashes = (
            duckdb.TransactionException,
            duckdb.ConstraintException,
            duckdb.DependencyException,
        )
        raise QueryError(
            message,
            line=int(quoted[1]) if quoted else 1,
            conflict=isinstance(error, clashes) or "conflict" in message.lower(),
        ) from None
