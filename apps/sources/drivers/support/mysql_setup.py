"""Gives a MySQL session the escaping and the time zone that scripts rely on."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import Any
from zoneinfo import ZoneInfo

from apps.sources.drivers.support.tables import literal
from apps.sources.session import QueryError
from apps.texts import gettext as _


def set_up_session(run: Callable[[str], list[Any]], timezone: str, notices: list[str]) -> tzinfo:
    """Return the zone that the session really has."""
    modes = str(run("select @@sql_mode")[0][0]).split(",")
    if "NO_BACKSLASH_ESCAPES" in modes:
        modes.remove("NO_BACKSLASH_ESCAPES")
        run(f"set sql_mode = {literal(','.join(modes))}")
    zone = ZoneInfo(timezone)
    try:
        run(f"set time_zone = {literal(timezone)}")
    except QueryError:
        return set_offset(run, zone, notices, time.time())
    return zone


def set_offset(
    run: Callable[[str], list[Any]], zone: ZoneInfo, notices: list[str], at: float
) -> tzinfo:
    """A server knows zones by name only once its admin has loaded their tables."""
    then = datetime.fromtimestamp(at, zone)
    digits = f"{then:%z}"
    offset = f"{digits[:3]}:{digits[3:5]}"
    advice = _("Have its time zone tables loaded, with mysql_tzinfo_to_sql.")
    try:
        run(f"set time_zone = '{offset}'")
    except QueryError as error:
        raise QueryError(
            _("The server cannot use {zone} ({error}). {advice}").format(
                zone=zone.key, error=error, advice=advice
            )
        ) from None
    months = (then - timedelta(days=30 * number) for number in range(1, 13))
    if any(moment.utcoffset() != then.utcoffset() for moment in months):
        notices.append(
            f"Warning: the server does not know {zone.key}, so this session uses {offset}. "
            f"TIMESTAMP values from the other side of a clock change are off by it. {advice}"
        )
    return fixed_zone(then.utcoffset() or timedelta())
