"""Apprise says why it failed only in its log, with hosts and tokens. None of that gets out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_lines: ContextVar[list[str] | None] = ContextVar("apprise_lines", default=None)


def _divert(record: logging.LogRecord) -> bool:
    lines = _lines.get()
    if lines is not None:
        lines.append(record.getMessage())
    return lines is None


@contextmanager
def overheard() -> Iterator[list[str]]:
    """Collect what this thread's apprise logs, instead of letting it be printed."""
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    # urllib3 warns of a malformed answer with the whole address.
    for name in ("apprise", "urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_divert)
    lines: list[str] = []
    token = _lines.set(lines)
    try:
        yield lines
    finally:
        _lines.reset(token)
