"""What every format's reader provides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from apps.executors.failure import Failure
from apps.executors.uploads.options import ENCODINGS, MAX_COLUMNS, MAX_LINE, MAX_WHOLE_BYTES
from apps.executors.uploads.spelling import NATIVE
from apps.texts import gettext as _
from apps.texts import gettext_noop

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SAMPLE_ROWS = 5_000
SAMPLE_CELLS = 50_000
BATCH_CELLS = 400_000
MAX_CHARACTERS = 16 * 2**20
LINE = gettext_noop("Line {number:,}")
ROW = gettext_noop("Row {number:,}")
ITEM = gettext_noop("Item {number:,}")


class Row(NamedTuple):
    line: int
    cells: Sequence[str | None]


class Batch(NamedTuple):
    """Its columns are named c0, c1 and so on."""

    lines: Sequence[int]
    table: pa.Table


@dataclass(slots=True)
class Source:
    """Opening one reads only as much of the file as the sample needs."""

    headings: list[str] = field(default_factory=list)
    sample: list[Row] = field(default_factory=list)
    # Whether the sample is all of it, and else about how many rows there are.
    whole: bool = True
    expected: int = 0
    # What was left out or decided, for the person to check.
    notes: list[str] = field(default_factory=list)
    # Options as they were worked out.
    found: dict[str, object] = field(default_factory=dict)
    # What a message calls a line.
    unit: str = LINE
    # The format's own word on its columns: their types, that they are not numbers, their spelling.
    types: list[str] = field(default_factory=list)
    quoted: set[int] = field(default_factory=set)
    spelling: str = ""

    def at(self, line: int) -> str:
        return _(self.unit).format(number=line)

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError

    def batches(self, scratch: "DuckDBPyConnection") -> Iterator[Batch]:
        """Every row, carefully. A line that does not fit is refused by its number."""
        rows = self.rows()
        while some := take(rows, BATCH_CELLS // len(self.headings)):
            yield batch_of(some, len(self.headings))

    def sample_batch(self, count: int) -> Batch:
        return batch_of(self.sample[:count], len(self.headings))

    def query(self, scratch: "DuckDBPyConnection") -> str | None:
        """SQL for the same rows, if DuckDB can read them unaided. It fails on anything odd."""
        return None


def batch_of(rows: list[Row], width: int) -> Batch:
    columns = list(zip(*(row.cells for row in rows), strict=True)) or [()] * width
    arrays = {f"c{place}": pa.array(cells, pa.string()) for place, cells in enumerate(columns)}
    return Batch([row.line for row in rows], pa.table(arrays))


def take(rows: Iterable[Row], count: int) -> list[Row]:
    """The next rows, fewer if they are very long."""
    taken, room = [], MAX_CHARACTERS
    for row in islice(rows, count):
        taken.append(row)
        room -= sum(map(len, filter(None, row.cells)))
        if room < 0:
            break
    return taken


def sample_size(width: int) -> int:
    if width > MAX_COLUMNS:
        raise Failure(
            _("The file has {width:,} columns. At most {most:,} can be loaded.").format(
                width=width, most=MAX_COLUMNS
            )
        )
    return min(SAMPLE_ROWS, max(100, SAMPLE_CELLS // max(width, 1)))


def require_small(path: Path, refusal: str) -> None:
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise Failure(refusal.format(most=MAX_WHOLE_BYTES >> 20))


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    number = 1
    with path.open(encoding=encoding, newline="") as file:
        try:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    message = _("Line {number:,} is longer than {most} MB. Shorten it.").format(
                        number=number, most=MAX_LINE >> 20
                    )
                    raise Failure(message)
                yield line
                number += 1
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            raise Failure(
                _(
                    "Line {number:,} is not {encoding} text. Choose the encoding that the"
                    " file was saved in."
                ).format(number=number, encoding=ENCODINGS[encoding])
            ) from None


def shown(text: str) -> str:
    text = text.replace(NATIVE, "").strip()
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"
