"""A MySQL session's time zone. A server knows zones by name only once their tables are loaded.

Without them a session has one offset at a time, which is wrong across a change of the clocks.
"""

import re
import time
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import Any
from zoneinfo import ZoneInfo

from apps.sources.drivers.support import mysql_times as times
from apps.sources.drivers.support.tables import literal
from apps.sources.session import QueryError, Statement
from apps.texts import gettext as _

Run = Callable[..., list[Any]]

SETS_ZONE = re.compile(r"set\b.*\btime_zone\s*:?=", re.I | re.S)
# Any other statement in between, such as one that sets the offset, would change its answer.
ABOUT_THE_LAST = re.compile(
    r"\b(row_count|found_rows)\s*\(|@@[\w.]*(warning|error)_count|^show\s+(warnings|errors)|^get\s"
)
# A TIMESTAMP reaches from 1970 to 2038. Those years and all beyond only stand for "always".
YEARS = range(1971, 2038)
# Where the clocks no longer change, an older date is a birthday or the like.
STEADY_YEARS = range(2000, 2038)
READS_NO_ROWS = re.compile(
    r"create\b[^(]{0,200}?\b(view|procedure|function|trigger|event)\b"
    r"|(drop|show|desc|describe|explain|grant|revoke|start|commit|rollback|lock|unlock|use)\b"
)
INSTANTS = (
    "select distinct lower(column_name) from information_schema.columns "
    "where data_type = 'timestamp' and lower(table_name) in %s"
)
VIEWS = (
    "select view_definition from information_schema.views where lower(table_name) in %(new)s "
    "and (table_schema = database() or lower(table_schema) in %(all)s)"
)
ROUTINES = (
    "select routine_definition from information_schema.routines where lower(routine_name) in "
    "%(new)s and (routine_schema = database() or lower(routine_schema) in %(all)s)"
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
        changes = len(self._offsets_over([then - times.YEAR, then])) > 1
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
        if ABOUT_THE_LAST.search(code):
            written = self._within_years(times.written_moments(code, datetime.now(self._wanted)))
            if self._offsets_over(written) <= {self._offset}:
                return
        needed = {self._usual} if READS_NO_ROWS.match(code) else self._offsets_needed(code)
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

    def _offsets_needed(self, code: str) -> set[timedelta | None]:
        usual, today = {self._usual}, datetime.now(self._wanted)
        if self._years is YEARS or re.search(times.WRITTEN, code):
            code = self._with_definitions(code)
        written = self._within_years(times.written_moments(code, today))
        shifted = self._within_years(times.shifted_from_now(code, today))
        now = usual if re.search(times.NOW, code) and not shifted else set()
        moments = [*written, *shifted, today] if shifted else written
        # Code that names no moment may read any.
        spanned = now | self._offsets_over(moments or ([] if now else [today - times.YEAR, today]))
        to_open_end = self._offsets_over(times.open_range(code, moments or [today], today))
        if spanned | to_open_end == usual:
            return usual
        names = self._instants_in(code) if written or re.search(times.CALENDAR, code) else set()
        if times.takes_apart(names, code, bounds_too=False):
            return spanned | to_open_end
        if times.UNIX_TIME.search(code) or times.takes_apart(names, code):
            return spanned
        if written and times.reads_text_as(names, code):
            return {moment.utcoffset() for moment in written} | now
        return usual

    def _within_years(self, moments: list[datetime]) -> list[datetime]:
        return [moment for moment in moments if moment.year in self._years]

    def _offsets_over(self, moments: list[datetime]) -> set[timedelta | None]:
        """From the first of them to the last."""
        if not moments:
            return set()
        first, last = min(moments), max(moments)
        weeks = (first + number * WEEK for number in range((last - first) // WEEK + 1))
        return {moment.utcoffset() for moment in (*weeks, last)}

    def _with_definitions(self, code: str) -> str:
        """The code, then that of every view and routine that it may use."""
        seen: set[str] = set()
        whole, scripts = code, [code]
        views: list[str] = []
        while new := sorted(set(times.words_outside_texts(whole)) - seen):
            seen.update(new)
            names = {"new": new, "all": sorted(seen)}
            views += [text.lower() for (text,) in self._run(VIEWS, names) if text]
            scripts += [text.lower() for (text,) in self._run(ROUTINES, names) if text]
            whole = ";\n".join([*scripts, *views])
        return ";\n".join([*scripts, *(times.without_unread_columns(v, whole) for v in views)])

    def _instants_in(self, code: str) -> set[str]:
        """The TIMESTAMP columns of every table that it may name, and their aliases."""
        found = self._run(INSTANTS, [words]) if (words := times.words(code)) else []
        return times.with_aliases([name for (name,) in found], code)


def _spelled(offset: timedelta) -> str:
    return datetime.now(fixed_zone(offset)).isoformat()[-6:]


def _advice() -> str:
    return _("Have its time zone tables loaded, with mysql_tzinfo_to_sql.")
