"""Phrases that the pages, the API and the command share."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby

from django.utils.translation import gettext as _

from apps.languages import listed

MOST_NAMED = 5


def some_of(names: Iterable[object]) -> str:
    distinct = list(dict.fromkeys(map(str, names)))
    rest = len(distinct) - MOST_NAMED
    named = listed(distinct[:MOST_NAMED])
    return _("{names} and {count:,} more").format(names=named, count=rest) if rest > 0 else named


def span(first: date, last: date) -> str:
    return str(first) if first == last else _("{first} to {last}").format(first=first, last=last)


def stretches(days: Iterable[date]) -> str:
    """Consecutive dates are named by their ends."""
    runs = groupby(enumerate(sorted(days)), lambda pair: pair[1].toordinal() - pair[0])
    consecutive = ([day for _number, day in run] for _offset, run in runs)
    return some_of(span(each[0], each[-1]) for each in consecutive)
