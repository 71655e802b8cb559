"""A MySQL server without time zone tables gives a session one offset, whatever the date."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

DAY_SECONDS = 24 * 3600
# No TIMESTAMP lies outside these.
_EARLIEST, _LATEST = date(1970, 1, 1), date(2106, 2, 7)


@dataclass(frozen=True)
class Clock:
    """The zone over some business dates, against a session that has the offset of their eve."""

    timezone: str
    first: date
    last: date

    @cached_property
    def anchor(self) -> int:
        """The Unix time whose offset the session gets."""
        return self._midnight(self.first) - 1

    @cached_property
    def changes(self) -> list[tuple[datetime, int]]:
        """When the clocks change, in the session's time, and the seconds they are then ahead."""
        found, end = [], self._midnight(self.last, 1)
        for start in range(self.anchor, end - 1, DAY_SECONDS):
            seconds, before = range(start, min(start + DAY_SECONDS + 1, end)), self._offset(start)
            if (after := self._offset(seconds[-1])) != before:
                at = start + bisect_left(seconds, True, key=lambda s: self._offset(s) == after)
                base = self._offset(self.anchor)
                found.append((self._as_session(at), after - base))
        return found

    @property
    def lags(self) -> tuple[int, int]:
        """How many seconds after the session's midnight the dates really start, and end."""
        start, end = (
            int((self._as_session(self._midnight(*day)) - _start(*day)).total_seconds())
            for day in ((self.first, 0), (self.last, 1))
        )
        return start, end

    def _midnight(self, day: date, later: int = 0) -> int:
        return int(_start(day, later).replace(tzinfo=ZoneInfo(self.timezone)).timestamp())

    def _offset(self, at: int) -> int:
        offset = datetime.fromtimestamp(at, ZoneInfo(self.timezone)).utcoffset()
        return int((offset or timedelta()).total_seconds())

    def _as_session(self, at: int) -> datetime:
        return datetime.fromtimestamp(at + self._offset(self.anchor), UTC).replace(tzinfo=None)


def _start(day: date, later: int) -> datetime:
    return datetime.combine(min(max(day, _EARLIEST), _LATEST) + timedelta(later), time())
