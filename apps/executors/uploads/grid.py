"""Finding the table among the rows of a sheet or a delimited file."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from apps.executors.failure import Failure
from apps.executors.uploads import moments, numbers
from apps.executors.uploads.options import Options
from apps.executors.uploads.source import Row, Source, sample_size, shown, take
from apps.executors.uploads.spelling import Misfit
from apps.texts import gettext as _
from apps.texts import ngettext

HEAD_ROWS = 60
MAX_TITLE_ROWS = 20
MAX_FOOTER = 8
_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|итого|[合总總小共] ?[计計])"
    r"\W*(\(.*\)|[\d,]+ \w+)?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"```|[*#] |\(?[\d,]+ (rows?|records?)\b|(source|notes?|注|备注|说明|(数据)?来源) ?[:\uff1a]"
    r"|(generated|exported|printed) (on|at|by)\b",
    re.IGNORECASE,
)


class Grid(Source):
    """Rows of cells with, perhaps, a title above the table and totals or notes below it."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        head = take(self._filled(), HEAD_ROWS)
        if not head:
            raise Failure(_("The file is empty. Choose one that has rows."))
        header = self._header(head)
        self.header_line = header.line if header else 0
        start = header.line if header else self._first_line(head)
        self._leave_out([row for row in head if row.line < start], _("above the table"))
        self._after = start if header else start - 1
        self._leave_out(list(islice(self._below(), options.skip)), _("below the header"))

        body = self._body()
        rows = take(body, sample_size(max(len(row.cells) for row in head)))
        self.whole = next(body, None) is None
        names = [cell or "" for cell in header.cells] if header else []
        self.width = len(names) or (len(rows[0].cells) if rows else 0)
        self.footer = self._footer(rows if self.whole else self.last_rows(), rows)
        if self.whole and self.footer:
            rows = rows[: -len(self.footer)]
        self._leave_out(self.footer, _("at the end"))
        # A column with neither a name nor a value is only a margin.
        self.places = [
            place
            for place in range(self.width)
            if (names and names[place].strip()) or any(_cell(row, place) for row in rows)
        ]
        self._margins = sorted(set(range(self.width)) - set(self.places))
        self.headings = [names[place] if names else "" for place in self.places]
        self.sample = [self._fitted(row) for row in rows]
        self.found |= {"header": self.header_line, "footer": len(self.footer)}

    def records(self) -> Iterator[Row]:
        raise NotImplementedError

    def last_rows(self) -> list[Row]:
        """Some rows from the end. Their lines are 0 where they are not known."""
        return list(deque(self._body(), HEAD_ROWS))

    def rows(self) -> Iterator[Row]:
        held: deque[Row] = deque()
        count = len(self.footer) if self.options.footer is None else self.options.footer
        for row in self._body():
            held.append(row)
            if len(held) > count:
                yield self._fitted(held.popleft())
        if self.options.footer is None and [r.cells for r in held] != [
            r.cells for r in self.footer
        ]:
            yield from map(self._fitted, held)

    def _filled(self) -> Iterator[Row]:
        return (row for row in self.records() if not is_blank(row))

    def _below(self) -> Iterator[Row]:
        return (row for row in self._filled() if row.line > self._after)

    def _body(self) -> Iterator[Row]:
        return islice(self._below(), self.options.skip, None)

    def _header(self, head: list[Row]) -> Row | None:
        line = self.options.header
        if line is None:
            header = find_header(head)
            if not header:
                self.notes.append(
                    _("No line looks like a header. If one is, give it as Header line.")
                )
            return header
        if line == 0:
            return None
        row = next((row for row in self._filled() if row.line >= line), None)
        if not row or row.line != line:
            raise Failure(
                _("{where} is empty. Give another Header line.").format(where=self.at(line))
            )
        return row

    def _first_line(self, head: list[Row]) -> int:
        return head[0].line if self.options.header == 0 else head[_top(head)].line

    def _footer(self, last: list[Row], rows: list[Row]) -> list[Row]:
        if self.options.footer is not None:
            return last[-self.options.footer :] if self.options.footer else []
        count = 0
        while count < min(MAX_FOOTER, len(last) - 1) and self._is_remark(last[-count - 1], rows):
            count += 1
        return last[len(last) - count :]

    def _is_remark(self, row: Row, rows: list[Row]) -> bool:
        first, *others = _texts(row)
        if _TOTAL.fullmatch(first):
            # Where rows higher up say so too, it is one of the column's values.
            repeated = any(_texts(above)[0] == first for above in rows[:-MAX_FOOTER])
            return bool(others) and all(map(is_value, others)) and not repeated
        if others or not _cell(row, 0) or is_value(first):
            return False
        if self.width == 1:
            return first == "```"
        under_values = all(is_value(_cell(above, 0)) for above in rows[: len(rows) // 2][:20])
        return bool(_NOTE.match(first)) or (" " in first and (under_values or len(row.cells) == 1))

    def _leave_out(self, rows: list[Row], where: str) -> None:
        for row in rows[:MAX_FOOTER]:
            line = self.at(row.line) if row.line else _("A line")
            note = _("{line}, {where}, is left out: {text}.")
            self.notes.append(
                note.format(line=line, where=where, text=shown(" ".join(_texts(row))))
            )
        if len(rows) > MAX_FOOTER:
            self.notes.append(
                _("So are {count:,} more {where}.").format(
                    count=len(rows) - MAX_FOOTER, where=where
                )
            )

    def _fitted(self, row: Row) -> Row:
        cells = row.cells
        if len(cells) != self.width:
            short = len(cells) <= max(self.places, default=0) and not self.options.pad
            if short or any(_cell(row, place) for place in range(self.width, len(cells))):
                fix = (
                    _("tick Fill short rows")
                    if short
                    else _("put quotes round a value that has a separator")
                )
                message = ngettext(
                    "{where} has {count} value where the table has {width}: {text}. "
                    "Correct it, {fix}, or choose another Separator or Header line.",
                    "{where} has {count} values where the table has {width}: {text}. "
                    "Correct it, {fix}, or choose another Separator or Header line.",
                    len(cells),
                )
                raise Failure(
                    message.format(
                        where=self.at(row.line),
                        count=len(cells),
                        width=self.width,
                        text=shown(" | ".join(_texts(row))),
                        fix=fix,
                    )
                )
            cells = [*cells, *[None] * (self.width - len(cells))]
        for place in self._margins:
            if value := _cell(row, place):
                raise Failure(
                    _(
                        "{where} has {text} in column {number}, which has no name. "
                        "Name the column in the file, or remove the value."
                    ).format(where=self.at(row.line), text=shown(value), number=place + 1)
                )
        return Row(row.line, [cells[place] or None for place in self.places])


def is_blank(row: Row) -> bool:
    return not "".join(filter(None, row.cells)).strip(" \t")


def is_value(text: str) -> bool:
    """Whether it is a number or a date."""
    try:
        return bool(numbers.readings(text) or moments.readings(text))
    except Misfit:
        return True


def find_header(head: list[Row]) -> Row | None:
    top = _top(head)
    if _is_names(head[top]):
        return head[top]
    # A header with few names is not among the full rows.
    above = head[top - 1] if top else None
    if above and len(above.cells) == len(head[top].cells) and _is_names(above):
        adjoins = above.line + 1 == head[top].line
        return above if adjoins or len(_texts(above)) > 1 else None
    # Dates or numbers as names, as in a pivot table: some column has numbers below something else.
    columns = zip(*(row.cells for row in head[top : top + 4]), strict=False)
    for name, *below in columns:
        numeric = below and all(numbers.readings(cell or "") for cell in below)
        if name and numeric and not numbers.readings(name):
            return head[top]
    return None


def _top(head: list[Row]) -> int:
    """The first row that is part of the table, and no title, export detail or group of names."""
    counts = [len(_texts(row)) for row in head]
    wordy = [_is_names(row) for row in head]
    usual = sorted(counts)[len(counts) // 2]
    has_values = sum(wordy) * 2 <= len(wordy) + 2 and not wordy[-1]

    def gives_way(index: int) -> bool:
        """Whether a fuller row of words, soon after it, is the header."""
        for later in range(index, min(index + MAX_TITLE_ROWS, len(head))):
            if counts[later] >= usual and not wordy[later]:
                return False
            if wordy[later] and counts[later] > counts[index]:
                break
        else:
            return False
        row, fuller = head[index], head[later]
        if fuller.line - row.line > later - index or (counts[index] == 1 and usual > 2):
            return True
        if len(row.cells) < len(fuller.cells):
            return has_values or counts[later] <= usual
        # An export's index column has no name. In a table of words, any row may be the fuller.
        unnamed_index = counts[later] - counts[index] == 1 and not _cell(row, 0)
        return has_values and not unnamed_index

    return next((i for i, count in enumerate(counts) if count * 2 > usual and not gives_way(i)), 0)


def _is_names(row: Row) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", text) or not is_value(text) for text in _texts(row))


def _texts(row: Row) -> list[str]:
    return [cell.strip(" \t") for cell in row.cells if cell and cell.strip(" \t")]


def _cell(row: Row, place: int) -> str:
    return (row.cells[place] or "").strip() if place < len(row.cells) else ""
