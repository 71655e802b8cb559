from collections.abc import Generator
from pathlib import Path

import pyarrow

from apps.executors.exports import csv, excel, parquet
from apps.executors.exports.columns import kind_of

WRITERS = {"csv": csv.write, "xlsx": excel.write, "parquet": parquet.write}


def write_file(
    suffix: str, reader: pyarrow.RecordBatchReader, type_names: list[str], scratch: Path
) -> Generator[bytes, None, None]:
    """`type_names` are the database's: Arrow carries as text what it cannot hold exactly."""
    yield from WRITERS[suffix](reader, [kind_of(name) for name in type_names], scratch)
