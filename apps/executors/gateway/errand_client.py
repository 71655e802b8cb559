"""Has a gateway on this host run an errand."""

import socket
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from apps.executors.failure import Failure
from apps.executors.gateway.client import submit
from apps.executors.gateway.wire import Channel, Errand, Item, bytes_frame, frame
from apps.executors.halt import Halt
from apps.executors.limits import QUERY_GRACE_SECONDS
from apps.executors.waiting import readable
from apps.sources.session import Target
from apps.texts import gettext as _


def perform(
    target: Target, errand: Errand, body: Iterable[bytes], halt: Halt
) -> Generator[Item, None, None]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            channel, _ = submit(target, errand, halt, body=theirs)
        with channel.socket:
            try:
                yield from _follow(target, channel, _Feed(ours, body), halt)
            except BaseException:
                ours.close()
                _cancel(channel)
                raise


class _Feed:
    """Sends the body as fast as the errand reads it, and never blocks on the socket."""

    def __init__(self, connection: socket.socket, body: Iterable[bytes]) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.done = False
        self._frames = chain(map(bytes_frame, body), [frame(end=True)])
        self._unsent = memoryview(b"")

    def push(self) -> None:
        self._unsent = self._unsent or memoryview(next(self._frames, b""))
        self.done = not self._unsent
        try:
            self._unsent = self._unsent[self.socket.send(self._unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            # The errand has no use for the rest.
            self.done = True


def _follow(target: Target, channel: Channel, feed: _Feed, halt: Halt) -> Iterator[Item]:
    descriptor = channel.socket.fileno()
    while True:
        while (message := channel.take()) is not None:
            if "done" in message:
                return
            if "item" in message or "bytes" in message:
                yield message["item" if "item" in message else "bytes"]
                continue
            halt.check()
            raise Failure(
                message.get("error", _("The request was cancelled.")), message.get("line")
            )
        if reason := halt.due():
            raise reason
        ready = halt.wait([descriptor], writing=[] if feed.done else [feed.socket.fileno()])
        if descriptor in ready:
            if not channel.fill():
                halt.check()
                raise Failure(
                    _(
                        "The process that serves {name} ended, perhaps for lack of memory. "
                        "Whatever was not committed is rolled back. Try again."
                    ).format(name=target.name)
                )
        elif feed.socket.fileno() in ready:
            feed.push()


def _cancel(channel: Channel) -> None:
    """Hang up, and wait for the gateway to do the same, which it does once it has rolled back."""
    patience = time.monotonic() + QUERY_GRACE_SECONDS
    with suppress(OSError):
        channel.socket.shutdown(socket.SHUT_WR)
        while (left := patience - time.monotonic()) > 0:
            if readable([channel.socket.fileno()], left) and not channel.socket.recv(2**20):
                break
