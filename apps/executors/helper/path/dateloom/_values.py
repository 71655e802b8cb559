"""Python's values as a parameter's text and type, and back."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

from ._worker import DateloomError

# The worker has checked the text. Before Python 3.11, fromisoformat reads few of its spellings.
DAY = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)[ T]?(.*)")
CLOCK = re.compile(r"(\d\d):?(\d\d):?(\d\d)?\.?(\d*)(Z?)(?:([+-])(\d\d):?(\d\d)?)?")


def from_text(text: str, value_type: str) -> Any:
    if value_type in ("INTEGER", "LONG"):
        return int(text)
    if value_type in ("FLOAT", "DOUBLE"):
        return float(text)
    if value_type == "BOOLEAN":
        return text.lower() == "true"
    if value_type == "TIME":
        return _clock(text)
    if value_type in ("DATE", "TIMESTAMP"):
        year, month, day, rest = DAY.findall(text)[0]
        on = date(int(year), int(month), int(day))
        return datetime.combine(on, _clock(rest)) if rest else on
    return text


def _clock(text: str) -> time:
    hour, minute, second, fraction, utc, sign, hours, minutes = CLOCK.findall(text)[0]
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    zone = timezone(-offset if sign == "-" else offset) if utc or sign else None
    return time(int(hour), int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")), zone)


def plain(value: Any) -> Any:
    """Python's own value for a scalar of Arrow, NumPy or pandas."""
    package = type(value).__module__.partition(".")[0]
    if package == "pandas" and type(value).__name__ in ("NaTType", "NAType"):
        return None
    if package == "pyarrow" and hasattr(value, "as_py"):
        return value.as_py()
    if package == "numpy":
        # In nanoseconds, a time would become a bare number.
        return (value.astype("M8[us]") if value.dtype == "M8[ns]" else value).tolist()
    return value


def to_text(value: Any) -> tuple[str, str] | None:
    value = plain(value)
    if value is None:
        return None
    if isinstance(value, bool):
        return str(value).lower(), "BOOLEAN"
    if isinstance(value, int):
        return str(int(value)), "LONG" if -(2**63) <= value < 2**63 else "DOUBLE"
    if isinstance(value, (float, Decimal)):
        return str(value), "DOUBLE"
    for kind, value_type in (datetime, "TIMESTAMP"), (date, "DATE"), (time, "TIME"):
        if isinstance(value, kind):
            return str(value), value_type
    if isinstance(value, (dict, list, tuple)):
        return json.dumps(value, ensure_ascii=False, default=lambda v: str(plain(v))), "VARCHAR"
    if isinstance(value, (bytes, bytearray)):
        return "".join(f"\\x{byte:02X}" for byte in value), "VARCHAR"
    return str(value), "VARCHAR"


def bound(values: Any) -> Any:
    """A query's values, as the worker takes them."""
    if values is None:
        return None
    if isinstance(values, Mapping):
        return {name: _bound_value(value) for name, value in values.items()}
    if isinstance(values, (list, tuple)):
        return [_bound_value(value) for value in values]
    raise DateloomError("Give a query's values as a list or a dict, and its source as source=….")


def _bound_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, (bytes, bytearray)):
        raise DateloomError("A query's value cannot be bytes. Pass hex text, and decode it in SQL.")
    if hasattr(value, "__iter__") and not isinstance(value, (str, dict)):
        return [to_text(each) for each in value]
    return to_text(value)
