"""MySQL's column types, from the numbers of its protocol."""

from collections.abc import Callable
from typing import Any

from apps.sources.drivers.support.streaming import Column

UNSIGNED, BINARY_CHARSET = 32, 63
DECIMALS, BIT, JSON = (0, 246), 16, 245
# The type to show, the type of a variable, and Arrow's.
TYPES = {
    1: ("TINYINT", "INTEGER", "int32"),
    2: ("SMALLINT", "INTEGER", "int32"),
    9: ("MEDIUMINT", "INTEGER", "int32"),
    3: ("INTEGER", "INTEGER", "int32"),
    8: ("BIGINT", "LONG", "int64"),
    13: ("YEAR", "INTEGER", "int32"),
    4: ("FLOAT", "FLOAT", "float32"),
    5: ("DOUBLE", "DOUBLE", "float64"),
    6: ("NULL", "VARCHAR", "string"),
    7: ("TIMESTAMP", "TIMESTAMP", "timestamp"),
    12: ("DATETIME", "TIMESTAMP", "timestamp"),
    10: ("DATE", "DATE", "date32"),
    11: ("TIME", "TIME", "time64[us]"),
    JSON: ("JSON", "VARCHAR", "string"),
}
LOAD_TYPES = {
    "decimal": "decimal({}, {})",
    "time": "time(6)",
    "timestamp": "datetime(6)",
    "zoned": "datetime(6)",
    "binary": "longblob",
    "text": "longtext",
}


def describe(field: Any, in_zone: Callable[[str], str]) -> Column:
    unsigned = bool(field.flags & UNSIGNED)
    if field.type_code in DECIMALS:
        # The length counts the sign and the point.
        digits = field.length - (not unsigned) - (field.scale > 0), field.scale
        return Column(field.name, "DECIMAL({},{})".format(*digits), "DOUBLE", "decimal", digits)
    if field.type_code == BIT:
        return Column(field.name, "BIT", "LONG", "uint64", decode=_bits)
    if field.type_code not in TYPES:
        is_binary = field.charsetnr == BINARY_CHARSET
        return Column(field.name, "BLOB", arrow="binary") if is_binary else Column(field.name)
    shown, value_type, arrow = TYPES[field.type_code]
    if unsigned and shown in ("INTEGER", "BIGINT"):
        return Column(field.name, f"{shown} UNSIGNED", "LONG", f"u{arrow}")
    decode = in_zone if shown == "TIMESTAMP" else None
    return Column(field.name, shown, value_type, arrow, decode=decode)


def _bits(value: bytes | str) -> str:
    return value if isinstance(value, str) else str(int.from_bytes(value))
