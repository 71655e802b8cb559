"""Phrases that the pages, the API and the command share."""

from collections.abc import Iterable

MOST_NAMED = 5


def some_of(names: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(map(str, names)))
    rest = len(distinct) - MOST_NAMED
    return ", ".join(distinct[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
