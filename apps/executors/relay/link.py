"""One errand's conversation: two Redis lists, one for each direction.

Each side answers every piece that it has used with "more", and neither has over WINDOW pieces
unanswered. So Redis holds little, however large the stream.
"""

import json
import threading
from functools import cache
from typing import Any

from django.conf import settings
from redis import Redis

from apps.executors.gateway.wire import frame

HOST = "dateloom.errands.host"
WINDOW = 8
PIECE_BYTES = 2**20
# A worker is heard at least this often, and is taken for lost after that long.
BEAT_SECONDS = 1
SILENCE_SECONDS = 6
# A caller is silent while its own reader or sender stalls, so it gets longer.
CALLER_SILENCE_SECONDS = 120
KEPT_SECONDS = CALLER_SILENCE_SECONDS + 30


class Garbled(Exception):
    """A message was lost, as when Redis restarts."""


@cache
def _client(url: str) -> Redis:
    return Redis.from_url(
        url, socket_connect_timeout=2, socket_timeout=SILENCE_SECONDS, max_connections=1000
    )


def client() -> Redis:
    return _client(settings.REDIS_URL)


def queue_of(host: str) -> str:
    return f"dateloom.errands.for.{host}"


def push(key: str, value: bytes | str) -> None:
    commands = client().pipeline()
    commands.rpush(key, value)
    commands.expire(key, KEPT_SECONDS)
    commands.execute()


def pop(key: str) -> bytes | None:
    """Waits for a beat at most."""
    found: Any = client().blpop([key], BEAT_SECONDS)
    return found[1] if found else None


class Link:
    """Any thread may send; one receives."""

    def __init__(self, errand_id: str, *, is_worker: bool) -> None:
        lists = [f"dateloom.errands.{errand_id}.{to}" for to in ("caller", "worker")]
        self.inbox, self.outbox = reversed(lists) if is_worker else lists
        self._sent = self._received = 0
        self._lock = threading.Lock()

    def send(self, kind: str, value: Any = None) -> None:
        with self._lock:
            self._sent += 1
            if isinstance(value, bytes):
                push(self.outbox, frame(number=self._sent, kind=kind) + value)
            else:
                push(self.outbox, frame(number=self._sent, kind=kind, value=value))

    def receive(self) -> tuple[str, Any]:
        """A message's kind and value. The kind is empty if none came for a beat."""
        if (data := pop(self.inbox)) is None:
            return "", None
        line, _, rest = data.partition(b"\n")
        message = json.loads(line)
        self._received += 1
        if message["number"] != self._received:
            raise Garbled
        return message["kind"], message.get("value", rest)
