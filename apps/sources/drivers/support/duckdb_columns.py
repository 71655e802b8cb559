"""DuckDB's column types, and cells from its text of them."""

import re
from collections.abc import Iterator

from apps.sources.drivers.support.cells import cell_reader
from apps.sources.session import Cell

VALUE_TYPES = {
    name: value_type
    for value_type, names in {
        "BOOLEAN": "BOOLEAN",
        "INTEGER": "TINYINT SMALLINT INTEGER UTINYINT USMALLINT",
        "LONG": "BIGINT UINTEGER UBIGINT HUGEINT UHUGEINT",
        "FLOAT": "FLOAT",
        "DOUBLE": "DOUBLE DECIMAL",
        "DATE": "DATE",
        "TIME": "TIME",
        "TIMESTAMP": "TIMESTAMP TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ",
    }.items()
    for name in names.split()
}
# Arrow has no exact and readable form for these, nor for a list or struct that holds one.
TEXT_IN_ARROW = re.compile(
    r"\b(UHUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|VARIANT|GEOMETRY|(?!^INTERVAL$)INTERVAL)\b"
)


def cells_of(rows: Iterator[tuple], types: list[str]) -> Iterator[list[Cell]]:
    readers = [
        str if name.startswith("DECIMAL") else cell_reader(value_type_of(name)) for name in types
    ]
    for row in rows:
        yield [
            None if text is None else read(text) for read, text in zip(readers, row, strict=True)
        ]


def value_type_of(column_type: str) -> str:
    name = re.sub(r"\(\d+,\d+\)$", "", column_type.replace(" WITH TIME ZONE", "TZ"))
    return VALUE_TYPES.get(name, "VARCHAR")
