"""CSV and TSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import duckdb

from apps.executors.failure import Failure
from apps.executors.uploads import numbers
from apps.executors.uploads.grid import HEAD_ROWS, Grid, is_blank
from apps.executors.uploads.options import MAX_LINE, SEPARATORS, UTF8, Options
from apps.executors.uploads.source import Row, text_lines
from apps.sources.drivers.support.tables import literal
from apps.texts import gettext as _

TAIL_BYTES = 2**16
csv.field_size_limit(MAX_LINE)


class Delimited(Grid):
    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        lines = list(islice(text_lines(path, options.encoding), HEAD_ROWS * 2))
        if lines and lines[0].count("\0") > 1:
            raise Failure(
                _(
                    "Line 1 has NUL characters, so the file is UTF-16 or is not text. "
                    "Choose the encoding UTF-16, or give the file its right extension."
                )
            )
        self.separator = options.separator or self._find_separator(lines)
        super().__init__(options)
        self.found["separator"] = self.separator
        self.expected = path.stat().st_size * len(lines) // len("".join(lines).encode())

    def records(self) -> Iterator[Row]:
        return self._split(text_lines(self.path, self.options.encoding), self.separator)

    def last_rows(self) -> list[Row]:
        with self.path.open("rb") as file:
            mark = file.read(2) if self.options.encoding == "utf-16" else b""
            file.seek(max(0, self.path.stat().st_size - TAIL_BYTES))
            # The cut may fall inside a character, or a quoted value.
            text = (mark + file.read()).decode(self.options.encoding, "replace")
        lines = io.StringIO(text, newline="").readlines()[1:][-HEAD_ROWS:]
        for start in range(len(lines)):
            with suppress(Failure):
                rows = self._split(lines[start:], self.separator)
                return [Row(0, row.cells) for row in rows if not is_blank(row)]
        return []

    def query(self, scratch: duckdb.DuckDBPyConnection) -> str | None:
        if self.options.encoding != UTF8 or self.footer or self.options.footer or not self.sample:
            return None
        names = [f"f{place}" for place in range(self.width)]
        quote = literal('"' if self.options.quotes else "")
        reading = (
            f"read_csv({literal(str(self.path))}, auto_detect = false, header = false, "
            f"skip = {self.sample[0].line - 1}, delim = {literal(SEPARATORS[self.separator])}, "
            f"quote = {quote}, escape = {quote}, strict_mode = true, compression = 'none', "
            f"columns = {{{', '.join(f'{name}: varchar' for name in names)}}})"
        )
        cells = [f"f{place} as c{index}" for index, place in enumerate(self.places)]
        filled = (
            f"case when f{self.places[0]} >= '!' then true "
            f"else trim(concat({', '.join(names)}), e' \\t') <> '' end"
        )
        margins = "".join(f" and (f{place} is null or error('no name'))" for place in self._margins)
        query = f"select {', '.join(cells)} from {reading} where ({filled}){margins}"
        return query if self._starts_alike(scratch, query) else None

    def _starts_alike(self, scratch: duckdb.DuckDBPyConnection, query: str) -> bool:
        """DuckDB counts the lines that it skips in its own way."""
        try:
            rows = scratch.execute(f"{query} limit 20").fetchall()
        except duckdb.InvalidInputException:
            return False
        return list(map(_words, rows)) == [_words(row.cells) for row in self.sample[:20]]

    def _split(self, lines: Iterable[str], separator: str) -> Iterator[Row]:
        reader = csv.reader(
            lines,
            delimiter=SEPARATORS[separator],
            quoting=csv.QUOTE_MINIMAL if self.options.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.options.tidy,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error:
            raise Failure(
                _(
                    "Line {line:,} opens a quote that does not close at the end of a "
                    "value. Double any quote inside a value, or untick Quotes enclose "
                    "values."
                ).format(line=line)
            ) from None

    def _find_separator(self, lines: list[str]) -> str:
        """The one that gives most lines the same number of values."""
        filled = [line.strip() for line in lines if line.strip()]
        if filled[1:] and all(map(numbers.readings, filled[1:])) and "," not in filled[0]:
            return "none"

        def fit(separator: str) -> tuple[int, int]:
            widths: Counter[int] = Counter()
            with suppress(Failure):
                for row in self._split(lines, separator):
                    widths[len(row.cells)] += not is_blank(row)
            count, width = max(((n, w) for w, n in widths.items() if w > 1), default=(0, 0))
            few = (count < 3 and count < widths[1]) or count * 4 < widths[1]
            return (0, 0) if few else (count, width)

        fits = {name: fit(name) for name in SEPARATORS}
        best = max(fits, key=fits.__getitem__)
        return best if fits[best][0] else "comma"


def _words(cells: Iterable[str | None]) -> list[str]:
    return [(cell or "").strip() for cell in cells]
