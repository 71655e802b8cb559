"""The install in DATELOOM_HOME. The API's views are called in this process, with no token."""

import io
import os
from functools import cached_property
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.core.management.base import CommandError

from apps.api.calls import FROM_A_COMMAND
from apps.api.first_start import ADMIN, require_migrations
from apps.api.middleware import answer
from apps.api.terminal.client import Client
from apps.api.terminal.exits import NotRunning
from apps.errors import Refused
from apps.projects.accounts import active_user
from apps.projects.models import User
from apps.runs import leases


def acting_user(username: str | None) -> User:
    try:
        return active_user(username or ADMIN)
    except Refused as refusal:
        raise Refused(f"{refusal} Name one with --user.") from None


class Local(Client):
    def __init__(self, username: str | None) -> None:
        self.address, self._username = settings.DATELOOM_URL, username

    @cached_property
    def _user(self) -> User:
        # Connecting may make the database's files, and those are private.
        umask = os.umask(0o077)
        try:
            require_migrations()
            return acting_user(self._username)
        except CommandError as error:
            raise NotRunning(f"{error} To use a server, give --server.") from None
        finally:
            os.umask(umask)

    def send(self, path: str, query: str, body: bytes | None) -> tuple[int, bytes]:
        request = WSGIRequest(
            {
                "REQUEST_METHOD": "GET" if body is None else "POST",
                "PATH_INFO": unquote_to_bytes(f"/api/v1{path}").decode("latin-1"),
                "QUERY_STRING": query,
                "CONTENT_TYPE": "application/json",
                "CONTENT_LENGTH": len(body or b""),
                "wsgi.input": io.BytesIO(body or b""),
                FROM_A_COMMAND: True,
            }
        )
        # A value is worked out from the calendar alone, so that needs no install.
        if path != "/eval":
            request.user = self._user
        response = answer(request)
        return response.status_code, response.content

    def require_worker(self) -> None:
        if self._user and not leases.alive(leases.WORKER).exists():
            raise NotRunning(
                f"No worker is running on the data in {settings.DATELOOM_HOME}. Run `start` first."
            )
