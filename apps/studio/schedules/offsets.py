"""Offsets from the start of a plan day, such as -1d, 6h or -1mon+2d."""

import calendar
import re
from collections import Counter
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.studio.schedules.clock import day_start
from apps.studio.schedules.fields import plain

MAX_DAYS = 3660
_TERM = re.compile(r"([+-]?[0-9]{1,7})([a-z]+)")
_UNITS = {
    spelling: short
    for short, word in {
        "y": "year",
        "mon": "month",
        "w": "week",
        "d": "day",
        "h": "hour",
        "min": "minute",
    }.items()
    for spelling in (short, word, f"{word}s")
} | {"m": "min"}


class Offset(NamedTuple):
    """Months and days move the calendar; minutes are real time after that day's start."""

    months: int
    days: int
    minutes: int

    @property
    def rough_days(self) -> float:
        return self.months * 30.4375 + self.days + self.minutes / 1440

    def from_start_of(self, day: date, timezone: str) -> datetime:
        year, month = divmod(day.year * 12 + day.month - 1 + self.months, 12)
        day = date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
        start = day_start(day + timedelta(days=self.days), timezone)
        return start + timedelta(minutes=self.minutes)


def clean_offset(typed: object) -> str:
    text = "".join(plain(typed).replace("−", "-").split())
    text = "0d" if text == "0" else text
    shape = rf"{_TERM.pattern}(?:(?=[+-]){_TERM.pattern})*"
    terms = _TERM.findall(text) if len(text) <= 40 and re.fullmatch(shape, text) else []
    if not terms or any(unit not in _UNITS for _unused, unit in terms):
        raise ValueError(
            _(
                "'{typed!s:.40}' is not an offset. Write a whole number and one of y, "
                "mon, w, d, h or min, such as -1d, 6h or -1d+6h."
            ).format(typed=typed)
        )
    if any(abs(read_offset("".join(term)).rough_days) > MAX_DAYS for term in terms):
        raise ValueError(
            _("The offset '{typed}' is more than ten years. Use a smaller one.").format(typed=typed)
        )
    sizes = [read_offset(f"1{unit}").rough_days for _unused, unit in terms]
    if sizes != sorted(set(sizes), reverse=True):
        raise ValueError(
            _(
                "The offset '{typed}' has its units out of order. Write each once, largest first."
            ).format(typed=typed)
        )
    return "".join(number + _UNITS[unit] for number, unit in terms)


def read_offset(text: str) -> Offset:
    total = Counter({_UNITS[unit]: int(number) for number, unit in _TERM.findall(text)})
    return Offset(
        total["y"] * 12 + total["mon"], total["w"] * 7 + total["d"], total["h"] * 60 + total["min"]
    )
