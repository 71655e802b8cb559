"""Batches of text into batches of values: DuckDB types what is plain, and Python the rest."""

from collections.abc import Callable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from apps.executors.failure import Failure
from apps.executors.uploads.column import Column
from apps.executors.uploads.shortcuts import typed
from apps.executors.uploads.source import Batch, shown
from apps.executors.uploads.spelling import Ambiguous, Misfit
from apps.sources.drivers.support.tables import identifier
from apps.texts import gettext as _


class BadValue(Failure):
    def __init__(self, message: str, place: int, readings: dict[str, str]) -> None:
        super().__init__(message)
        self.place, self.readings = place, readings


def complaint(where: str, column: Column, text: str, misfit: Misfit, appending: bool) -> str:
    if isinstance(misfit, Ambiguous):
        fix = _("Choose the column's spelling.")
    elif appending:
        fix = _("Correct it, or list it under Read as empty.")
    else:
        fix = _("Correct it, choose another type such as VARCHAR, or list it under Read as empty.")
    return _("{where}: {text} in {column} {misfit}. {fix}").format(
        where=where, text=shown(text), column=column.name, misfit=misfit, fix=fix
    )


def selection(columns: list[Column], *, strict: bool) -> str:
    return ", ".join(
        f"{typed(c, f'file.c{c.place}::varchar', strict=strict) if c.type else f'file.c{c.place}'}"
        f" as {identifier(c.name)}"
        for c in columns
    )


class Converter:
    def __init__(
        self,
        scratch: duckdb.DuckDBPyConnection,
        columns: list[Column],
        at: Callable[[int], str],
        appending: bool,
    ) -> None:
        self.scratch, self.columns, self.at, self.appending = scratch, columns, at, appending
        texts = "".join(f", file.c{c.place}::varchar" for c in columns if c.type)
        self._query = f"select {selection(columns, strict=False)}{texts} from batch as file"

    def convert(self, batch: Batch) -> pa.RecordBatch:
        self.scratch.register("batch", batch.table)
        arrays = [
            c.combine_chunks() for c in self.scratch.sql(self._query).to_arrow_table().columns
        ]
        texts = iter(arrays[len(self.columns) :])
        values = [
            self._completed(column, array, next(texts), batch) if column.type else array
            for column, array in zip(self.columns, arrays, strict=False)
        ]
        return pa.record_batch(values, names=[column.name for column in self.columns])

    def _completed(
        self, column: Column, plain: pa.Array, texts: pa.Array, batch: Batch
    ) -> pa.Array:
        assert column.type
        plain = plain.cast(column.type.arrow)
        if plain.null_count == texts.null_count:
            return plain
        open_ = pc.and_(plain.is_null(), texts.is_valid())
        distinct = texts.filter(open_).unique()
        values = []
        for text in distinct.to_pylist():
            try:
                values.append(column.value(text))
            except Misfit as misfit:
                where = self.at(batch.lines[texts.to_pylist().index(text)])
                readings = misfit.readings if isinstance(misfit, Ambiguous) else {}
                message = complaint(where, column, text, misfit, self.appending)
                raise BadValue(message, column.place, readings) from None
        rest = pa.array(values, column.type.arrow).take(pc.index_in(texts, distinct))
        completed: pa.Array = pc.if_else(open_, rest, plain)
        return completed
