"""Dates and times as people write them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone

from apps.executors.uploads.spelling import NATIVE, Misfit, plain, remembered
from apps.texts import gettext as _

ORDERS = ("dmy", "mdy", "ymd")
SERIAL = "serial"
_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    short: number
    for number, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for short in (name, name[:3])
} | {"sept": 9}
_FLAGS = re.ASCII | re.IGNORECASE
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?"
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.{5,30}?)"
    rf"(?:(?:T|,? +|(?<=日))(?P<clock>{_CLOCK})"
    r" ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<hours>[-+]\d\d)(?::?(?P<minutes>[0-5]\d))?)?)?",
    _FLAGS,
)
_YEAR_FIRST = re.compile(
    r"([1-9]\d{3}|0001)(?:[-/.] ?| ?年 ?)(\d\d?)(?:[-/.] ?| ?月 ?)(\d\d?) ?[日号]?"
    r"|([12]\d{3})(\d\d)(\d\d)",
    _FLAGS,
)
_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", _FLAGS)
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_NAMED = [
    re.compile(rf"{_DAY}[-/. ]*(?P<m>[a-z]+)[-/., ]*(?P<y>\d{{4}}|\d\d)", _FLAGS),
    re.compile(rf"(?P<m>[a-z]+)[-/. ]+{_DAY}[-/., ]+(?P<y>\d{{4}}|\d\d)", _FLAGS),
    re.compile(rf"(?P<y>\d{{4}})[-/. ](?P<m>[a-z]+)[-/. ]{_DAY}", _FLAGS),
]


@remembered
def readings(text: str) -> Mapping[str, datetime]:
    """Its value in each order that it can be read in."""
    match = _MOMENT.fullmatch(plain(text))
    days = _days(match["day"]) if match else {}
    if not (match and days):
        return {}
    moments = {}
    for year, month, day in set(days.values()):
        with suppress(ValueError):
            at = clock(match["clock"]) if match["clock"] else time()
            moment = datetime.combine(date(_year(year), month, day), at, _zone(match))
            moments[year, month, day] = moment
    return {order: moments[day] for order, day in days.items() if day in moments}


def clock(text: str) -> time:
    match = re.fullmatch(_CLOCK, plain(text), _FLAGS)
    if not match:
        raise ValueError(text)
    hour, fraction = int(match[1]), (match[4] or "").rstrip("0")
    if len(fraction) > 6:
        raise Misfit(_("is finer than a microsecond"))
    if match[5]:
        if hour > 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * (match[5].lower() == "pm")
    return time(hour, int(match[2]), int(match[3] or 0), int(fraction.ljust(6, "0")))


def from_serial(text: str) -> datetime | None:
    """Excel's count of days, from March 1900 on. Its fraction is good to a millisecond."""
    number = plain(text.removeprefix(NATIVE)).replace(",", ".")
    if not re.fullmatch(r"\d{2,6}(\.\d+)?", number, re.ASCII) or float(number) < 61:
        return None
    return _DAY_ZERO + timedelta(milliseconds=round(float(number) * 86_400_000))


def _days(text: str) -> dict[str, tuple[str, int, int]]:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = filter(None, match.groups())
        return dict.fromkeys(ORDERS, (year, int(month), int(day)))
    if match := _NUMERIC.fullmatch(text):
        a, _, b, c = match.groups()
        days = {"dmy": (c, int(b), int(a)), "mdy": (c, int(a), int(b))}
        return days | ({"ymd": (a, int(b), int(c))} if len(a) == len(c) == 2 else {})
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and (number := _MONTHS.get(match["m"].lower())):
            return dict.fromkeys(ORDERS, (match["y"], number, int(match["d"])))
    return {}


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)


def _zone(match: re.Match[str]) -> timezone | None:
    if not match["hours"]:
        return UTC if match["zone"] else None
    offset = timedelta(hours=abs(int(match["hours"])), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["hours"][0] == "-" else offset)
