"""TLS, passwords and failures, on servers that these tests start."""

import socket
from contextlib import closing

import pytest

from apps.executors import asking
from apps.sources.drivers.support import network
from apps.sources.session import QueryError, Target
from tests.databases import SERVERS, open_driver
from tests.sources.private_servers import AUTHORITY, PASSWORD, Identity, private_server
from tests.sources.sessions import rendered, run

CIPHER = {
    "postgresql": "select 0, coalesce(cipher, '') from pg_stat_ssl where pid = pg_backend_pid()",
    "mysql": "show status like 'Ssl_cipher'",
}


# Without the servers there is nothing to collect.
__test__ = bool(SERVERS)


@pytest.fixture(scope="module", params=SERVERS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def ask(kind, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")

    def ask(sql="select 1", **changes):
        with (
            closing(open_driver(kind, folder, settings | changes)) as driver,
            closing(driver.connect("UTC")) as session,
        ):
            return run(driver, session, sql).rows

    with private_server(kind, folder) as settings:
        ask.settings = settings
        yield ask
    assert [path.name for path in folder.iterdir()] == ["files"]


def test_tls_modes(kind, ask):
    ca, other = AUTHORITY.certificate, Identity("stranger").certificate
    assert not ask(CIPHER[kind], tls="disable")[0][1]
    for accepted in (
        {"tls": "prefer"},
        {"tls": "require"},
        {"tls": "verify-ca", "ca": ca, "host": "127.0.0.1"},
        {"tls": "verify-full", "ca": ca},
    ):
        assert ask(CIPHER[kind], **accepted)[0][1]
    for refused in (
        {"tls": "require", "ca": other},
        {"tls": "verify-ca", "ca": other},
        {"tls": "verify-full"},
        {"tls": "verify-full", "ca": ca, "host": "127.0.0.1"},
    ):
        with pytest.raises(QueryError, match="certificate"):
            ask(**refused)


def test_a_client_certificate(kind, ask):
    login, own = (
        {"user": "certified", "password": "", "tls": "require"},
        Identity("certified", AUTHORITY),
    )
    settings = ask.settings | login | {"certificate": own.certificate, "key": own.key}
    # From the confined process, which must be able to read its own key.
    assert asking.check(Target(0, 1, "sales", kind, settings=settings))
    with pytest.raises(QueryError, match=r"certificate|Access denied"):
        ask(**login)


def test_a_wrong_password(ask):
    with pytest.raises(QueryError, match=r"authentication failed|Access denied") as caught:
        ask(password="not-this-one")
    assert "not-this-one" not in str(caught.value)


def test_nothing_is_borrowed_from_the_account(ask, monkeypatch, tmp_path):
    (tmp_path / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}")
    (tmp_path / ".pgpass").chmod(0o600)
    for name, value in {"HOME": tmp_path, "PGPASSWORD": PASSWORD, "MYSQL_PWD": PASSWORD}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(QueryError, match=r"no password|Access denied"):
        ask(password="")
    with pytest.raises(QueryError, match="cannot use a socket"):
        ask(host=str(tmp_path))


def test_a_server_that_is_down_or_silent(kind, ask, monkeypatch):
    # libpq waits at least two seconds.
    monkeypatch.setattr(network, "CONNECT_SECONDS", 2 if kind == "postgresql" else 0.1)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = {"host": "127.0.0.1", "port": listener.getsockname()[1]}
        with pytest.raises(QueryError, match=r"127.0.0.1, port \d+: Connection refused(\.|$)"):
            ask(**address)
        listener.listen()
        with pytest.raises(QueryError, match=r"timeout|timed out"):
            ask(**address)


def test_a_connection_lost_in_a_query(kind, ask):
    hang_up = {
        "postgresql": "select pg_terminate_backend(pg_backend_pid()), pg_sleep(30)",
        "mysql": "kill connection_id()",
    }
    with pytest.raises(QueryError, match="connection to the server was lost"):
        ask(hang_up[kind])


def test_escaping_holds_whatever_the_servers_defaults(kind, ask):
    value, dialect = "\\'; --\n", "postgres" if kind == "postgresql" else kind
    script = rendered("select '${v}', date '2024-02-29'", value, dialect)
    assert ask(script) == [[value, "2024-02-29"]]
    for unpinning in {
        "postgresql": ["set standard_conforming_strings = off", "set names 'sjis'", "reset all"],
        "mysql": ["set sql_mode = 'NO_BACKSLASH_ESCAPES'", "set names gbk"],
    }[kind]:
        with pytest.raises(QueryError, match="must stay"):
            ask(f"{unpinning}; select 1")
