"""A schedule read back in words."""

import calendar
from collections.abc import Iterable
from typing import TYPE_CHECKING

from apps.studio.schedules.cron import read_cron

if TYPE_CHECKING:
    from apps.studio.schedules.schedule import Schedule


def schedule_words(schedule: "Schedule") -> str:
    at = f"at {schedule.at:%H:%M}"
    if schedule.cron:
        words = read_cron(schedule.cron).explain()
    elif schedule.every:
        count = schedule.kind[:-1] if schedule.every == 1 else f"{schedule.every} {schedule.kind}"
        window = f" from {schedule.window_start:%H:%M} through {schedule.window_end:%H:%M}"
        words = f"Every {count}{window}".removesuffix(" from 00:00 through 23:59")
    elif schedule.weekdays:
        words = f"Every {_listed(calendar.day_name[day - 1] for day in schedule.weekdays)} {at}"
    elif schedule.days:
        words = f"On the {_listed(map(_ordinal, schedule.days))} day of every month {at}"
        if any(day in (29, 30, 31) for day in schedule.days) and "last" not in schedule.days:
            words += " (skipped where a month has no such day)"
    else:
        words = f"Every day {at}"
    start = f" from {schedule.valid_from}" if schedule.valid_from else ""
    end = f" through {schedule.valid_until}" if schedule.valid_until else ""
    return f"{words}, valid{start}{end}" if start or end else words


def _listed(items: Iterable[str]) -> str:
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def _ordinal(day: int | str) -> str:
    if isinstance(day, str):
        return day
    return f"{day}{'th' if 11 <= day <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
