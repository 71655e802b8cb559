"""Checks of a resolved text. The text itself is never rewritten."""

import math
import re
from datetime import date

from django.utils.translation import gettext_noop

from apps.params.parameter import ValueType

_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_DATE = r"(?P<y>[0-9]{4})(?P<dash>[-/]?)(?P<m>[0-9]{2})(?P=dash)(?P<d>[0-9]{2})"
_TIME = r"(?:[01][0-9]|2[0-3])(?P<colon>:?)[0-5][0-9](?:(?P=colon)[0-5][0-9](?:\.[0-9]{1,9})?)?"
_ZONE = r"(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)?"
INTEGER = re.compile(r"[+-]?[0-9]+")
_SHAPES = {
    ValueType.INTEGER: (INTEGER, gettext_noop("a whole number from -2147483648 to 2147483647")),
    ValueType.LONG: (INTEGER, gettext_noop("a whole number that fits 64 bits")),
    ValueType.FLOAT: (re.compile(_NUMBER), gettext_noop("a number within ±3.4e38")),
    ValueType.DOUBLE: (re.compile(_NUMBER), gettext_noop("a number within ±1.8e308")),
    ValueType.DATE: (
        re.compile(_DATE),
        gettext_noop("a real date as yyyy-MM-dd, yyyy/MM/dd or yyyyMMdd"),
    ),
    ValueType.TIME: (re.compile(_TIME + _ZONE), gettext_noop("a time as HH:mm:ss or HHmmss")),
    ValueType.TIMESTAMP: (
        re.compile(f"{_DATE}[ T]?{_TIME}{_ZONE}"),
        gettext_noop("a real time as yyyy-MM-dd HH:mm:ss or yyyyMMddHHmmss"),
    ),
    ValueType.BOOLEAN: (re.compile("true|false", re.I | re.A), gettext_noop("true or false")),
}
_PLAIN = re.compile(
    rf"{_NUMBER}(?: *, *{_NUMBER})*|[^\W\d]\w*(?:\.\w+)*"
    rf"|{_DATE}(?:[ T][0-9]{{2}}(?::[0-9]{{2}}){{0,2}}(?:\.[0-9]+)?{_ZONE})?"
    rf"|[0-9]{{4}}-[0-9]{{2}}|{_TIME}{_ZONE}"
)
PLAIN_WORDS = gettext_noop(
    "a number, a date or time, a plain or dotted name, or a comma list of numbers"
)


def is_plain(text: str) -> bool:
    """Whether a value that no author wrote may stand outside quotes."""
    return _PLAIN.fullmatch(text) is not None


def type_needs(text: str, value_type: ValueType) -> str | None:
    """What the type asks for, if the text is not that."""
    if value_type is ValueType.VARCHAR:
        return None
    shape, words = _SHAPES[value_type]
    match = shape.fullmatch(text)
    return None if match and _in_range(match, value_type) else words


def _in_range(match: re.Match[str], value_type: ValueType) -> bool:
    try:
        match value_type:
            case ValueType.INTEGER:
                return -(2**31) <= int(match[0]) < 2**31
            case ValueType.LONG:
                return -(2**63) <= int(match[0]) < 2**63
            case ValueType.FLOAT:
                return abs(float(match[0])) <= 3.4028235e38
            case ValueType.DOUBLE:
                return math.isfinite(float(match[0]))
            case ValueType.DATE | ValueType.TIMESTAMP:
                date(int(match["y"]), int(match["m"]), int(match["d"]))
    except ValueError:
        return False
    return True
