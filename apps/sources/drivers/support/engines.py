"""SQLAlchemy engines that reach no file but the project's, and loading through them."""

import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from apps.sources.drivers import sqlite
from apps.sources.drivers.support import mysql_setup, network, postgresql_setup
from apps.sources.drivers.support.files import in_project
from apps.sources.session import LoadMode, Location, QueryError
from apps.texts import gettext as _

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

# Options that lead to a socket, to the account's own credentials, or to the host's files.
BARRED = re.compile(
    r"host(addr)?|.*socket|named_pipe|service(file)?|passfile|dsn|conninfo|db|dbname|sslkeylogfile"
    r"|read_default_.*|option_files|.*local_infile.*|client_flags?|uri|plugin(_dir)?",
    re.I,
)
AUTHORITIES = ("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/usr/share")
LIBPQ_DRIVERS = ("psycopg", "psycopg2", "psycopg2cffi")
MYSQL_DRIVERS = ("pymysql", "mysqldb", "mysqlconnector", "mariadbconnector")
TYPES: dict[str, Any] = {
    "boolean": sa.Boolean(create_constraint=False),
    "integer": sa.Integer(),
    "bigint": sa.BigInteger(),
    "double": sa.Double(),
    "date": sa.Date(),
    "time": sa.Time(),
    "timestamp": sa.DateTime(),
    "zoned": sa.DateTime(timezone=True),
    "binary": sa.LargeBinary(),
}


class ReaderFailed(Exception):
    """Carries the error of the rows being loaded past the translation of the driver's own."""


def confined_engine(location: Location) -> sa.Engine:
    settings = location.settings
    url = sa.make_url(settings["url"]).update_query_dict(settings.get("options", {}))
    url = url.set(password=settings.get("password") or None)
    if url.get_backend_name() == "duckdb":
        raise QueryError(_("A DuckDB file needs a source of the DuckDB kind. Add one instead."))
    _check_options(url, location)
    try:
        dialect = url.get_dialect()
        return _engine(url, dialect.name, dialect.driver, location)
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise QueryError(
            _(
                "No driver for {drivername} is installed ({error}). Install its "
                "SQLAlchemy package beside Dateloom, on every worker."
            ).format(drivername=url.drivername, error=error)
        ) from None


def _engine(url: sa.URL, name: str, driver: str, location: Location) -> sa.Engine:
    if name == "sqlite":
        path = in_project(location.files, url.database or "")
        if path is None or path.is_dir() or url.database == ":memory:":
            raise QueryError(_("A SQLite URL must name a file in the project's files folder."))
        sqlite.keep_temporary_files_in(location.folder)
        return sa.create_engine(
            "sqlite://", creator=lambda: sqlite.open_confined(path, location), poolclass=sa.NullPool
        )
    defaults: dict[str, Any] = {}
    if url.host or driver in LIBPQ_DRIVERS + MYSQL_DRIVERS:
        network.checked_host(url.host)
    elif not in_project(location.files, url.database or ""):
        raise QueryError(_("A URL with no host must name a file in the project's files folder."))
    if driver in LIBPQ_DRIVERS:
        defaults = postgresql_setup.libpq_defaults()
    elif driver in MYSQL_DRIVERS:
        defaults = {"connect_timeout": network.CONNECT_SECONDS}
        if driver == "pymysql":
            defaults["read_timeout"] = network.CONNECT_SECONDS
        if url.host == "localhost":
            # MySQL's own library takes this name to mean its socket.
            url = url.set(host="127.0.0.1")
    unset = {option: value for option, value in defaults.items() if option not in url.query}
    engine = sa.create_engine(url, connect_args=unset, poolclass=sa.NullPool)
    if "read_timeout" in unset:
        sa.event.listen(engine, "connect", mysql_setup.be_patient)
    return engine


