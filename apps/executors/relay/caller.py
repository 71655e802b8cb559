"""The web role's end of the relay."""

import json
import secrets
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.utils.translation import gettext as _
from redis import RedisError

from apps.errors import Refused
from apps.executors.failure import Failure
from apps.executors.gateway.wire import Errand, Item, Request
from apps.executors.halt import TimedOut
from apps.executors.limits import QUERY_GRACE_SECONDS
from apps.executors.relay import link as relay
from apps.executors.relay.link import Garbled, Link
from apps.projects.secrets import cipher
from apps.sources.session import Target

ANSWER_SECONDS = 3


def perform(target: Target, errand: Errand, body: Iterable[bytes]) -> Generator[Item, None, None]:
    try:
        host: Any = relay.client().get(relay.HOST)
        if host is None:
            raise _no_worker(target)
        errand_id = secrets.token_hex(16)
        call = _Call(Link(errand_id, is_worker=False), target)
        request = json.dumps(asdict(Request(target, errand, lease="")))
        try:
            call.link.send("request", cipher().encrypt(request.encode()))
            relay.push(relay.queue_of(host.decode()), errand_id)
            yield from call.follow(_pieces(body))
        finally:
            with suppress(RedisError, Garbled):
                call.hang_up()
    except (RedisError, Garbled):
        message = _(
            "Redis, which carries requests to {source}, cannot be reached or has restarted. "
            "Try again, or ask an admin to check it."
        )
        raise Refused(message.format(source=target.name)) from None


class _Call:
    def __init__(self, link: Link, target: Target) -> None:
        self.link = link
        self._target = target
        # Whether a worker is at work on it, as far as we know.
        self._running = False
        self._given_up = False

    def follow(self, pieces: Iterator[bytes]) -> Iterator[Item]:
        silence, spoken = 0.0, time.monotonic()
        while True:
            began = time.monotonic()
            kind, value = self.link.receive()
            silence = 0 if kind else silence + time.monotonic() - began
            if silence > (relay.SILENCE_SECONDS if self._running else ANSWER_SECONDS):
                raise self._silence()
            self._running |= bool(kind)
            if kind == "end":
                self._running = False
                if value:
                    raise (TimedOut if value["timed_out"] else Failure)(
                        value["error"], value["line"]
                    )
                return
            if kind == "item":
                yield value
                self.link.send("more")
            elif kind == "more":
                for _piece in range(value):
                    # An empty piece ends the body.
                    self.link.send("body", piece := next(pieces, b""))
                    if not piece:
                        break
            elif time.monotonic() - spoken > relay.BEAT_SECONDS:
                spoken = time.monotonic()
                self.link.send("beat")

    def _silence(self) -> Refused:
        self._given_up = True
        if not self._running:
            return _no_worker(self._target)
        message = _(
            "The worker that was asking {source} has stopped answering. "
            "Whatever was not committed is rolled back. Try again."
        )
        return Refused(message.format(source=self._target.name))

    def hang_up(self) -> None:
        if self._running and not self._given_up:
            self.link.send("cancel")
            patience = time.monotonic() + QUERY_GRACE_SECONDS
            while self.link.receive()[0] != "end" and time.monotonic() < patience:
                pass
        # Without its request, a worker that wakes too late finds nothing to do.
        relay.client().delete(self.link.inbox, self.link.outbox)
        if self._given_up:
            self.link.send("cancel")


def _pieces(body: Iterable[bytes]) -> Iterator[bytes]:
    for data in body:
        for start in range(0, len(data), relay.PIECE_BYTES):
            yield bytes(data[start : start + relay.PIECE_BYTES])


def _no_worker(target: Target) -> Refused:
    message = _(
        "No worker of the default queue answers, so {source} cannot be reached. "
        "Start one, or ask an admin to."
    )
    return Refused(message.format(source=target.name))
