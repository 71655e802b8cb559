"""One worksheet. Whatever Excel would round, shift or compute is written as text."""

# Arrow's stubs lack the plain values that its compute functions take.
# mypy: disable-error-code="call-overload"

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow
from pyarrow import compute, ipc
from xlsxwriter import Workbook  # type: ignore[import-untyped]

from apps.executors.exports.columns import NUMBERS, PLAIN_NUMBER, Kind, texts_of
from apps.executors.failure import Failure
from apps.texts import gettext as _

MOST_ROWS = 1_048_575
MOST_COLUMNS = 16_384
LONGEST_CELL = 32_767
EXACT_DIGITS = 15
LARGEST_EXPONENT = 307
# Excel counts a 29 February 1900, so its earlier dates are a day out.
FIRST_DATE = datetime(1900, 3, 1)  # noqa: DTZ001
MILLISECONDS = re.compile(r"[\d-]{10}( [\d:]{8}(\.\d{1,3}0*)?)?")
NUMBER = re.compile(PLAIN_NUMBER)
STEP_ROWS = 2_000
PIECE_BYTES = 1 << 19


def write(reader: pyarrow.RecordBatchReader, kinds: list[Kind], scratch: Path) -> Iterator[bytes]:
    """Yields nothing but empty pieces until the workbook is whole."""
    with TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        # Set aside first, because writing cells is slow and a refusal should not wait for it.
        _set_aside(reader, folder / "rows")
        options = {"constant_memory": True, "tmpdir": name, "use_zip64": True}
        book = Workbook(folder / "book", options)
        sheet = _Sheet(book, reader.schema.names, kinds)
        with pyarrow.OSFile(str(folder / "rows")) as rows:
            for batch in ipc.open_stream(rows):
                sheet.add(batch)
                yield b""
        sheet.finish()
        book.close()
        with (folder / "book").open("rb") as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")


def _set_aside(reader: pyarrow.RecordBatchReader, path: Path) -> None:
    names, count = reader.schema.names, 0
    if len(names) > MOST_COLUMNS:
        raise Failure(
            _(
                "Excel holds {most:,} columns, and this has more. Export it as CSV or Parquet."
            ).format(most=MOST_COLUMNS)
        )
    schema = pyarrow.schema([(name, "string") for name in names])
    with ipc.new_stream(str(path), schema) as stream:
        for batch in reader:
            if count + len(batch) > MOST_ROWS:
                raise Failure(
                    _(
                        "Excel holds {most:,} rows below the header, and this result has more. "
                        "Export it as CSV or Parquet."
                    ).format(most=MOST_ROWS)
                )
            columns = [texts_of(column) for column in batch.columns]
            for name, texts in zip(names, columns, strict=True):
                # Excel counts a character beyond the basic plane twice.
                pairs = compute.count_substring_regex(texts, r"[\x{10000}-\x{10FFFF}]")
                lengths = compute.add(compute.utf8_length(texts), pairs)
                if (
                    row := compute.index(compute.greater(lengths, LONGEST_CELL), True).as_py()
                ) >= 0:
                    raise Failure(
                        _(
                            "Excel holds {most:,} characters in a cell, and row {row:,} has more "
                            "in column {name}. Export it as CSV or Parquet."
                        ).format(most=LONGEST_CELL, row=count + row + 1, name=name)
                    )
            stream.write_table(pyarrow.table(columns, schema=schema), STEP_ROWS)
            count += len(batch)


class _Sheet:
    def __init__(self, book: Workbook, names: list[str], kinds: list[Kind]) -> None:
        self._book = book
        self._sheet = book.add_worksheet("Result")
        self._kinds = kinds
        self._row = 0
        self._widths = [len(name) + 2 for name in names]
        self._number_formats: dict[str, object] = {}
        # The prefix keeps a cell text when someone edits it.
        self._text = book.add_format({"quote_prefix": True})
        heading = book.add_format({"quote_prefix": True, "bold": True})
        for column, name in enumerate(names):
            self._write_text(column, name, heading)

    def add(self, batch: pyarrow.RecordBatch) -> None:
        columns = [column.to_pylist() for column in batch.columns]
        if not self._row:
            for index, texts in enumerate(columns):
                self._widths[index] = max([self._widths[index], *map(len, filter(None, texts))])
        for cells in zip(*columns, strict=True):
            self._row += 1
            for column, text in enumerate(cells):
                if text is not None and not self._write_typed(column, text):
                    self._write_text(column, text, self._text)

    def finish(self) -> None:
        self._sheet.freeze_panes(1, 0)
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(60, max(10, width + 3)))

    def _write_text(self, column: int, text: str, style: object) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take it for markup of its own.
            self._sheet.write_rich_string(self._row, column, "<", "r", text[2:], style)
        else:
            self._sheet.write_string(self._row, column, text, style)

    def _write_typed(self, column: int, text: str) -> bool:
        kind = self._kinds[column]
        if kind in NUMBERS and NUMBER.match(text) and (kind is Kind.FLOAT or _fits(text)):
            places = len(text.partition(".")[2])
            pattern = "General" if kind is Kind.FLOAT else f"{0:.{min(places, 30)}f}"
            self._sheet.write_number(self._row, column, float(text), self._format(pattern))
        elif kind is Kind.BOOLEAN and text in ("true", "false"):
            self._sheet.write_boolean(self._row, column, text == "true")
        elif kind in (Kind.DATE, Kind.TIMESTAMP) and (moment := _moment(text)):
            clock = " hh:mm:ss" + ".000" * bool(moment.microsecond)
            pattern = "yyyy-mm-dd" + clock * (kind is Kind.TIMESTAMP)
            self._sheet.write_datetime(self._row, column, moment, self._format(pattern))
        else:
            return False
        return True

    def _format(self, pattern: str) -> object:
        if pattern not in self._number_formats:
            self._number_formats[pattern] = self._book.add_format({"num_format": pattern})
        return self._number_formats[pattern]


def _fits(text: str) -> bool:
    """Zeros that end a fraction cost no digits."""
    if len(text) <= EXACT_DIGITS and "e" not in text.lower():
        return True
    number = Decimal(text)
    whole, _, fraction = format(number, "f").lstrip("+-").partition(".")
    digits = (whole + fraction.rstrip("0")).lstrip("0")
    return len(digits) <= EXACT_DIGITS and abs(number.adjusted()) <= LARGEST_EXPONENT


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        if MILLISECONDS.fullmatch(text) and (moment := datetime.fromisoformat(text)) >= FIRST_DATE:
            return moment
    return None