def _check_options(url: sa.URL, location: Location) -> None:
    for option, values in url.normalized_query.items():
        if BARRED.fullmatch(option):
            raise QueryError(
                _("The option {option} is not allowed in a URL. Remove it.").format(option=option)
            )
        for value in values:
            # Not every value that looks like a path is a file's: some are the server's.
            with suppress(OSError, ValueError, RuntimeError):
                path = (location.files / Path(value).expanduser()).resolve()
                allowed = [location.files.resolve(), *map(Path, AUTHORITIES)]
                if path.is_file() and not any(map(path.is_relative_to, allowed)):
                    raise QueryError(
                        _(
                            "The option {option} names a file outside the project's files"
                            " folder. Move the file there."
                        ).format(option=option)
                    )


def load_table(
    connection: sa.Connection,
    schema: str | None,
    name: str,
    reader: "RecordBatchReader",
    mode: LoadMode,
    timezone: str,
) -> int:
    """CREATE may commit, so a new table takes its name only once it is whole."""
    exists = sa.inspect(connection).has_table(name, schema)
    if exists and mode == "create":
        raise QueryError(_("Table {table} already exists.").format(table=name))
    if exists and mode == "append":
        return _insert(connection, _table(schema, name, reader), reader, timezone)
    fresh, old, final = (
        _table(schema, each, reader)
        for each in (f"dateloom_{secrets.token_hex(8)}", f"dateloom_{secrets.token_hex(8)}", name)
    )
    fresh.create(connection)
    try:
        count = _insert(connection, fresh, reader, timezone)
    except Exception:
        with suppress(sa.exc.SQLAlchemyError):
            fresh.drop(connection)
        raise
    if connection.dialect.name in ("sqlite", "postgresql"):
        # Here DROP can be undone, whereas views would follow the old table to its new name.
        final.drop(connection, checkfirst=True)
        exists = False
    if exists:
        _rename(connection, final, old)
    _rename(connection, fresh, final)
    if exists:
        old.drop(connection)
    return count


def _rename(connection: sa.Connection, table: sa.Table, to: sa.Table) -> None:
    quote = connection.dialect.identifier_preparer.format_table
    keeps_schema = connection.dialect.name in ("sqlite", "postgresql", "oracle", "redshift")
    if connection.dialect.name == "sqlite":
        # Otherwise a view of the table that was just dropped fails the rename.
        connection.exec_driver_sql("pragma legacy_alter_table = on")
    connection.exec_driver_sql(
        f"alter table {quote(table)} rename to {quote(to, use_schema=not keeps_schema)}"
    )


def _table(schema: str | None, name: str, reader: "RecordBatchReader") -> sa.Table:
    from apps.sources.drivers.support.loading import digits, family

    columns = [
        sa.Column(
            field.name,
            sa.Numeric(*digits(field.type))
            if family(field.type) == "decimal"
            else TYPES.get(family(field.type), sa.Text()),
        )
        for field in reader.schema
    ]
    return sa.Table(name, sa.MetaData(), *columns, schema=schema)


def _insert(
    connection: sa.Connection, table: sa.Table, reader: "RecordBatchReader", timezone: str
) -> int:
    names, count, zone = reader.schema.names, 0, ZoneInfo(timezone)
    zoned = [index for index, kind in enumerate(reader.schema.types) if getattr(kind, "tz", None)]
    if is_sqlite := connection.dialect.name == "sqlite":
        # SQLAlchemy's types would round decimals and drop offsets.
        table = sa.table(table.name, *map(sa.column, names), schema=table.schema)  # type: ignore[assignment]
    for columns in _batches(reader):
        if is_sqlite:
            columns = [[sqlite.storable(value) for value in values] for values in columns]
        else:
            # Some drivers drop the offset, and the server then assumes its session's zone.
            for index in zoned:
                columns[index] = [value and value.astimezone(zone) for value in columns[index]]
        rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        connection.execute(table.insert(), rows)
        count += len(rows)
    return count


def _batches(reader: "RecordBatchReader") -> Iterator[list[list[Any]]]:
    from apps.sources.drivers.support.loading import value_batches

    try:
        yield from value_batches(reader)
    except Exception as error:
        raise ReaderFailed(error) from None
