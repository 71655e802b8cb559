"""The rows that an attempt kept, which are mostly the database's own text, as Arrow."""

import codecs
import re
from contextlib import suppress
from decimal import Decimal

import pyarrow

from apps.executors.exports.columns import PLAIN_NUMBER, Kind, kind_of
from apps.sources.session import Cell

BATCH_ROWS = 10_000
DECIMAL_DIGITS = 38
_ARROW_TYPES: dict[Kind, list[pyarrow.DataType]] = {
    Kind.INTEGER: [pyarrow.int64(), pyarrow.decimal128(DECIMAL_DIGITS, 0)],
    Kind.FLOAT: [pyarrow.float64()],
    Kind.BOOLEAN: [pyarrow.bool_()],
    Kind.DATE: [pyarrow.date32()],
    Kind.TIMESTAMP: [pyarrow.timestamp("us"), pyarrow.timestamp("ns")],
    Kind.ZONED: [pyarrow.timestamp("us", "UTC")],
}


def kept_rows(
    names: list[str], type_names: list[str], rows: list[list[Cell]], *, typed: bool
) -> pyarrow.RecordBatchReader:
    """If `typed`, a column is text only if its type cannot hold every one of its cells exactly."""
    columns = []
    for index, type_name in enumerate(type_names):
        texts = pyarrow.array([_text(row[index]) for row in rows], "string")
        columns.append(_typed(texts, type_name) if typed else texts)
    return pyarrow.table(columns, names=names).to_reader(BATCH_ROWS)


def _text(cell: Cell) -> str | None:
    return str(cell).lower() if isinstance(cell, bool) else None if cell is None else str(cell)


def _typed(texts: pyarrow.Array, type_name: str) -> pyarrow.Array:
    kind = kind_of(type_name)
    with suppress(ValueError):
        if kind is Kind.BINARY:
            cells = [
                text and codecs.decode(text.encode("ascii"), "unicode_escape")
                for text in texts.to_pylist()
            ]
            return pyarrow.array([cell and cell.encode("latin-1") for cell in cells], "binary")
        if kind is Kind.TIME:
            moments = pyarrow.array(
                [text and f"1970-01-01 {text}" for text in texts.to_pylist()], "string"
            )
            return moments.cast("timestamp[us]").cast("time64[us]")
        if kind is Kind.DECIMAL:
            return texts.cast(_decimal_type(texts, type_name))
    for arrow_type in _ARROW_TYPES.get(kind, []):
        with suppress(ValueError):
            if not pyarrow.types.is_decimal(arrow_type) or _digits(texts)[0] <= DECIMAL_DIGITS:
                return texts.cast(arrow_type)
    return texts


def _digits(texts: pyarrow.Array) -> tuple[int, int]:
    """The most before the point, and the most after it."""
    whole, scale = 1, 0
    for text in texts.drop_null().to_pylist():
        if not re.match(PLAIN_NUMBER, text):
            raise ValueError(text)
        number = Decimal(text)
        whole = max(whole, number.adjusted() + 1)
        scale = max(scale, -int(number.as_tuple().exponent))
    return whole, scale


def _decimal_type(texts: pyarrow.Array, type_name: str) -> pyarrow.DataType:
    whole, scale = _digits(texts)
    precision = max(whole + scale, DECIMAL_DIGITS)
    if declared := re.search(r"\((\d+), ?(\d+)\)", type_name):
        precision, scale = int(declared[1]), int(declared[2])
    return (pyarrow.decimal128 if precision <= DECIMAL_DIGITS else pyarrow.decimal256)(
        precision, scale
    )
