"""A MySQL session's time zone. A server knows zones by name only once their tables are loaded.

Without them a session has one offset at a time, which is wrong across a change of the clocks.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import Any
from zoneinfo import ZoneInfo

from apps.sources.drivers.support.tables import literal
from apps.sources.session import QueryError, Statement
from apps.texts import gettext as _

Run = Callable[..., list[Any]]

SETS_ZONE = re.compile(r"set\b.*\btime_zone\s*:?=", re.I | re.S)
# Any other statement in between, such as one that sets the offset, would change its answer.
ABOUT_THE_LAST = re.compile(r"\b(row_count|found_rows)\s*\(|^show\s+(warnings|errors)|^get\s")
# A TIMESTAMP reaches from 1970 to 2038. Those years and all beyond only stand for "always".
YEARS = range(1971, 2038)
# Where the clocks no longer change, an older date is a birthday or the like.
STEADY_YEARS = range(2000, 2038)
MOMENT = re.compile(r"""['"]((?:19|20)\d\d-?\d\d-?\d\d)([ T]\d\d:\d\d)?[\d:.]*['"]""")
NOW = re.compile(r"\b(now|sysdate|curdate|current_date|current_timestamp|localtime\w*)\b")
UNIX_TIME = re.compile(r"\b(from_unixtime|unix_timestamp)\s*\(\s*[^\s)]")
CALENDAR = (
    r"\b(?:date|date_format|time|hour|day|dayof\w+|weekday|week|yearweek|month|quarter|year|cast)"
    r"\s*\(\s*"
)
# Copying one from a column or from the clock involves no zone.
COMPARED = (
    r"{0}\s*(?:[<>=!]++(?!\s*(?:now|current_timestamp|values)\b)|[+-]"
    r"|(?:not\s+)?(?:between|in|like)\b)"
    r"""|['")]\s*[<>=]+\s*{0}"""
)
TIMES_INSERTED = re.compile(r"\bvalues?\s*\(.*\d:\d\d", re.S)
ALL_COLUMNS = re.compile(r"into\s+\S+\s+values?\b")
DEFINITION = re.compile(r"create\b[^(]{0,200}?\b(view|procedure|function|trigger|event)\b")
INSTANTS = (
    "select distinct lower(column_name) from information_schema.columns "
    "where data_type = 'timestamp' and lower(table_name) in %s"
)
WEEK = timedelta(7)


