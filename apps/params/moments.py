"""The calendar: moving a local time by days, by elapsed time, or to a boundary."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

import pendulum
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext_lazy

from apps.errors import Refused
from apps.params.limits import MAX_YEAR, MIN_YEAR

ELAPSED_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
UNIT_WORDS = {
    "ms": "millisecond",
    "s": "second",
    "m": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
    "mon": "month",
    "y": "year",
}
_LENGTHS = {
    "ms": ngettext_lazy("%d millisecond", "%d milliseconds"),
    "s": ngettext_lazy("%d second", "%d seconds"),
    "m": ngettext_lazy("%d minute", "%d minutes"),
    "h": ngettext_lazy("%d hour", "%d hours"),
    "d": ngettext_lazy("%d day", "%d days"),
    "w": ngettext_lazy("%d week", "%d weeks"),
    "mon": ngettext_lazy("%d month", "%d months"),
    "y": ngettext_lazy("%d year", "%d years"),
}
WEEKDAYS = (
    gettext_noop("Monday"),
    gettext_noop("Tuesday"),
    gettext_noop("Wednesday"),
    gettext_noop("Thursday"),
    gettext_noop("Friday"),
    gettext_noop("Saturday"),
    gettext_noop("Sunday"),
)
_BOUNDARY_WORDS = {
    "midnight": gettext_noop("00:00 of that day"),
    "month_first": gettext_noop("first day of that month"),
    "month_last": gettext_noop("last day of that month"),
}


def out_of_range() -> str:
    return _("The date is out of range: keep it within the years {min_year} to {most}.").format(
        min_year=MIN_YEAR, most=MAX_YEAR
    )


class Move(NamedTuple):
    """An offset (`kind` is its unit), or a jump to a weekday or a boundary."""

    kind: str
    amount: int = 0

    @property
    def is_offset(self) -> bool:
        return self.kind in UNIT_WORDS

    @property
    def label(self) -> str:
        return f"{self.amount:+d}{self.kind}" if self.is_offset else self.words

    @property
    def words(self) -> str:
        if self.is_offset:
            length = _LENGTHS[self.kind] % abs(self.amount)
            return (
                _("minus {value}").format(value=length)
                if self.amount < 0
                else _("plus {value}").format(value=length)
            )
        if self.kind == "weekday":
            weekday = _(WEEKDAYS[self.amount - 1])
            return _("{weekday} of that week").format(weekday=weekday)
        return _(_BOUNDARY_WORDS[self.kind])


# pendulum reads the zone's file again on every call.
zone_named = cache(pendulum.timezone)


def local(moment: datetime, timezone: str) -> datetime:
    """A plain datetime in the zone, whatever subclass came in."""
    try:
        zone = zone_named(timezone)
    except (ValueError, OSError):
        raise Refused(
            _("{timezone} is not a time zone. Use a name like Asia/Shanghai.").format(
                timezone=timezone
            )
        ) from None
    _check_year(moment)
    utc = datetime(*moment.utctimetuple()[:6], moment.microsecond, tzinfo=UTC)
    return utc.astimezone(zone)


def settle(wall: datetime) -> datetime:
    """A time that does not exist moves forward by the gap; one that occurs twice is the first."""
    return wall.replace(fold=0).astimezone(UTC).astimezone(wall.tzinfo)


def walk(moment: datetime, moves: Iterable[Move]) -> Iterator[tuple[Move, datetime]]:
    """Each move, with the time after it."""
    wall, after_offset = moment, False
    for move in moves:
        try:
            if move.kind in ELAPSED_MS:
                elapsed = timedelta(milliseconds=move.amount * ELAPSED_MS[move.kind])
                wall = moment = (moment.astimezone(UTC) + elapsed).astimezone(moment.tzinfo)
            else:
                # A boundary keeps the wall clock, even by way of a day that lacks that time.
                start = moment if move.is_offset and after_offset else wall
                wall = _move_calendar(start, move)
                if wall != start or move.kind == "midnight":
                    moment = settle(wall)
        except (OverflowError, ValueError):
            raise Refused(out_of_range()) from None
        _check_year(moment)
        after_offset = move.is_offset
        yield move, moment


def _move_calendar(wall: datetime, move: Move) -> datetime:
    match move.kind:
        case "d":
            return wall + timedelta(days=move.amount)
        case "w":
            return wall + timedelta(weeks=move.amount)
        case "weekday":
            return wall + timedelta(days=move.amount - wall.isoweekday())
        case "midnight":
            return wall.replace(hour=0, minute=0, second=0, microsecond=0)
        case "month_first":
            return wall.replace(day=1)
    day = pendulum.Date(wall.year, wall.month, wall.day)
    if move.kind == "month_last":
        return wall.replace(day=day.days_in_month)
    day = day.add(months=move.amount * (12 if move.kind == "y" else 1))
    return wall.replace(year=day.year, month=day.month, day=day.day)


def _check_year(moment: datetime) -> None:
    if not MIN_YEAR <= moment.year <= MAX_YEAR:
        raise Refused(out_of_range())


def epoch_ms(moment: datetime) -> int:
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)


def week_of_month(moment: datetime) -> int:
    first_weekday = moment.replace(day=1).weekday()
    return (moment.day - 1 + first_weekday) // 7 + (first_weekday <= 3)


def year_and_week(moment: datetime, first_weekday: int) -> tuple[int, int]:
    # A week belongs to the year that holds its fourth day.
    fourth = moment.date() + timedelta(days=3 - (moment.isoweekday() - first_weekday) % 7)
    return fourth.year, (fourth.timetuple().tm_yday - 1) // 7 + 1
