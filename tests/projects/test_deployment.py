"""Settings are read once at start, so these use real processes."""

import http.client
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import psutil

from tests.server import Server, eventually


def test_behind_a_tls_proxy(tmp_path):
    server = Server(
        tmp_path / "home", DATELOOM_URL="https://loom.test", DATELOOM_LOG_FORMAT="json"
    ).migrated()
    assert "no issues" in server.command("check", "--deploy", "--fail-level=WARNING").stdout
    try:
        process = server.spawn("start", "--port", "0")
        [port] = [
            connection.laddr.port
            for connection in psutil.Process(process.pid).net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]

        def send(method, path, body=None, **headers):
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request(method, path, body, {"Host": "loom.test", **headers})
                return connection.getresponse()

        assert send("GET", "/healthz", Host="127.0.0.1").status == 200
        page = send("GET", "/sign-in/")
        assert "max-age" in page.headers["Strict-Transport-Security"]
        assert "Secure" in page.headers["Set-Cookie"]
        cookie = page.headers["Set-Cookie"].split(";")[0]
        form = {"username": "admin", "password": "x", "csrfmiddlewaretoken": cookie.split("=")[1]}
        headers = {
            "Cookie": cookie,
            "Origin": "https://loom.test",
            "Content-Type": "application/x-www-form-urlencoded",
            # The visitor sent the first, and the proxy added the second.
            "X-Forwarded-For": "198.51.100.1, 192.0.2.7",
        }
        assert send("POST", "/sign-in/", urlencode(form), **headers).status == 200
        assert send("GET", "/", Host="other.test").status == 400
        eventually(lambda: "other.test" in server.output)
    finally:
        server.stop()
    with closing(sqlite3.connect(server.home / "dateloom.db")) as database:
        query = "select detail from projects_auditevent where action = 'sign_in.failed'"
        assert json.loads(database.execute(query).fetchone()[0])["address"] == "192.0.2.7"
    [logged] = [json.loads(line) for line in server.output.splitlines() if "other.test" in line]
    assert (logged["level"], logged["logger"]) == ("ERROR", "django.security.DisallowedHost")
