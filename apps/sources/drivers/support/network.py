"""What connections to a server share: patience, certificates and errors."""

import re
import socket
import time
from collections.abc import Iterable
from tempfile import NamedTemporaryFile
from typing import IO

from apps.sources.session import Location, QueryError
from apps.texts import gettext as _
from apps.texts import gettext_noop

CONNECT_SECONDS = 8
# A server that falls silent is given up after about this long.
SILENCE_SECONDS = 15
KEEPALIVE_IDLE, KEEPALIVE_INTERVAL, KEEPALIVE_COUNT = 5, 2, 5
CANCEL_EVERY_SECONDS = 0.2
MOST_NOTICES = 1_000
# No socket's path, and no list of hosts.
HOST = re.compile(r"[\w:][\w.:%-]*")
LOST = gettext_noop(
    "The connection to the server was lost, and what was not committed is rolled back"
)


def checked_host(host: str | None) -> str:
    if not host or not HOST.fullmatch(host):
        raise QueryError(
            _("A data source needs one host name or IP address, and cannot use a socket.")
        )
    return host


def without(secrets: Iterable[object], message: str) -> str:
    for secret in secrets:
        if secret:
            message = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", message)
    return message


def keep_alive(connection: socket.socket) -> None:
    for name, value in {
        "TCP_KEEPIDLE": KEEPALIVE_IDLE,
        "TCP_KEEPINTVL": KEEPALIVE_INTERVAL,
        "TCP_KEEPCNT": KEEPALIVE_COUNT,
        "TCP_USER_TIMEOUT": 1000 * SILENCE_SECONDS,
    }.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class Certificates:
    """The pasted certificates and key as private files, which is how TLS libraries take them."""

    def __init__(self, location: Location) -> None:
        self._files: dict[str, IO[str]] = {}
        for name in ("ca", "certificate", "key"):
            if text := location.settings.get(name):
                self._files[name] = NamedTemporaryFile("w", dir=location.folder)  # noqa: SIM115
                print(text, file=self._files[name], flush=True)

    def path(self, name: str) -> str:
        return self._files[name].name if name in self._files else ""

    def close(self) -> None:
        for file in self._files.values():
            file.close()


class Throttle:
    """A cancel is repeated until it works, and each one costs the server a connection."""

    def __init__(self) -> None:
        self._next = 0.0

    def allows(self) -> bool:
        if allowed := time.monotonic() >= self._next:
            self._next = time.monotonic() + CANCEL_EVERY_SECONDS
        return allowed
