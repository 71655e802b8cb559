"""What a column holds, and its cells as text."""

# Arrow's stubs lack the plain values that its compute functions take.
# mypy: disable-error-code="call-overload, no-any-return"

import re
from enum import Enum
from itertools import pairwise
from typing import Any

import pyarrow
from pyarrow import compute, types

from apps.sources.drivers.support.cells import as_text


class Kind(Enum):
    """Each is a pattern for the names that databases give to such types."""

    INTEGER = r"U?(TINY|SMALL|MEDIUM|BIG|HUGE)?INT(EGER|\d+)?( UNSIGNED)?|BIGNUM"
    DECIMAL = r"(DECIMAL\d*|NUMERIC|NUMBER)( UNSIGNED)?"
    FLOAT = r"FLOAT\d*|REAL|DOUBLE( PRECISION)?"
    BOOLEAN = r"BOOL(EAN)?"
    DATE = r"DATE(32\[DAY\])?"
    ZONED = r"TIMESTAMP(TZ| WITH TIME ZONE|\[.?S, TZ=.*\])"
    TIMESTAMP = r"DATETIME|TIMESTAMP(_N?M?S| WITHOUT TIME ZONE|\[.?S\])?"
    TIME = r"TIME( WITHOUT TIME ZONE|\d\d\[.?S\])?"
    BINARY = r"(TINY|MEDIUM|LONG)?BLOB|BYTEA|(VAR|LARGE_)?BINARY"
    TEXT = r"(?s:.*)"


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"


def kind_of(type_name: str) -> Kind:
    bare = re.sub(r"\([\d, ]*\)", "", type_name).upper()
    return next(kind for kind in Kind if re.fullmatch(kind.value, bare))


def is_text(arrow_type: pyarrow.DataType) -> bool:
    return bool(types.is_string(arrow_type) or types.is_large_string(arrow_type))


def texts_of(column: pyarrow.Array) -> pyarrow.Array:
    """Exactly, with NULL left as it is."""
    kind = column.type
    if types.is_interval(kind):
        return pyarrow.array([span and _interval(*span) for span in column.to_pylist()], "string")
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        return _moments(column)
    if types.is_decimal(kind) and kind.scale > 6:
        return _through_python(column)  # Arrow would write 1E-7.
    if (
        is_text(kind)
        or types.is_decimal(kind)
        or types.is_dictionary(kind)
        or (types.is_primitive(kind) and not types.is_duration(kind))
    ):
        return column.cast("string")
    return _through_python(column)


def _moments(column: pyarrow.Array) -> pyarrow.Array:
    bits = column.type.bit_width
    ticks: Any = column.view(pyarrow.type_for_alias(f"int{bits}"))
    # DuckDB's infinity is the largest count there is.
    endless: Any = compute.equal(compute.abs(ticks), 2 ** (bits - 1) - 1)
    texts = compute.if_else(endless, None, column).cast("string")
    if not types.is_date(column.type):
        # Arrow writes .000000 after a whole second, and an offset as +0800 or Z.
        texts = compute.replace_substring_regex(texts, r"\.0+($|[+Z-])", r"\1")
        texts = compute.replace_substring_regex(texts, r"([+-]\d\d)(\d\d)$", r"\1:\2")
    if types.is_time(column.type):
        texts = compute.replace_substring_regex(texts, r"^<value out of range: 8640+>$", "24:00:00")
    words: Any = compute.if_else(compute.less(ticks, 0), "-infinity", "infinity")
    return compute.if_else(endless, words, texts)


def _through_python(column: pyarrow.Array) -> pyarrow.Array:
    values = _values(column)
    return pyarrow.array([None if value is None else as_text(value) for value in values], "string")


def _values(column: Any) -> list[Any]:
    """Dates and times are text at any depth: Python's have no infinity and no year 10000."""
    kind = column.type
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        return _moments(column).to_pylist()
    if types.is_fixed_size_list(kind):
        return _values(column.cast(pyarrow.list_(kind.value_type)))
    if types.is_union(kind) and kind.mode == "sparse":
        members = {code: _values(column.field(n)) for n, code in enumerate(kind.type_codes)}
        return [members[each.type_code][row] for row, each in enumerate(column)]
    values: list[Any]
    if types.is_struct(kind) and kind.num_fields:
        rows = zip(*(_values(column.field(n)) for n in range(kind.num_fields)), strict=True)
        values = [dict(zip(kind.names, row, strict=True)) for row in rows]
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        items = _values(column.values)
        if types.is_map(kind):
            items = [tuple(entry.values()) for entry in items]
        values = [items[start:end] for start, end in pairwise(column.offsets.to_pylist())]
    else:
        return column.to_pylist()
    known = column.is_valid().to_pylist()
    return [value if is_known else None for value, is_known in zip(values, known, strict=True)]


def _interval(months: int, days: int, nanoseconds: int) -> str:
    minutes, microseconds = divmod(abs(nanoseconds) // 1000, 60_000_000)
    seconds = f"{microseconds / 1e6:09.6f}".rstrip("0").rstrip(".")
    clock = f"{'-' * (nanoseconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds}"
    parts = [
        f"{count} {unit}{'s' * (abs(count) != 1)}"
        for count, unit in ((months, "month"), (days, "day"))
        if count
    ]
    return " ".join([*parts, clock] if nanoseconds or not parts else parts)
