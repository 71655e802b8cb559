"""One worksheet. XlsxWriter makes the workbook, and Arrow its rows, many times as fast."""

# Arrow's stubs lack the plain values that its compute functions take.
# mypy: disable-error-code="call-overload"

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import pyarrow
from pyarrow import compute
from xlsxwriter import Workbook  # type: ignore[import-untyped]
from xlsxwriter.utility import xl_col_to_name  # type: ignore[import-untyped]

from apps.executors.exports.columns import Kind, texts_of
from apps.executors.exports.excel_cells import HEADING, STYLES, cells, joined, text_cells
from apps.executors.failure import Failure
from apps.texts import gettext as _

MOST_ROWS = 1_048_575
MOST_COLUMNS = 16_384
LONGEST_CELL = 32_767
STEP_CELLS = 250_000
STEP_BYTES = 16_000_000
PIECE_BYTES = 1 << 19
SHEET = "xl/worksheets/sheet1.xml"


def write(reader: pyarrow.RecordBatchReader, kinds: list[Kind], scratch: Path) -> Iterator[bytes]:
    """Yields nothing but empty pieces until the workbook is whole."""
    with TemporaryFile(dir=scratch) as rows, TemporaryFile(dir=scratch) as book:
        sheet = _Sheet(reader.schema.names, kinds, rows)
        for batch in reader:
            yield from sheet.add(batch)
        yield from sheet.save(book)
        yield from _pieces(book)


class _Sheet:
    def __init__(self, names: list[str], kinds: list[Kind], rows: IO[bytes]) -> None:
        if len(names) > MOST_COLUMNS:
            raise Failure(
                _(
                    "Excel holds {most:,} columns, and this has more. Export it as CSV or Parquet."
                ).format(most=MOST_COLUMNS)
            )
        self._names, self._rows = names, rows
        self._count = 0
        self._widths = [len(name) + 2 for name in names]
        self._starts = [pyarrow.scalar(f'<c r="{xl_col_to_name(n)}') for n in range(len(names))]
        # Columns of one kind are converted together, so that a wide result costs no more a cell.
        self._alike = defaultdict(list)
        for index, kind in enumerate(kinds):
            self._alike[kind].append(index)
        headings = text_cells(pyarrow.array(names), HEADING)
        self._write([headings.slice(index, 1) for index in range(len(names))])

    def add(self, batch: pyarrow.RecordBatch) -> Iterator[bytes]:
        if self._count - 1 + len(batch) > MOST_ROWS:
            raise Failure(
                _(
                    "Excel holds {most:,} rows below the header, and this result has more. "
                    "Export it as CSV or Parquet."
                ).format(most=MOST_ROWS)
            )
        columns = [texts_of(column) for column in batch.columns]
        for index, texts in enumerate(columns):
            self._measure(index, texts)
        step = min(STEP_CELLS // len(columns), STEP_BYTES * len(batch) // (batch.nbytes + 1)) or 1
        for start in range(0, len(batch), step):
            length = min(step, len(batch) - start)
            converted: dict[int, pyarrow.Array] = {}
            for kind, indexes in self._alike.items():
                texts = pyarrow.concat_arrays([columns[n].slice(start, length) for n in indexes])
                done = cells(texts, kind)
                converted |= {n: done.slice(at * length, length) for at, n in enumerate(indexes)}
            self._write([converted[index] for index in range(len(columns))])
            yield b""

    def _measure(self, index: int, texts: pyarrow.Array) -> None:
        lengths = compute.utf8_length(texts)
        longest = compute.max(lengths).as_py() or 0
        self._widths[index] = max(self._widths[index], longest)
        if 2 * longest <= LONGEST_CELL:
            return
        # Excel counts a character beyond the basic plane twice.
        pairs = compute.count_substring_regex(texts, r"[\x{10000}-\x{10FFFF}]")
        too_long = compute.greater(compute.add(lengths, pairs), LONGEST_CELL)
        if (row := compute.index(too_long, True).as_py()) >= 0:
            raise Failure(
                _(
                    "Excel holds {most:,} characters in a cell, and row {row:,} has more "
                    "in column {name}. Export it as CSV or Parquet."
                ).format(most=LONGEST_CELL, row=self._count + row, name=self._names[index])
            )

    def _write(self, columns: list[pyarrow.Array]) -> None:
        first, self._count = self._count + 1, self._count + len(columns[0])
        numbers = joined(pyarrow.array(range(first, self._count + 1)).cast("string"), '"')
        parts = []
        for start, column in zip(self._starts, columns, strict=True):
            parts += [start, numbers, column]
        rows = joined('<row r="', numbers, ">", *parts, "</row>")
        self._rows.writelines(rows.cast("binary").to_pylist())

    def save(self, file: IO[bytes]) -> Iterator[bytes]:
        last = f"{xl_col_to_name(len(self._names) - 1)}{self._count}"
        with self._frame() as frame, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book:
            for name in frame.namelist():
                if name != SHEET:
                    book.writestr(name, frame.read(name))
            before, after = re.split("<row .*</row>", frame.read(SHEET).decode())
            before = re.sub('(?<=<dimension ref=")[^"]+', f"A1:{last}", before)
            is_huge = self._rows.tell() + len(before + after) > ZIP64_LIMIT
            with book.open(SHEET, "w", force_zip64=is_huge) as sheet:
                sheet.write(before.encode())
                for piece in _pieces(self._rows):
                    sheet.write(piece)
                    yield b""
                sheet.write(after.encode())

    def _frame(self) -> ZipFile:
        """The workbook, with one row that uses each style in turn and so gives it its number."""
        file = io.BytesIO()
        with Workbook(file, {"in_memory": True}) as book:
            sheet = book.add_worksheet("Result")
            sheet.freeze_panes(1, 0)
            for column, width in enumerate(self._widths):
                sheet.set_column(column, column, min(60, max(10, width + 3)))
            for column, style in enumerate(STYLES):
                sheet.write_blank(0, column, None, book.add_format(style))
        return ZipFile(file)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, PIECE_BYTES), b"")
