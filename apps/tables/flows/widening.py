"""The type that a column of a dataflow's table needs, so that no value is cut to fit."""

import re

from apps.tables.flows.families import family_of_type
from apps.tables.logical.column_types import common_type, shape_of

# What DuckDB and MySQL call the type of a bare NULL.
_UNTYPED = {'"NULL"', "binary(0)"}
# These take a value whole, or refuse it.
_STRICT = re.compile(r"jsonb?|uuid|bytea|\w*blob|(var)?binary.*|(enum|set)\(.*", re.I)
_TIME = re.compile(r"(date|time|timestamp|datetime)(_s|_ms|_ns|\(\d\))?( with.*)?", re.I)
_DIGITS = {"_s": 0, "_ms": 3, "_ns": 9} | {f"({digits})": digits for digits in range(7)}


def type_for(old: str, new: str, dialect: str) -> str | None:
    """None if the column has values of `old`, and no type is known to hold `new` too."""
    if _UNTYPED & {old, new}:
        return new if old in _UNTYPED else old
    if old.endswith("[]") and new.endswith("[]"):
        member = type_for(old[:-2], new[:-2], dialect)
        return member and f"{member}[]"
    if common := common_type(old, new, dialect):
        return common
    before, after = (family_of_type(kind, dialect) for kind in (old, new))
    if shape_of(old, dialect).is_exact or (before and after and before != after):
        return None
    if (was := _TIME.fullmatch(old)) and (now := _TIME.fullmatch(new)) and before == after:
        if _fineness(now, dialect) <= _fineness(was, dialect):
            return old
        return new if _has_zone(new) or not _has_zone(old) else None
    return old if "text" in (before, after) or _STRICT.fullmatch(old) else None


def _fineness(time: re.Match[str], dialect: str) -> int:
    """The digits of a second that it keeps, or -1 for a date."""
    if time[1].lower() == "date":
        return -1
    return _DIGITS[time[2].lower()] if time[2] else 0 if dialect == "mysql" else 6


def _has_zone(kind: str) -> bool:
    return kind.lower().endswith("with time zone")
