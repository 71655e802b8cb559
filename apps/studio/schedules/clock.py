"""Wall-clock patterns, and the real instants that they fall on in a zone."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from apps.studio.schedules.cron import read_cron
from apps.studio.schedules.fields import FIRST_YEAR, LAST_YEAR

Rate = Literal["minutely", "hourly", "daily"]
DAY = timedelta(days=1)
INSTANT = timedelta(microseconds=1)
_MINUTE = timedelta(minutes=1)
FIRST_DAY, LAST_DAY = date(FIRST_YEAR, 1, 1), date(LAST_YEAR, 1, 1)
START_OF_TIME = datetime(FIRST_YEAR - 1, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC)
# The rarest pattern, a given weekday on 29 February, can take 40 years to come round.
_LONGEST_SILENCE = 41 * 366


@dataclass(frozen=True, slots=True)
class Pattern:
    """Every form of schedule comes down to some minutes of the day, on some days."""

    minutes: frozenset[int]
    rate: Rate
    # Cron's day, month and weekday fields.
    day_fields: str
    first_day: date = FIRST_DAY
    last_day: date = LAST_DAY

    def between(self, first: date | None, last: date | None) -> "Pattern":
        return replace(
            self,
            first_day=max(self.first_day, first or FIRST_DAY),
            last_day=min(self.last_day, last or LAST_DAY),
        )

    def days(self, first: date, last: date, backwards: bool = False) -> Iterator[date]:
        cron = read_cron(f"0 0 {self.day_fields}")
        first, last = max(first, self.first_day), min(last, self.last_day)
        day, step = (last, -DAY) if backwards else (first, DAY)
        silence = 0
        while first <= day <= last and silence < _LONGEST_SILENCE:
            silence += 1
            if day.month in cron.months and cron.match_day(day):
                silence = 0
                yield day
            day += step


def rate_of(minutes: frozenset[int]) -> Rate:
    if len({minute // 60 for minute in minutes}) < len(minutes):
        return "minutely"
    return "hourly" if len(minutes) > 1 else "daily"


def local_day(moment: datetime, timezone: str) -> date:
    return moment.astimezone(ZoneInfo(timezone)).date()


def day_start(day: date, timezone: str) -> datetime:
    return _readings(datetime.combine(day, time()), ZoneInfo(timezone))[0]


@lru_cache(maxsize=2048)
def instants_on(minutes: frozenset[int], timezone: str, day: date) -> tuple[datetime, ...]:
    """When these minutes of the day really happen, oldest first."""
    zone, midnight = ZoneInfo(timezone), datetime.combine(day, time())
    ends = (midnight, datetime.combine(day, time(23, 59)))
    if len({zone.utcoffset(wall.replace(fold=fold)) for wall in ends for fold in (0, 1)}) == 1:
        # The clocks do not change on this day.
        start = midnight.replace(tzinfo=zone).astimezone(UTC)
        return tuple(start + _MINUTE * minute for minute in sorted(minutes))
    minutely = rate_of(minutes) == "minutely"
    instants: set[datetime] = set()
    for minute in minutes:
        wall = midnight + timedelta(minutes=minute)
        readings = _readings(wall, zone)
        skipped = (zone.utcoffset(wall.replace(fold=1)) or timedelta()) - (
            zone.utcoffset(wall) or timedelta()
        )
        if skipped > timedelta() and (minute + skipped // _MINUTE) % 1440 in minutes:
            continue  # The real hour after the gap has a time of its own.
        # A time with no neighbour an hour away is a fixed time, whatever else the day holds.
        steady = minutely or not minutes.isdisjoint({(minute - 60) % 1440, (minute + 60) % 1440})
        instants.update(readings if steady else readings[:1])
    return tuple(sorted(instants))


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[datetime, ...]:
    """The instants at which the clock shows this: two in a repeated hour, a gap's end in a gap."""
    first = wall.replace(tzinfo=zone).astimezone(UTC)
    second = wall.replace(tzinfo=zone, fold=1).astimezone(UTC)
    if first <= second:
        return (first,) if first == second else (first, second)
    while second.astimezone(zone).replace(tzinfo=None) < wall:
        second += _MINUTE
    return (second,)


def firings(
    pattern: Pattern, timezone: str, after: datetime, through: datetime, backwards: bool = False
) -> Iterator[tuple[datetime, date]]:
    """Each instant with after < instant <= through, and the day that it fires for."""
    if after >= through:
        return
    # A day either side: a clock change at midnight carries a time into the next day.
    first, last = local_day(after, timezone) - DAY, local_day(through, timezone) + DAY
    latest = None
    for day in pattern.days(first, last, backwards):
        instants = instants_on(pattern.minutes, timezone, day)
        inside = instants[bisect_right(instants, after) : bisect_right(instants, through)]
        for instant in reversed(inside) if backwards else inside:
            if instant != latest:
                yield instant, day
            latest = instant