class SessionZone:
    def __init__(self, run: Run, timezone: str, notices: list[str]) -> None:
        self._run, self._notices = run, notices
        self._wanted = ZoneInfo(timezone)
        # The offset that the session has, and the one it goes back to. None if it has a zone.
        self._offset: timedelta | None = None
        self._usual: timedelta | None = None
        self._years = STEADY_YEARS
        self.follows_dates = False
        try:
            run(f"set time_zone = {literal(timezone)}")
        except QueryError:
            self._start_at(time.time())

    @property
    def actual(self) -> tzinfo:
        return self._wanted if self._offset is None else fixed_zone(self._offset)

    def use_offset_at(self, moment: float) -> None:
        if self._offset is not None:
            self._notices.clear()
            self._start_at(max(moment, 0))

    def _start_at(self, moment: float) -> None:
        then = datetime.fromtimestamp(moment, self._wanted)
        self._usual = then.utcoffset()
        self._set(self._usual)
        changes = len(self._offsets_between(then - 52 * WEEK, then)) > 1
        self._years = YEARS if changes else STEADY_YEARS
        if changes:
            self._notices.append(
                f"Warning: the server does not know {self._wanted.key}, so each statement uses one "
                f"offset. A TIMESTAMP from across a clock change may be misjudged. {_advice()}"
            )

    def _set(self, offset: timedelta | None) -> None:
        if offset is None or offset == self._offset:
            return
        try:
            self._run(f"set time_zone = '{_spelled(offset)}'")
        except QueryError as error:
            message = _("The server cannot use {zone} ({error}). {advice}")
            raise QueryError(
                message.format(zone=self._wanted.key, error=error, advice=_advice())
            ) from None
        self._offset = offset

    def prepare(self, statement: Statement) -> None:
        """Give a statement the offset of the dates that it names, or refuse if they have two."""
        if SETS_ZONE.match(statement.text):
            self._offset = None
        if self._offset is None or not self.follows_dates:
            return
        code = statement.text.lower()
        moments, now = self._moments(statement.text), {self._usual} if NOW.search(code) else set()
        if not moments and ABOUT_THE_LAST.search(code):
            return
        if moments:
            spanned = self._offsets_between(min(moments), max(moments)) | now
        else:
            today = datetime.now(self._wanted)
            spanned = now or self._offsets_between(today - 52 * WEEK, today)
        needed = {self._usual}
        if spanned != needed and not DEFINITION.match(code):
            names = self._instants_in(code) if moments or re.search(CALENDAR, code) else []
            if UNIX_TIME.search(code) or _mentions(names, CALENDAR + "{}", code):
                needed = spanned
            elif moments and _reads_text_as(names, code):
                needed = {moment.utcoffset() for moment in moments} | now
        if len(needed) > 1:
            message = _(
                "This statement uses TIMESTAMP values from both sides of a clock change, and the "
                "server does not know {zone}, so some would be an hour off. {advice} To accept "
                "one offset, start the script with SET time_zone = '{offset}'."
            )
            offset = _spelled(self._offset)
            raise QueryError(message.format(zone=self._wanted.key, advice=_advice(), offset=offset))
        self._set(needed.pop())

    def corrected(self, text: str) -> str:
        """A TIMESTAMP that the server sent, as the clocks of the zone showed it."""
        if self._offset is None or text.startswith("0000"):
            return text
        local = (datetime.fromisoformat(f"{text[:19]}Z") - self._offset).astimezone(self._wanted)
        return text if local.utcoffset() == self._offset else str(local)[:19] + text[19:]

    def _moments(self, sql: str) -> list[datetime]:
        """A date stands for all of its day."""
        found = []
        for day, clock in set(MOMENT.findall(sql)):
            with suppress(ValueError):
                found += [
                    datetime.fromisoformat(day + at).replace(tzinfo=self._wanted)
                    for at in ([clock] if clock else [" 00:00", " 23:59"])
                ]
        return [moment for moment in found if moment.year in self._years]

    def _offsets_between(self, first: datetime, last: datetime) -> set[timedelta | None]:
        weeks = (first + number * WEEK for number in range((last - first) // WEEK + 1))
        return {moment.utcoffset() for moment in (*weeks, last)}

    def _instants_in(self, code: str) -> list[str]:
        """The TIMESTAMP columns of every table that it may name."""
        words = sorted(set(re.findall(r"(?<=`)[^`]+(?=`)|\b[^\W\d]\w*", code)))
        return [name for (name,) in self._run(INSTANTS, [words])] if words else []


def _reads_text_as(names: list[str], code: str) -> bool:
    """Whether the statement compares one of these columns, or fills it from its own text."""
    is_filled = bool(names and ALL_COLUMNS.search(code)) or _mentions(names, "{}", code)
    return bool(is_filled and TIMES_INSERTED.search(code)) or _mentions(names, COMPARED, code)


def _mentions(names: list[str], pattern: str, code: str) -> bool:
    column = rf"(?<![\w`])(?:[\w`]+\.)*`?(?:{'|'.join(map(re.escape, names))})(?!\w)`?"
    return bool(names and re.search(pattern.format(column), code))


def _spelled(offset: timedelta) -> str:
    return datetime.now(fixed_zone(offset)).isoformat()[-6:]


def _advice() -> str:
    return _("Have its time zone tables loaded, with mysql_tzinfo_to_sql.")
