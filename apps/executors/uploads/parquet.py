"""Parquet, whose columns have types of their own."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from apps.executors.failure import Failure
from apps.executors.uploads.source import BATCH_CELLS, ROW, Batch, Row, Source, sample_size
from apps.sources.drivers.support.tables import literal
from apps.texts import gettext as _


class Parquet(Source):
    def __init__(self, path: Path, scratch: duckdb.DuckDBPyConnection) -> None:
        super().__init__(unit=ROW, spelling="point")
        self.scratch = scratch
        reading = f"read_parquet({literal(str(path))}, hive_partitioning = false)"
        try:
            relation = scratch.sql(f"from {reading}")
            self.headings = relation.columns
            self.types = [str(kind) for kind in relation.types]
            names = ", ".join(f"c{place}" for place in range(len(self.headings)))
            self._query = f"from {reading} as file({names})"
            size = sample_size(len(self.headings))
            texts = scratch.sql(f"select columns(*)::varchar {self._query} limit {size}").fetchall()
            self.expected = scratch.sql(f"select count(*) {self._query}").fetchall()[0][0]
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(path), "it")
            raise Failure(
                _("The file cannot be read as Parquet ({cause}). Export it again.").format(
                    cause=cause
                )
            ) from None
        self.sample = [Row(line, cells) for line, cells in enumerate(texts, 1)]
        self.whole = self.expected == len(texts)

    def batches(self, scratch: duckdb.DuckDBPyConnection) -> Iterator[Batch]:
        line = 1
        with scratch.cursor() as cursor:
            reader = cursor.sql(self._query).to_arrow_reader(BATCH_CELLS // len(self.headings))
            for batch in reader:
                yield Batch(range(line, line + len(batch)), pa.Table.from_batches([batch]))
                line += len(batch)

    def sample_batch(self, count: int) -> Batch:
        table = self.scratch.sql(f"{self._query} limit {count}").to_arrow_table()
        return Batch(range(1, len(table) + 1), table)

    def query(self, scratch: duckdb.DuckDBPyConnection) -> str:
        return self._query
