"""Arrow's columns as a database's: their types, and their values."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from apps.sources.drivers.support.cells import as_text
from apps.sources.drivers.support.tables import qualified

INSERT_ROWS = 2_000
FAMILIES = {
    "boolean": pa.types.is_boolean,
    "decimal": lambda kind: pa.types.is_decimal(kind) or pa.types.is_uint64(kind),
    "integer": lambda kind: pa.types.is_signed_integer(kind) and kind.bit_width <= 32,
    "bigint": pa.types.is_integer,
    "double": pa.types.is_floating,
    "date": pa.types.is_date,
    "time": pa.types.is_time,
    "zoned": lambda kind: pa.types.is_timestamp(kind) and kind.tz,
    "timestamp": pa.types.is_timestamp,
    "binary": lambda kind: "binary" in str(kind) and not pa.types.is_nested(kind),
    "json": lambda kind: pa.types.is_nested(kind) or isinstance(kind, pa.JsonType),
}


def family(kind: pa.DataType) -> str:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return next((name for name, holds in FAMILIES.items() if holds(kind)), "text")  # type: ignore[no-untyped-call]


def digits(kind: Any) -> tuple[int, int]:
    return (kind.precision, kind.scale) if pa.types.is_decimal(kind) else (20, 0)


def definitions(schema: pa.Schema, types: Mapping[str, str], quote: str = '"') -> str:
    """The columns of a CREATE TABLE. A family that `types` lacks is spelled as it is named."""
    return ", ".join(
        f"{qualified('', name, quote)} "
        + types.get(family(kind), family(kind)).format(*digits(kind))
        for name, kind in zip(schema.names, schema.types, strict=True)
    )


def column_list(schema: pa.Schema, quote: str = '"') -> str:
    return ", ".join(qualified("", name, quote) for name in schema.names)


def plain_values(array: pa.Array) -> list[Any]:
    """Values that every driver can bind."""
    if getattr(array.type, "unit", "") == "ns":
        # No database here keeps more than microseconds.
        kind: Any = array.type
        coarser = {"time": pa.time64("us"), "text": pa.duration("us")}.get(family(kind))
        array = array.cast(coarser or pa.timestamp("us", kind.tz), safe=False)
    values = array.to_pylist()
    if family(array.type) in ("json", "text") and not pa.types.is_string(array.type):
        return [None if value is None else as_text(value) for value in values]
    return values


def value_batches(reader: pa.RecordBatchReader) -> Iterator[list[list[Any]]]:
    """The rows in small batches, each as its columns."""
    for batch in reader:
        for start in range(0, batch.num_rows, INSERT_ROWS):
            yield [plain_values(array) for array in batch.slice(start, INSERT_ROWS).columns]
