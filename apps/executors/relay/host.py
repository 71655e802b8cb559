"""A worker's end of the relay."""

import json
import logging
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from cryptography.fernet import InvalidToken
from redis import RedisError

from apps.executors import folders
from apps.executors.failure import Failure
from apps.executors.gateway.errand_client import perform
from apps.executors.gateway.wire import Errand, Request
from apps.executors.halt import Halt, Stopped, TimedOut, halting
from apps.executors.job import StopSignal
from apps.executors.relay import link as relay
from apps.executors.relay.link import Garbled, Link
from apps.projects.secrets import cipher
from apps.texts import speaking

logger = logging.getLogger(__name__)

ERRANDS_AT_ONCE = 64
LOOK_SECONDS = 0.1
# Take the key if it is free, and keep it if it is ours.
CLAIM = """
local holder = redis.call('get', KEYS[1])
if not holder or holder == ARGV[1] then redis.call('set', KEYS[1], ARGV[1], 'ex', ARGV[2]) end
"""


def start(closed: threading.Event) -> None:
    """Take errands, beside the worker's tasks, until the event is set."""
    host = folders.home_id()
    with suppress(RedisError):
        _claim(host)
    threading.Thread(target=_listen, args=[host, closed], name="relay", daemon=True).start()


def _claim(host: str) -> None:
    relay.client().eval(CLAIM, 1, relay.HOST, host, str(relay.SILENCE_SECONDS))


def _listen(host: str, closed: threading.Event) -> None:
    places = threading.Semaphore(ERRANDS_AT_ONCE)
    while not closed.is_set():
        try:
            _claim(host)
            if errand_id := relay.pop(relay.queue_of(host)):
                visit = _Visit(Link(errand_id.decode(), is_worker=True))
                threading.Thread(target=visit.serve, args=[places], daemon=True).start()
        # Redis is down, or threads have run out. Callers are told, and Celery logs the former.
        except (RedisError, RuntimeError):
            closed.wait(relay.BEAT_SECONDS)


class _Visit:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._stop = StopSignal()
        self._ended = threading.Event()
        self._pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._room = threading.Semaphore(relay.WINDOW)

    def serve(self, places: threading.Semaphore) -> None:
        with suppress(RedisError, Garbled):
            kind, sealed = self._link.receive()
            if kind != "request":
                return
            if not places.acquire(blocking=False):
                self._end(Failure("The worker is serving too many requests. Try again shortly."))
                return
            try:
                self._link.send("beat")
                threading.Thread(target=self._hear, daemon=True).start()
                self._end(self._outcome(sealed))
            finally:
                self._ended.set()
                places.release()

    def _end(self, failure: Failure | None) -> None:
        timed_out = isinstance(failure, TimedOut)
        value = failure and {"error": str(failure), "line": failure.line, "timed_out": timed_out}
        self._link.send("end", value)

    def _outcome(self, sealed: bytes) -> Failure | None:
        try:
            self._perform(Request.read(json.loads(cipher().decrypt(sealed))))
        except InvalidToken:
            return Failure(
                "The worker has another DATELOOM_ENCRYPTION_KEY than the web role. "
                "Ask an admin to give them the same."
            )
        except Stopped:
            return Failure("The request stood still for too long, and was cancelled. Try again.")
        except Failure as failure:
            return failure
        except (OSError, RuntimeError) as error:
            logger.exception("Could not run an errand")
            return Failure(f"The worker could not run this: {error}")
        return None

    def _perform(self, request: Request) -> None:
        assert isinstance(request.work, Errand)
        with (
            speaking(request.work.locale),
            halting(self._stop, request.work.timeout) as halt,
            closing(perform(request.target, request.work, self._body(halt), halt)) as items,
        ):
            for item in items:
                while not self._room.acquire(timeout=LOOK_SECONDS):
                    halt.check()
                self._link.send("item", item)

    def _body(self, halt: Halt) -> Iterator[bytes]:
        self._link.send("more", relay.WINDOW)
        while True:
            halt.check()
            with suppress(queue.Empty):
                if not (piece := self._pieces.get(timeout=LOOK_SECONDS)):
                    return
                self._link.send("more", 1)
                yield piece

    def _hear(self) -> None:
        heard = spoken = time.monotonic()
        kind: str = ""
        value: Any
        with suppress(RedisError, Garbled):
            while kind != "cancel" and time.monotonic() - heard < relay.CALLER_SILENCE_SECONDS:
                kind, value = self._link.receive()
                if self._ended.is_set():
                    return
                heard = time.monotonic() if kind else heard
                if kind == "more":
                    self._room.release()
                elif kind == "body":
                    self._pieces.put(value)
                if time.monotonic() - spoken >= relay.BEAT_SECONDS:
                    spoken = time.monotonic()
                    self._link.send("beat")
        self._stop.set()
