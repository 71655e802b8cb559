from contextlib import closing, contextmanager
from dataclasses import replace

from apps.params.escaping import write_sql
from apps.params.template import compile_script
from tests.databases import SERVERS, open_driver, scratch_database, scratch_driver

# The generic driver, on the real servers.
URL_DIALECTS = {"postgresql+psycopg": "postgres", "mysql+pymysql": "mysql"}
THROUGH_URL = [scheme for scheme in URL_DIALECTS if scheme.split("+")[0] in SERVERS]


@contextmanager
def any_driver(kind, folder):
    if kind not in URL_DIALECTS:
        with scratch_driver(kind, folder) as driver:
            yield driver
        return
    with scratch_database(kind.split("+")[0]) as server:
        url = "{}://{user}@{host}:{port}/{database}".format(kind, **server)
        settings = {"url": url, "dialect": URL_DIALECTS[kind], "password": server["password"]}
        with closing(open_driver("generic", folder, settings)) as driver:
            yield driver


def run(driver, session, script, max_rows=100, max_characters=1000):
    """The last statement's reply, with its rows in a list."""
    reply = None
    for statement in driver.split(script):
        reply = session.execute(statement, max_rows=max_rows, max_characters=max_characters)
        rows = list(reply.rows)
        reply = replace(reply, rows=rows, following=[list(each.rows) for each in reply.following])
    return reply


def rendered(script, value, dialect):
    text = script
    for found in reversed(compile_script(script, "sql", dialect).placeholders):
        text = text[: found.start] + write_sql(value, found, script) + text[found.end :]
    return text
