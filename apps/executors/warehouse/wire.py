"""What workers and a warehouse's process say to each other: lines of JSON on a Unix socket.

The worker sends a token and a Request. It gets "accepted", any number of "log" and "result"
messages, and then one of "outputs", "error" and "cancelled".
"""

import json
import os
import socket
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    script: str
    timezone: str
    autocommit: bool
    secrets: list[str]
    outputs: list[dict[str, Any]]
    # The file that holds the worker's deadline.
    lease: str


def pid_namespace() -> int:
    """Workers in containers may share a warehouse, but a process id means nothing across them."""
    return os.stat("/proc/self/ns/pid").st_ino if os.path.exists("/proc/self/ns/pid") else 0


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._buffer = bytearray()
        self._searched = 0

    def send(self, **message: Any) -> None:
        self.socket.sendall(json.dumps(message, allow_nan=False).encode() + b"\n")

    def fill(self) -> bool:
        """Read what has arrived. False means that the other side has hung up."""
        try:
            data = self.socket.recv(262_144)
        except ConnectionError:
            return False
        self._buffer += data
        return bool(data)

    def take(self) -> dict[str, Any] | None:
        """The next message, if all of it has been read."""
        end = self._buffer.find(b"\n", self._searched)
        if end < 0:
            self._searched = len(self._buffer)
            return None
        message: dict[str, Any] = json.loads(self._buffer[:end])
        del self._buffer[: end + 1]
        self._searched = 0
        return message
