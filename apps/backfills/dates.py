"""The business dates that a backfill is asked for."""

import calendar
from collections.abc import Callable, Iterable
from datetime import date
from itertools import groupby

from django.utils.translation import gettext as _

from apps.backfills.dates_pasted import pasted_dates, typed_date
from apps.backfills.request import Dates
from apps.errors import Problem, Refused
from apps.studio.schedules.clock import DAY

MAX_DATES = 10_000


def business_dates(dates: Dates) -> list[date]:
    """Sorted and distinct. Weekdays and days of the month are those of the chosen basis."""
    is_list = dates.kind == "list"
    chosen = sorted(pasted_dates(dates.text)) if is_list else _within_range(dates)
    if len(chosen) > MAX_DATES:
        message = _("These are {count:,} dates, and a backfill takes at most {most:,}.").format(
            count=len(chosen), most=MAX_DATES
        )
        advice = _("Split the list.") if is_list else _("Check the years, or split the range.")
        raise Refused(Problem(f"{message} {advice}", name="text" if is_list else "first"))
    return [day - DAY for day in chosen] if dates.basis == "plan" else chosen


def consecutive(days: Iterable[date]) -> list[list[date]]:
    """Oldest first, cut wherever a day is missing."""
    rows = groupby(enumerate(sorted(days)), lambda pair: pair[1].toordinal() - pair[0])
    return [[day for _number, day in row] for _offset, row in rows]


def _within_range(dates: Dates) -> list[date]:
    first, last = _ends(dates)
    is_wanted = _rule(dates)
    days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    chosen = [day for day in days if is_wanted(day)]
    if not chosen:
        message = _(
            "None of the chosen days falls from {first} to {last}. Widen the range or "
            "choose others."
        ).format(first=first, last=last)
        raise Refused(Problem(message, name=dates.kind))
    return chosen


def _ends(dates: Dates) -> tuple[date, date]:
    ends, problems = [], []
    for field, text, missing in (
        ("first", dates.first, _("Enter the first date, like 2024-01-31.")),
        ("last", dates.last, _("Enter the last date, like 2024-01-31.")),
    ):
        try:
            ends.append(typed_date(text))
        except Refused as refusal:
            problems.append(Problem(str(refusal) if text.strip() else missing, name=field))
    if problems:
        raise Refused(*problems)
    first, last = ends
    if first > last:
        message = _(
            "The range is reversed: {first} is after {last}. Put the earlier date first."
        ).format(first=first, last=last)
        raise Refused(Problem(message, name="last"))
    return first, last


def _rule(dates: Dates) -> Callable[[date], bool]:
    if dates.kind == "range":
        return lambda day: True
    if dates.kind == "weekdays":
        if not (weekdays := set(dates.weekdays)):
            raise Refused(Problem(_("Choose at least one weekday."), name="weekdays"))
        return lambda day: day.isoweekday() in weekdays
    if not (month_days := set(dates.month_days)):
        raise Refused(Problem(_("Choose at least one day of the month."), name="month_days"))
    return lambda day: day.day in month_days or ("last" in month_days and _is_month_end(day))


def _is_month_end(day: date) -> bool:
    return day.day == calendar.monthrange(day.year, day.month)[1]
