"""A schedule read back in words."""

from collections.abc import Iterable
from datetime import time
from typing import TYPE_CHECKING, Any

from django.utils.dates import WEEKDAYS
from django.utils.translation import get_language, pgettext
from django.utils.translation import gettext as _

from apps.languages import listed
from apps.studio.schedules.cron import read_cron

if TYPE_CHECKING:
    from apps.studio.schedules.schedule import Schedule


_WHOLE_DAY = (time(0, 0), time(23, 59))


def schedule_words(schedule: "Schedule") -> str:
    words = _cron_words(schedule) if schedule.cron else _form_words(schedule)
    first, last = schedule.valid_from, schedule.valid_until
    if first and last:
        whole = _("{words}, valid from {first} through {last}")
    elif first:
        whole = _("{words}, valid from {first}")
    elif last:
        whole = _("{words}, valid through {last}")
    else:
        return words
    return whole.format(words=words, first=first, last=last)


def _form_words(schedule: "Schedule") -> str:
    at = f"{schedule.at:%H:%M}"
    if schedule.every:
        return _interval_words(schedule, schedule.every)
    if schedule.weekdays:
        weekdays = _listed(str(WEEKDAYS[day - 1]) for day in schedule.weekdays)
        return _("Every {weekdays} at {at}").format(weekdays=weekdays, at=at)
    if not schedule.days:
        return _("Every day at {at}").format(at=at)
    words = _("On the {days} day of every month at {at}")
    if any(day in (29, 30, 31) for day in schedule.days) and "last" not in schedule.days:
        words = _(
            "On the {days} day of every month at {at} (skipped where a month has no such day)"
        )
    return words.format(days=_listed(map(_ordinal, schedule.days)), at=at)


def _interval_words(schedule: "Schedule", count: int) -> str:
    if schedule.kind == "hours":
        words = _("Every hour") if count == 1 else _("Every {count} hours").format(count=count)
    else:
        words = _("Every minute") if count == 1 else _("Every {count} minutes").format(count=count)
    start, end = schedule.window_start, schedule.window_end
    if (start, end) == _WHOLE_DAY:
        return words
    return _("{every} from {start:%H:%M} through {end:%H:%M}").format(
        every=words, start=start, end=end
    )


def _cron_words(schedule: "Schedule") -> str:
    # cronsim explains in English only.
    if (get_language() or "en").startswith("en"):
        return read_cron(schedule.cron).explain()
    if form := _as_form(schedule):
        return _form_words(schedule.model_copy(update=form))
    return _("By the cron {cron}").format(cron=schedule.cron)


def _as_form(schedule: "Schedule") -> dict[str, Any] | None:
    """The fields of the form that fires at the same times as the cron, if one does."""
    cron, minutes = read_cron(schedule.cron), sorted(schedule.pattern.minutes)
    any_day, any_month, any_weekday = (field == "*" for field in schedule.cron.split()[2:])
    if not any_month:
        return None
    if len(minutes) > 1:
        return _as_interval(minutes) if any_day and any_weekday else None
    at = time(*divmod(minutes[0], 60))
    if any_day and any_weekday:
        return {"at": at}
    weekdays = {day or 7 for day in range(8) if day in cron.weekdays}
    if any_day and cron.weekdays <= set(range(8)):
        return {"at": at, "weekdays": sorted(weekdays)}
    days = [
        "last" if day == cron.LAST else day
        for day in (*range(1, 32), cron.LAST)
        if day in cron.days
    ]
    return {"at": at, "days": days} if any_weekday and len(days) == len(cron.days) else None


def _as_interval(minutes: list[int]) -> dict[str, Any] | None:
    first, last, step = minutes[0], minutes[-1], minutes[1] - minutes[0]
    if minutes != list(range(first, last + 1, step)):
        return None
    form: dict[str, Any] = {"kind": "minutes", "every": step}
    if step % 60 == 0:
        form = {"kind": "hours", "every": step // 60}
    if first or last + step < 1440:
        form |= {"window_start": time(*divmod(first, 60)), "window_end": time(*divmod(last, 60))}
    return form


def _listed(items: Iterable[str]) -> str:
    *rest, last = items
    return (
        pgettext("days", "{rest} and {last}").format(rest=listed(rest), last=last) if rest else last
    )


def _ordinal(day: int | str) -> str:
    if isinstance(day, str):
        return pgettext("day of the month", "last")
    forms = {
        1: pgettext("day of the month", "{day}st"),
        2: pgettext("day of the month", "{day}nd"),
        3: pgettext("day of the month", "{day}rd"),
    }
    usual = pgettext("day of the month", "{day}th")
    return (usual if 11 <= day <= 13 else forms.get(day % 10, usual)).format(day=day)
