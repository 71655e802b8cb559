"""Scratch databases of every kind. PostgreSQL and MySQL need their TEST_ variables."""

import json
import os
import secrets
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import unquote, urlsplit

from apps.sources.drivers import driver_for
from apps.sources.session import Location

SERVERS = {
    kind: urlsplit(url)
    for kind in ("postgresql", "mysql")
    if (url := os.environ.get(f"TEST_{kind.upper()}_URL"))
}
KINDS = ["duckdb", "sqlite", "generic", *SERVERS]


def server_settings(kind):
    url = SERVERS[kind]
    return {
        "host": url.hostname,
        "port": url.port,
        "user": url.username,
        "password": unquote(url.password or ""),
        "database": url.path[1:],
        "tls": "disable",
    }


def administer(kind, *statements):
    """Run statements on the server itself, and return the last one's rows."""
    settings = server_settings(kind)
    address = {name: settings[name] for name in ("host", "port", "user", "password")}
    if kind == "postgresql":
        import psycopg

        connection = psycopg.connect(**address, dbname=settings["database"], autocommit=True)
    else:
        import pymysql

        connection = pymysql.connect(**address, autocommit=True, ssl_disabled=True)
    with closing(connection), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []


@contextmanager
def scratch_database(kind):
    """The settings of an empty database. The generic kind's is SQLite, through SQLAlchemy."""
    name = f"scratch_{secrets.token_hex(6)}"
    if kind not in SERVERS:
        yield {"url": f"sqlite:///{name}.db", "dialect": "sqlite"} if kind == "generic" else {}
        return
    administer(kind, f"create database {name}")
    try:
        yield server_settings(kind) | {"database": name}
    finally:
        administer(kind, f"drop database {name}" + " with (force)" * (kind == "postgresql"))


@contextmanager
def scratch_source(project, kind, *, name="sales", development=False):
    """A saved DataSource on an empty database, and on a second one if `development`."""
    from apps.projects.secrets import store_secret

    with ExitStack() as databases:

        def connection():
            shown = databases.enter_context(scratch_database(kind))
            password = shown.pop("password", "")
            hidden = json.dumps({"password": password})
            return shown, store_secret(project.pk, hidden) if password else None

        source = project.sources.model(project=project, name=name, kind=kind)
        source.connection, source.secret_id = connection()
        if development:
            source.development, source.development_secret_id = connection()
        source.save()
        yield source


def open_driver(kind, folder, settings):
    """A driver in this process, whose project's files are in `folder / "files"`."""
    (folder / "files").mkdir(exist_ok=True)
    return driver_for(kind)(Location(folder, folder / "files", 200, f"scratch.{kind}", settings))


@contextmanager
def scratch_driver(kind, folder):
    with scratch_database(kind) as settings, closing(open_driver(kind, folder, settings)) as driver:
        yield driver
