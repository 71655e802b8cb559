"""Cron as people type it, brought to five plain fields."""

import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

from cronsim import CronSim, CronSimError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

MAX_LENGTH = 500
_SHORTCUTS = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * SUN",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_LONG_NAMES = re.compile(
    r"\b(JANUARY|FEBRUARY|MARCH|APRIL|JUNE|JULY|AUGUST|SEPT(EMBER)?|OCTOBER|NOVEMBER|DECEMBER"
    r"|(MON|TUES|WEDNES|THURS|FRI|SATUR|SUN)DAY|TUES|THURS?)\b"
)
_QUARTZ_WEEKDAY = re.compile(r"(?<![#/\d])([1-7])(?!\d)(L?)")
_QUARTZ_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_FIELDS = (
    (gettext_lazy("minute"), gettext_lazy("0 to 59")),
    (gettext_lazy("hour"), gettext_lazy("0 to 23")),
    (
        gettext_lazy("day-of-month"),
        gettext_lazy("1 to 31, L for the last day or LW for the last weekday"),
    ),
    (gettext_lazy("month"), gettext_lazy("1 to 12 or JAN to DEC")),
    (
        gettext_lazy("day-of-week"),
        gettext_lazy("0 to 7 (both Sunday), MON to SUN, FRI#2 or 5L for the last Friday"),
    ),
)
_SHAPE = gettext_lazy(
    "Write minute, hour, day, month and weekday, such as '0 2 * * *' for 02:00 every day."
)


@lru_cache(maxsize=4096)
def read_cron(cron: str) -> CronSim:
    """The fields of a clean cron. Never iterate it: it is shared, and clock.py places the times."""
    return CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC))


def clean_cron(typed: str) -> str:
    """The five-field form, or a ValueError that says what to write instead."""
    if len(typed) > MAX_LENGTH:
        raise ValueError(
            _("The cron is longer than {most} characters. Use ranges or steps.").format(
                most=MAX_LENGTH
            )
        )
    text = unicodedata.normalize("NFKC", typed).upper().strip().strip("'\"`")
    text = ",".join(part.strip() for part in text.replace("–", "-").split(","))
    fields = _LONG_NAMES.sub(lambda name: name[0][:3], _SHORTCUTS.get(text, text)).split()
    if len(fields) in (6, 7):
        fields = _from_quartz(typed, fields)
    if len(fields) != 5:
        raise ValueError(
            _("The cron '{typed}' does not have five fields. {shape}").format(
                typed=typed, shape=_SHAPE
            )
        )
    fields[2], fields[4] = fields[2].replace("?", "*"), fields[4].replace("?", "*")
    # Sunday is 0, so a range that ends on it would run backwards.
    fields[4] = re.sub(r"(?<!SUN)(?<!0)-(SUN|0)\b", "-7", fields[4])
    for index, (name, allowed) in enumerate(_FIELDS):
        if not _is_valid(["*"] * index + [fields[index]] + ["*"] * (4 - index)):
            raise ValueError(
                _(
                    "The cron '{typed}' has '{field}' as its {name}. "
                    "Use {allowed}; ranges go from low to high."
                ).format(typed=typed, field=fields[index], name=name, allowed=allowed)
            )
    if not _is_valid(fields):
        day, month = fields[2:4]
        raise ValueError(
            _(
                "The cron '{typed}' never fires: month {month} has no day {day}. Choose "
                "an earlier day, or L for the last."
            ).format(typed=typed, month=month, day=day)
        )
    return " ".join(fields)


def _is_valid(fields: list[str]) -> bool:
    try:
        read_cron(" ".join(fields))
    except (CronSimError, AssertionError):  # cronsim asserts on a step after '#'.
        return False
    return True


def _from_quartz(typed: str, fields: list[str]) -> list[str]:
    second, minute, hour, day, month, weekday, *year = fields
    named = _QUARTZ_WEEKDAY.sub(
        lambda found: f"{int(found[1]) - 1}L" if found[2] else _QUARTZ_NAMES[int(found[1]) - 1],
        weekday,
    )
    five = [minute, hour, day.replace("?", "*"), month, named.replace("?", "*")]
    if second.strip("0"):
        cause = _("starts with seconds other than 0, but schedules fire on whole minutes")
    elif year not in ([], ["*"]):
        cause = _(
            "names years, which belong in the dates that the schedule is valid from and until"
        )
    elif re.search(r"(?<![#\d])\d", weekday):
        cause = _("numbers its weekdays, and 1 is Sunday in Quartz but Monday elsewhere")
    elif "?" not in (day, weekday):
        cause = _("has {count} fields, and tools disagree on which is the extra one").format(
            count=len(fields)
        )
    else:
        return five
    exact = _is_valid(five) and "/" not in weekday
    fix = (
        _("If it comes from Quartz, write '{five}'.").format(five=" ".join(five))
        if exact
        else _SHAPE
    )
    raise ValueError(
        _("The cron '{typed}' {cause}. {fix}").format(typed=typed, cause=cause, fix=fix)
    )
