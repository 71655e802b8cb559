"""Each source's catalog as this process last read it."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, replace

from apps.documents import digest_of
from apps.executors import asking
from apps.sources.models import DataSource
from apps.sources.session import TableInfo
from apps.tables.names import FLOW_MARK, TABLE_MARK

FRESH_SECONDS = 60
MOST_SOURCES = 16


@dataclass(frozen=True)
class _Entry:
    # Of the connection's settings, so that a source that was pointed elsewhere is read again.
    connection: str
    asked_at: float
    tables: list[TableInfo]


_entries: dict[int, _Entry] = {}
_keeping = threading.Lock()
_reading: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


def known_tables(source: DataSource) -> list[TableInfo]:
    """What is cached, however old. It never asks the source."""
    entry = _entries.get(source.pk)
    return entry.tables if entry and entry.connection == _connection(source) else []


def read_tables(source: DataSource, *, max_age: float = FRESH_SECONDS) -> list[TableInfo]:
    """Through the connection that Run uses. Callers that come together share one reading."""
    oldest, connection = time.monotonic() - max_age, _connection(source)
    with _reading[source.pk]:
        entry = _entries.get(source.pk)
        if entry and entry.connection == connection and entry.asked_at >= oldest:
            return entry.tables
        entry = _Entry(connection, time.monotonic(), _catalog(source))
        with _keeping:
            _entries.pop(source.pk, None)
            _entries[source.pk] = entry
            if len(_entries) > MOST_SOURCES:
                del _entries[next(iter(_entries))]
        return entry.tables


def _catalog(source: DataSource) -> list[TableInfo]:
    """Without Dateloom's own comments, which tell a reader nothing and would match every search."""
    return [
        replace(table, comment="") if table.comment.startswith((FLOW_MARK, TABLE_MARK)) else table
        for table in asking.catalog(source, development=True)
    ]


def _connection(source: DataSource) -> str:
    target = source.target(development=True)
    return digest_of([target.project_id, target.kind, target.file, target.settings])
