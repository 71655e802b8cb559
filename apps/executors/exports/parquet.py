"""Parquet, a row group at a time. A file that is cut off has no footer, so no reader opens it."""

import io
from collections.abc import Iterator
from pathlib import Path

import pyarrow
from pyarrow import parquet

from apps.executors.exports.columns import Kind, texts_of
from apps.executors.failure import Failure
from apps.texts import gettext as _

GROUP_BYTES = 8_000_000


def write(reader: pyarrow.RecordBatchReader, _kinds: list[Kind], _scratch: Path) -> Iterator[bytes]:
    names = _distinct(reader.schema.names)
    held = [field.type if _is_held(field) else pyarrow.string() for field in reader.schema]
    schema = pyarrow.schema(zip(names, held, strict=True))
    sink = io.BytesIO()
    with parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
        group, size = [], 0
        for batch in reader:
            columns = [
                column if column.type == wanted else texts_of(column)
                for column, wanted in zip(batch.columns, held, strict=True)
            ]
            for name, column in zip(names, columns, strict=True):
                _check_digits(name, column)
            group.append(pyarrow.record_batch(columns, schema=schema))
            size += batch.nbytes
            if size >= GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group, size = [], 0
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))
    yield sink.getvalue()


def _check_digits(name: str, column: pyarrow.Array) -> None:
    """DuckDB calls a HUGEINT a decimal of 38 digits, though it may have 39."""
    if "decimal128(38, 0)" not in str(column.type):
        return
    try:
        column.validate(full=True)
    except pyarrow.ArrowInvalid:
        raise Failure(
            _(
                "Column {name} holds a number of more than 38 digits, which its type in Parquet "
                "cannot. Cast the column to text, or export CSV."
            ).format(name=name)
        ) from None


def _is_held(field: pyarrow.Field) -> bool:
    """Parquet has no intervals or unions, also inside lists."""
    try:
        parquet.ParquetWriter(io.BytesIO(), pyarrow.schema([field])).close()
    except pyarrow.ArrowNotImplementedError:
        return False
    return True


def _distinct(names: list[str]) -> list[str]:
    """Readers refuse a file with two columns of one name."""
    taken, chosen = set(names), {}
    for name in names:
        unique, number = name, 1
        while unique in chosen or (unique != name and unique in taken):
            number += 1
            unique = f"{name}_{number}"
        chosen[unique] = name
    return list(chosen)
