"""Phrases that the pages, the API and the command share."""

from collections.abc import Iterable
from datetime import date

from django.utils.translation import gettext as _

from apps.backfills.dates import consecutive
from apps.languages import listed

MOST_NAMED = 5


def some_of(names: Iterable[object]) -> str:
    return listed(dict.fromkeys(names), MOST_NAMED)


def span(first: date, last: date) -> str:
    return str(first) if first == last else _("{first} to {last}").format(first=first, last=last)


def stretches(days: Iterable[date]) -> str:
    """Consecutive dates are named by their ends."""
    return some_of(span(row[0], row[-1]) for row in consecutive(days))
