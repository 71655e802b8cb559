"""Rows into Arrow, exactly. A column that no type of Arrow's can hold is text."""

import pickle
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import pyarrow as pa

from apps.sources.drivers.support.cells import LARGEST_JSON_INTEGER, as_text
from apps.sources.drivers.support.streaming import Column
from apps.sources.session import QueryError
from apps.texts import gettext as _

BATCH_ROWS = 10_000
BATCH_CHARACTERS = 16 * 2**20
MOST_DECIMAL_DIGITS = 38
TEXT = pa.string()
Rows = Iterator[Sequence[Any]]


def from_text(columns: list[Column], rows: Rows, timezone: str) -> pa.RecordBatchReader:
    """For rows that hold the server's text of typed columns."""
    pieces = _pieces(rows)
    ahead = [piece for piece in (next(pieces, None), next(pieces, None)) if piece]
    types = []
    for index, column in enumerate(columns):
        seen = [value for piece in ahead for value in piece[index]]
        wanted = _declared(column, timezone, seen if len(ahead) < 2 else None)
        types.append(TEXT if _parsed(column, seen, wanted) is None else wanted)
    schema = pa.schema(zip((column.name for column in columns), types, strict=True))

    def batches() -> Iterator[pa.RecordBatch]:
        for piece in chain(ahead, pieces):
            arrays = []
            for column, values, wanted in zip(columns, piece, types, strict=True):
                if (array := _parsed(column, values, wanted)) is None:
                    raise QueryError(
                        _(
                            "Column {name} holds a value, such as infinity or a zero "
                            "date, that is no ordinary {type}. Cast the column to text."
                        ).format(name=column.name, type=column.type)
                    )
                arrays.append(array)
            yield pa.record_batch(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def _declared(column: Column, timezone: str, all_values: list[Any] | None) -> pa.DataType:
    if column.arrow in ("timestamp", "zoned"):
        return pa.timestamp("us", timezone) if column.arrow == "zoned" else pa.timestamp("us")
    if column.arrow != "decimal":
        return pa.type_for_alias(column.arrow)
    if column.digits and 0 <= column.digits[1] <= column.digits[0] <= MOST_DECIMAL_DIGITS:
        return pa.decimal128(*column.digits)
    if all_values is None:
        return TEXT
    scale = max((len(text.partition(".")[2]) for text in all_values if text), default=0)
    whole = max(
        (len(text.partition(".")[0].lstrip("-0")) for text in all_values if text), default=0
    )
    fits = whole + scale <= MOST_DECIMAL_DIGITS
    return pa.decimal128(MOST_DECIMAL_DIGITS, scale) if fits else TEXT


def _parsed(column: Column, values: Sequence[Any], wanted: pa.DataType) -> "pa.Array | None":
    if decode := column.decode:
        values = [None if value is None else decode(value) for value in values]
    try:
        if column.arrow == "time64[us]" and wanted != TEXT:
            return pa.array([value and time.fromisoformat(value) for value in values], wanted)
        return pa.array(values, wanted if column.arrow == "binary" else TEXT).cast(wanted)
    except ValueError:
        return None


def from_values(names: list[str], rows: Rows, timezone: str, folder: Path) -> pa.RecordBatchReader:
    """For Python's values. Only the last row settles the types, so the rows wait in a file."""
    spool = SpooledTemporaryFile(BATCH_CHARACTERS, dir=str(folder))  # noqa: SIM115
    found: list[set[pa.DataType]] = [set() for _ in names]
    count = 0
    for piece in _pieces(rows):
        for types, values in zip(found, piece, strict=True):
            types |= _types_of(values, timezone)
        kept = [[_portable(value) for value in values] for values in piece]
        pickle.dump(kept, spool)
        count += 1
    schema = pa.schema(zip(names, map(_common, found), strict=True))

    def batches() -> Iterator[pa.RecordBatch]:
        with spool:
            spool.seek(0)
            for _unused in range(count):
                pairs = zip(pickle.load(spool), schema.types, strict=True)
                yield pa.record_batch([_array(*pair) for pair in pairs], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


PLAIN = {bool: pa.bool_(), float: pa.float64(), bytes: pa.binary(), date: pa.date32(), str: TEXT}
KNOWN = {*PLAIN, int, Decimal, datetime, time, type(None)}


def _portable(value: object) -> object:
    return value if type(value) in KNOWN else as_text(value)


def _types_of(values: Sequence[Any], timezone: str) -> set[pa.DataType]:
    types: set[pa.DataType] = set()
    for kind in set(map(type, values)) - {type(None)}:
        alike: Iterator[Any] = (value for value in values if type(value) is kind)
        if kind is int:
            # int32 stands for integers that a double holds exactly.
            largest = max(map(abs, alike))
            small = largest <= LARGEST_JSON_INTEGER
            types.add(pa.int32() if small else pa.int64() if largest < 2**63 else TEXT)
        elif kind is Decimal:
            decimals = list(alike)
            fits = all(
                d.is_finite() and len(format(d, "f")) <= MOST_DECIMAL_DIGITS for d in decimals
            )
            types.add(pa.array(decimals).type if fits else TEXT)
        elif kind is datetime:
            zoned = {value.tzinfo is not None for value in alike}
            types |= {pa.timestamp("us", timezone) if z else pa.timestamp("us") for z in zoned}
        elif kind is time:
            types.add(TEXT if any(value.tzinfo for value in alike) else pa.time64("us"))
        else:
            types.add(PLAIN.get(kind, TEXT))
    return types


def _common(types: set[pa.DataType]) -> pa.DataType:
    if types and types <= {pa.int32(), pa.int64()}:
        return pa.int64()
    if types == {pa.int32(), pa.float64()}:
        return pa.float64()
    if types and all(map(pa.types.is_decimal, types)):
        decimals: set[Any] = types
        scale = max(each.scale for each in decimals)
        fits = max(each.precision - each.scale for each in decimals) + scale <= MOST_DECIMAL_DIGITS
        return pa.decimal128(MOST_DECIMAL_DIGITS, scale) if fits else TEXT
    return next(iter(types)) if len(types) == 1 else TEXT


def _array(values: list[Any], wanted: pa.DataType) -> pa.Array:
    if wanted == TEXT:
        values = [None if value is None else as_text(value) for value in values]
    return pa.array(values, wanted)


def _pieces(rows: Rows) -> Iterator[list[Sequence[Any]]]:
    """Batches of rows, each as its columns."""
    piece, size = [], 0
    for row in rows:
        piece.append(row)
        # Measuring every row would cost as much as reading it.
        if len(piece) % 16 == 1:
            size += 16 * sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(piece) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield list(zip(*piece, strict=True))
            piece, size = [], 0
    if piece:
        yield list(zip(*piece, strict=True))
