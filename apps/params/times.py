"""Time zones and plan times as people type them, and the dates worth trying."""

import calendar
import difflib
import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

import pendulum
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.errors import Refused
from apps.params.limits import MAX_YEAR, MIN_YEAR
from apps.params.moments import local, out_of_range, settle, zone_named
from apps.params.wording import quoted

COMMON_DATES = [
    (gettext_noop("Yesterday"), "$[yyyy-MM-dd,-1d]"),
    (gettext_noop("Yesterday, compact"), "bizdate"),
    (gettext_noop("Today"), "$[yyyy-MM-dd]"),
    (gettext_noop("The hour before"), "$[yyyy-MM-dd HH:00:00,-1h]"),
    (gettext_noop("7 days ago"), "$[yyyy-MM-dd,-7d]"),
    (gettext_noop("30 days ago"), "$[yyyy-MM-dd,-30d]"),
    (gettext_noop("This week's Monday"), "first_day_of_week(yyyy-MM-dd)"),
    (gettext_noop("Last week's Monday"), "first_day_of_week(yyyy-MM-dd,-1w)"),
    (gettext_noop("Last week's Sunday"), "last_day_of_week(yyyy-MM-dd,-1w)"),
    (gettext_noop("This month's first day"), "first_day_of_month(yyyy-MM-dd)"),
    (gettext_noop("Last month"), "$[yyyy-MM,-1mon]"),
    (gettext_noop("Last month's first day"), "first_day_of_month(yyyy-MM-dd,-1mon)"),
    (gettext_noop("Last month's last day"), "last_day_of_month(yyyy-MM-dd,-1mon)"),
    (gettext_noop("This year's first day"), "$[yyyy-01-01]"),
    (gettext_noop("This day last year"), "$[yyyy-MM-dd,-1y]"),
]
_ZONE = r"\s*(?P<zone>Z|UTC|(?:UTC|GMT)?[+-]\d{1,2}(?::?[0-5]\d)?)?"
_SPELLINGS = (
    re.compile(
        r"(\d{4})\s*[-/.年]\s*(\d{1,2})\s*[-/.月]\s*(\d{1,2})(?!\d)\s*[日号]?"
        r"(?:[T\s,_]*(\d{1,2})(?:[:时点](?:(\d{1,2})(?:[:分](?:(\d{1,2})(?:[.,](\d{1,9}))?秒?)?)?)?)?"
        r"\s*(?P<half>[AP]M)?" + _ZONE + ")?",
        re.A,
    ),
    re.compile(
        r"(\d{4})(\d\d)(\d\d)(?:[T\s_]*(\d\d|\d(?=:))(?::?(\d\d)(?::?(\d\d)(?:\.(\d{1,9}))?)?)?"
        r"\s*(?P<half>[AP]M)?" + _ZONE + ")?",
        re.A,
    ),
)


@cache
def _zones() -> dict[str, str]:
    return {
        name.lower(): name for name in pendulum.timezones() if name not in ("localtime", "Factory")
    }


def check_timezone(name: str) -> str:
    zones = _zones()
    key = re.sub(r"\s+", "_", "/".join(part.strip() for part in name[:80].lower().split("/")))
    if key in zones:
        return zones[key]
    cities = {zone.rpartition("/")[2]: zone for zone in zones if not zone.startswith("etc/")}
    cities |= {"beijing": "asia/shanghai", "北京": "asia/shanghai"}
    close = difflib.get_close_matches(key.rpartition("/")[2], cities, 1, 0.75)
    advice = _("Use a region and city, like Asia/Shanghai, or UTC.")
    if close and not re.search(r"\d", key):
        advice = _("Did you mean {close}?").format(close=zones[cities[close[0]]])
    raise Refused(_("{name} is not a time zone. {advice}").format(name=quoted(name), advice=advice))


def parse_plan_time(text: str, timezone: str) -> datetime:
    """A time with no offset is in the zone, by the same clock-change rules as an expression."""
    timezone = check_timezone(timezone)
    wall, zone = _read(text, _("time"), "2024-01-31 03:00")
    if not zone:
        return settle(wall.replace(tzinfo=zone_named(timezone)))
    return local(wall - _offset(zone), timezone)


