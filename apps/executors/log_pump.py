"""Passes on the logs of running jobs from one thread, so that a slow write holds up no stop."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from django.db import connection

from apps.executors.limits import LOG_INTERVAL_SECONDS
from apps.executors.log import Log

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Stream:
    log: Log
    write: Callable[[str], None]
    began: float = field(default_factory=time.monotonic)
    writing: threading.Lock = field(default_factory=threading.Lock)

    def pass_on(self) -> None:
        with self.writing:
            if self in _streams and (text := self.log.take()):
                try:
                    self.write(text)
                except Exception:
                    logger.exception("Could not store part of a log; it will be offered again")
                    self.log.put_back(text)


_lock = threading.Lock()
_streams: set[_Stream] = set()
_is_pumping = False


@contextmanager
def passing_on(log: Log, write: Callable[[str], None]) -> Iterator[None]:
    """After the block, the log holds just what `write` has not taken."""
    global _is_pumping
    stream = _Stream(log, write)
    with _lock:
        _streams.add(stream)
        if not _is_pumping:
            # With no thread to be had, the whole log is stored when the job ends.
            with suppress(RuntimeError):
                threading.Thread(target=_pump, name="logs", daemon=True).start()
                _is_pumping = True
    try:
        yield
    finally:
        with stream.writing, _lock:
            _streams.remove(stream)


def _pump() -> None:
    global _is_pumping
    while True:
        time.sleep(LOG_INTERVAL_SECONDS)
        with _lock:
            if not (streams := list(_streams)):
                _is_pumping = False
                break
        for stream in streams:
            # A quick job's log is stored with its result.
            if time.monotonic() - stream.began > LOG_INTERVAL_SECONDS / 2:
                stream.pass_on()
    connection.close()
