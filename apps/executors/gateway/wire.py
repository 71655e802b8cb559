"""What workers and a gateway say to each other: lines of JSON on a Unix socket.

The worker sends a token and a Request, and gets "accepted". A Script then sends any number of "log"
and "result" messages, and an Errand "item" and "bytes". The last message is "outputs" or "done",
"error" or "cancelled". An errand's body comes on a socket of its own, passed along with the token.
"""

import json
import math
import os
import socket
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from apps.executors.failure import Failure
from apps.sources.session import Target

Item = dict[str, Any] | bytes


@dataclass(frozen=True)
class Script:
    text: str = field(repr=False)
    timezone: str
    autocommit: bool
    secrets: list[str] = field(repr=False)
    outputs: list[dict[str, Any]]
    max_rows: int
    offset_at: float | None = None
    # Logical tables and dataflows allow for a server that lacks their zone. A person's SQL cannot.
    by_hand: bool = False


@dataclass(frozen=True)
class Errand:
    name: str
    arguments: dict[str, Any] = field(repr=False)
    timezone: str
    timeout: float | None
    # The language of its messages.
    locale: str = "en"


@dataclass(frozen=True)
class Request:
    target: Target
    work: Script | Errand
    # The file that holds the worker's deadline.
    lease: str

    def as_message(self) -> dict[str, Any]:
        return {"target": asdict(self.target), "work": vars(self.work), "lease": self.lease}

    @classmethod
    def read(cls, message: dict[str, Any]) -> "Request":
        kind = Errand if "arguments" in message["work"] else Script
        return cls(Target(**message["target"]), kind(**message["work"]), message["lease"])


def frame(**message: Any) -> bytes:
    return json.dumps(message, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def bytes_frame(data: bytes) -> bytes:
    """Bytes follow their line as they are."""
    return frame(bytes=len(data)) + data


@cache
def pid_namespace() -> int:
    """Workers in containers may share a gateway, but a process id means nothing across them."""
    return os.stat("/proc/self/ns/pid").st_ino if os.path.exists("/proc/self/ns/pid") else 0


class Channel:
    def __init__(self, connection: socket.socket, *, most_bytes: float = math.inf) -> None:
        self._most_bytes = most_bytes
        self.socket = connection
        self._buffer = bytearray()
        self._searched = 0

    def send(self, **message: Any) -> None:
        self.socket.sendall(frame(**message))

    def send_bytes(self, data: bytes) -> None:
        self.socket.sendall(bytes_frame(data))

    def fill(self) -> bool:
        """Read what has arrived. False means that the other side has hung up."""
        try:
            data = self.socket.recv(262_144)
        except ConnectionError:
            return False
        self._buffer += data
        if len(self._buffer) > self._most_bytes:
            raise Failure(f"One message is larger than {self._most_bytes:,} bytes. Send less.")
        return bool(data)

    def take(self) -> dict[str, Any] | None:
        """The next message, if all of it has been read."""
        end = self._buffer.find(b"\n", self._searched)
        if end < 0:
            self._searched = len(self._buffer)
            return None
        message: dict[str, Any] = json.loads(self._buffer[:end])
        end += 1
        if "bytes" in message:
            start, end = end, end + message["bytes"]
            if len(self._buffer) < end:
                return None
            message["bytes"] = bytes(self._buffer[start:end])
        del self._buffer[:end]
        self._searched = 0
        return message

    def receive(self) -> dict[str, Any] | None:
        """Wait for the next message. None means that the other side has hung up."""
        while (message := self.take()) is None:
            if not self.fill():
                return None
        return message
