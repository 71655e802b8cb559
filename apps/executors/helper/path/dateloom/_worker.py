"""Calls the worker, which holds the passwords and does the work."""

from __future__ import annotations

import json
import os
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any


class DateloomError(Exception):
    """A call was refused, or the data source reported an error."""

    __module__ = "dateloom"


def call(
    what: str, body: Iterable[dict[str, Any] | bytes] = (), /, **arguments: Any
) -> tuple[Any, bytearray]:
    """Return the worker's answer, and any bytes that came before it."""
    data = bytearray()
    with _connect() as connection, connection.makefile("rb") as replies:
        # The worker hangs up when it needs no more, and has said why.
        with suppress(ConnectionError):
            for message in chain([{"call": what, **arguments}], body, [{"end": True}]):
                if isinstance(message, dict):
                    connection.sendall(json.dumps(message).encode() + b"\n")
                else:
                    connection.sendall(b'{"bytes": %d}\n%b' % (len(message), message))
        with suppress(ConnectionError):
            for line in replies:
                reply = json.loads(line)
                if "bytes" in reply:
                    data += replies.read(reply["bytes"])
                elif "note" in reply:
                    print(reply["note"], file=sys.stderr)
                elif "error" in reply:
                    raise DateloomError(reply["error"])
                else:
                    return reply["done"], data
    raise DateloomError("The worker ended this call, because the task is ending.")


def _connect() -> socket.socket:
    try:
        descriptor, inode = map(int, os.environ["DATELOOM_DESK"].split())
        is_ours = os.fstat(descriptor).st_ino == inode
    except (KeyError, OSError):
        is_ours = False
    if not is_ours:
        raise DateloomError(
            "The dateloom module works only in a Python task's own process, its threads and forks."
        )
    ours, theirs = socket.socketpair()
    with theirs, socket.socket(fileno=os.dup(descriptor)) as desk:
        # A script's default timeout must not cut a long query short.
        for each in (ours, theirs, desk):
            each.setblocking(True)
        socket.send_fds(desk, [b"!"], [theirs.fileno()])
    return ours
