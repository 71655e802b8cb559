"""UTF-8 with a byte order mark, which Excel needs. NULL is nothing; empty text is two quotes."""

# Arrow's stubs lack the plain values that its compute functions take.
# mypy: disable-error-code="call-overload, no-any-return"

import codecs
from collections.abc import Iterator
from pathlib import Path

import pyarrow
from pyarrow import compute, types

from apps.executors.exports.columns import NUMBERS, PLAIN_NUMBER, Kind, texts_of

FORMULA = r"^\s*[=+\-@]"


def write(reader: pyarrow.RecordBatchReader, kinds: list[Kind], _scratch: Path) -> Iterator[bytes]:
    names = [_cells(pyarrow.array([name]), Kind.TEXT) for name in reader.schema.names]
    # Held back until there are rows, so that a query that fails early starts no download.
    start = codecs.BOM_UTF8 + _lines(names)
    for batch in reader:
        yield start + _lines([_cells(*pair) for pair in zip(batch.columns, kinds, strict=True)])
        start = b""
    yield start


def _cells(column: pyarrow.Array, kind: Kind) -> pyarrow.Array:
    texts = texts_of(column)
    if types.is_primitive(column.type) or types.is_decimal(column.type):
        return texts
    formulas = compute.match_substring_regex(texts, FORMULA)
    if kind in NUMBERS:
        numbers = compute.match_substring_regex(texts, f"{PLAIN_NUMBER}|(?i)^-inf(inity)?$")
        formulas = compute.and_not(formulas, numbers)
    texts = compute.if_else(formulas, compute.binary_join_element_wise("'", texts, ""), texts)
    quoted = compute.binary_join_element_wise(
        '"', compute.replace_substring(texts, '"', '""'), '"', ""
    )
    # Some spreadsheets split at semicolons and tabs too.
    return compute.if_else(compute.match_substring_regex(texts, r'^$|[",;\t\r\n]'), quoted, texts)


def _lines(columns: list[pyarrow.Array]) -> bytes:
    rows = compute.binary_join_element_wise(*columns, ",", null_handling="replace")
    return "\r\n".join([*rows.to_pylist(), ""]).encode()
