"""A signed-in person on a real server, without a browser."""

import http.client
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from tests.server import Server


class Browser:
    def __init__(self, server: Server) -> None:
        self.host, self.cookies = urlsplit(server.url).netloc, SimpleCookie()
        self.send("/sign-in/")
        form = urlencode({"username": "admin", "password": server.password})
        self.send("/sign-in/", form, "application/x-www-form-urlencoded")

    def send(self, path: str, body: str | None = None, kind: str = "application/json") -> str:
        cookies = {name: cookie.value for name, cookie in self.cookies.items()}
        headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
            "X-CSRFToken": cookies.get("dateloom_csrf", ""),
            "Content-Type": kind,
        }
        connection = http.client.HTTPConnection(self.host, timeout=120)
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        assert response.status < 400, text
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return text
