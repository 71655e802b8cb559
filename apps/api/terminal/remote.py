"""A server, reached with a token."""

import re
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from apps.api.terminal.client import Client
from apps.api.terminal.exits import NotRunning
from apps.api.terminal.screen import remark
from apps.errors import Refused

REPLY_SECONDS = 600
# How long reading is tried again, so that waiting for a run outlasts a restart of the server.
PATIENCE_SECONDS = 60
BUSY = (429, 502, 503, 504)
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class _StayPut(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """The token is for the address that was given, and no other."""


class Remote(Client):
    def __init__(self, address: str, token: str) -> None:
        self.address, self._token = address.strip().rstrip("/"), token.strip()
        self.address = self.address.removesuffix("/api/v1")
        if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", self.address, re.IGNORECASE):
            raise Refused("Give the server's address like https://dateloom.example.com.")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise Refused("Set DATELOOM_TOKEN to a token, which you make on your account page.")
        try:
            parts = urlsplit(self.address)
        except ValueError as error:
            raise Refused(f"{self.address} is not an address: {error}.") from None
        if parts.scheme == "http" and parts.hostname not in THIS_MACHINE:
            remark(f"Note: {self.address} is not https, so the token travels unencrypted.")
        self._opener = build_opener(_StayPut)
        self._has_answered = False

    def send(self, path: str, query: str, body: bytes | None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = Request(f"{self.address}/api/v1{path}?{query}", body, headers)
        give_up = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self._send_once(request)
            except NotRunning:
                # A POST may have taken effect, so it is never sent twice.
                if body is not None or not self._has_answered or time.monotonic() > give_up:
                    raise
            time.sleep(1)

    def _send_once(self, request: Request) -> tuple[int, bytes]:
        try:
            try:
                reply = self._opener.open(request, timeout=REPLY_SECONDS)
            except HTTPError as refusal:
                reply = refusal
            with reply:
                status, content = reply.status, reply.read()
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise NotRunning(f"{self.address} cannot be reached: {cause}.") from None
        if 300 <= status < 400:
            raise Refused(
                f"{self.address} redirects to {reply.headers['Location']}, and the token is not "
                "sent on. If that is your server, give its address instead."
            )
        if status == 401:
            raise Refused(
                f"{self.address} does not take the token in DATELOOM_TOKEN. It may have expired or "
                "been revoked. Make another on your account page."
            )
        if status in BUSY:
            raise NotRunning(f"{self.address} is busy or down (status {status}). Try again.")
        self._has_answered = True
        return status, content