def parse_date(text: str) -> date:
    """Spreadsheets and databases write midnight after a date, which changes nothing."""
    wall, _zone = _read(text, _("date"), "2024-01-31")
    if wall.time() != time.min:
        raise Refused(
            _("{text} has a time of day. Write the date alone, like 2024-01-31.").format(
                text=quoted(text)
            )
        )
    return wall.date()


def _read(text: str, what: str, example: str) -> tuple[datetime, str | None]:
    """The wall clock time that was typed, and the offset after it."""
    typed = " ".join(unicodedata.normalize("NFKC", text[:100]).upper().split())
    match = _SPELLINGS[0].fullmatch(typed) or _SPELLINGS[1].fullmatch(typed)
    if not match:
        cause = _("is not a {what}").format(what=what)
        if pair := re.match(r"(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}", typed):
            cause = _("is ambiguous: day and month could be either way")
            if max(map(int, pair.groups())) > 12:
                cause = _("does not begin with a four-digit year")
        raise Refused(
            _("{text} {cause}. Write the year first, like {example}.").format(
                text=quoted(text), cause=cause, example=example
            )
        )
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    if not MIN_YEAR <= year <= MAX_YEAR:
        raise Refused(f"{quoted(text)}: {out_of_range()}")
    if match["half"] and 1 <= hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "PM" else 0)
    microsecond = int((match[7] or "").ljust(6, "0")[:6])
    try:
        wall = datetime(year, month, day, hour, minute, second, microsecond, tzinfo=UTC)
    except ValueError as error:
        raise Refused(
            _("{text} is not a real {what}: {error}. Correct it.").format(
                text=quoted(text), what=what, error=error
            )
        ) from None
    return wall, match["zone"]


def _offset(text: str) -> timedelta:
    match = re.search(r"([+-])(\d{1,2}?):?(\d\d)?$", text)
    if not match:
        return timedelta()
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    if offset > timedelta(hours=18):
        raise Refused(
            _("{text} is not an offset from UTC. Write one like +08:00.").format(text=text)
        )
    return -offset if match[1] == "-" else offset


def awkward_times(now: datetime, timezone: str) -> list[tuple[str, datetime]]:
    """The coming plan times at which date logic tends to break, in order."""
    now = local(now, timezone).replace(second=0, microsecond=0)
    today, one_day = now.date(), timedelta(days=1)
    month_end = today.replace(day=calendar.monthrange(today.year, today.month)[1])
    years = range(today.year, today.year + 9)
    leap_day = next(d for y in years if calendar.isleap(y) and (d := date(y, 2, 29)) >= today)
    days = {
        _("Month end"): month_end,
        _("First of the month"): month_end + one_day,
        _("31 March"): next(d for y in years if (d := date(y, 3, 31)) >= today),
        _("29 February"): leap_day,
        _("Day after 29 February"): leap_day + one_day,
        _("New Year's Eve"): date(today.year, 12, 31),
        _("New Year"): date(today.year + 1, 1, 1),
    }
    times = [(label, settle(datetime.combine(day, now.timetz()))) for label, day in days.items()]
    for change, is_forward in _clock_changes(now):
        # A day later, this wall clock time minus one day is missing, or there twice.
        troubled = change + timedelta(minutes=-30 if is_forward else 30)
        times += [
            (_("Clocks go forward") if is_forward else _("Clocks go back"), change),
            (
                _("Day after clocks go forward") if is_forward else _("Day after clocks go back"),
                settle(troubled + one_day),
            ),
        ]
    return sorted(times, key=lambda entry: entry[1].timestamp())


def _clock_changes(now: datetime) -> list[tuple[datetime, bool]]:
    def offset(moment: datetime) -> timedelta:
        return moment.astimezone(now.tzinfo).utcoffset() or timedelta()

    changes = []
    start = now.astimezone(UTC).replace(minute=0)
    for days in range(366):
        moment = start + timedelta(days=days)
        before = offset(moment)
        if offset(moment + timedelta(days=1)) != before:
            while offset(moment) == before:
                moment += timedelta(minutes=15)
            changes.append((moment.astimezone(now.tzinfo), offset(moment) > before))
    return changes[:2]
