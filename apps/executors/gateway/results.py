"""A SQL script's result sets, capped and masked, and the variables taken from them."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from apps.executors import limits
from apps.executors.masking import Masker
from apps.executors.variables import checked_value
from apps.sources.session import Cell, Reply

ROWS_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class FirstRow:
    columns: list[str]
    value_types: list[str]
    cells: list[Cell] | None


class Rows:
    """The rows of one result that are kept."""

    def __init__(self, masker: Masker, max_rows: int, room: int, size: int) -> None:
        self._masker = masker
        self._max_rows = max_rows
        self._room = room
        self.size = size
        self.kept: list[list[Cell]] = []
        self.why_cut = ""
        self.masked = self.long_cells = False

    def add(self, rows: list[list[Cell]]) -> None:
        # Most rows need no change, and seeing that for many at once is several times faster.
        texts = list(map(str, chain.from_iterable(rows)))
        text = "\1".join(texts)
        size = len(text) + 3 * len(rows) * len(rows[0])
        fits = self.size + size <= self._room and len(self.kept) + len(rows) <= self._max_rows
        are_short = max(map(len, texts)) <= limits.VALUE_CHARACTERS
        if fits and are_short and not self._must_hide(text):
            self.size += size
            self.kept += rows
            return
        for row in rows:
            if not self.why_cut:
                self._add_row(row)

    def _add_row(self, row: list[Cell]) -> None:
        count = len(self.kept)
        texts = [_text(cell) or "" for cell in row]
        size = sum(map(len, texts)) + 4 * len(texts)
        if count == self._max_rows:
            self.why_cut = f"Only the first {count:,} rows are kept."
        # Even with the total spent, a result keeps its first row.
        elif self.size + size > max(self._room, 0 if count else limits.VALUE_CHARACTERS * 2):
            self.why_cut = f"Only the first {count:,} rows fit the size limit for results."
        else:
            self.size += size
            self.kept.append(list(map(self._storable, row, texts)))

    def _must_change(self, text: str) -> bool:
        return len(text) > limits.VALUE_CHARACTERS or self._must_hide(text)

    def _must_hide(self, text: str) -> bool:
        return "\0" in text or self._masker.finds(text)

    def _storable(self, cell: Cell, text: str) -> Cell:
        if not self._must_change(text):
            return cell
        self.masked |= self._masker.finds(text)
        self.long_cells |= len(text) > limits.VALUE_CHARACTERS
        return self._masker.shorten(text, limits.VALUE_CHARACTERS)


class Results:
    def __init__(self, masker: Masker, outputs: list[dict[str, Any]], max_rows: int) -> None:
        self._masker = masker
        self._outputs = outputs
        self._max_rows = max_rows
        large = max_rows > limits.RESULT_ROWS
        self._room_each = limits.LARGE_RESULT_CHARACTERS if large else limits.RESULT_CHARACTERS
        self._room = limits.ALL_LARGE_RESULTS_CHARACTERS if large else limits.ALL_RESULTS_CHARACTERS
        self._count = 0
        # By number, and under None the last; only those that a variable asks for.
        self._first_rows: dict[int | None, FirstRow] = {}
        self.kept: list[dict[str, Any]] = []

    def add(self, reply: Reply, statement: int) -> str:
        """Read a result set, and return a few words on it for the log."""
        columns = [self._masker.shorten(name, limits.VALUE_CHARACTERS) for name in reply.columns]
        types = [self._masker.shorten(name, limits.VALUE_CHARACTERS) for name in reply.types]
        room = min(self._room_each, self._room)
        rows = Rows(self._masker, self._max_rows, room, sum(map(len, columns + types)))
        first = None
        while not rows.why_cut and (some := list(islice(reply.rows, ROWS_AT_ONCE))):
            first = first or some[0]
            rows.add(some)
        notes = [rows.why_cut] if rows.why_cut else []
        if rows.long_cells:
            notes.append(f"Cells are cut at {limits.VALUE_CHARACTERS:,} characters.")
        if rows.masked or any(map(self._masker.finds, reply.columns + reply.types)):
            notes.append("Secrets are masked.")
        result = {"columns": columns, "types": types, "rows": rows.kept, "statement": statement}
        self._keep(result | {"truncated": bool(rows.why_cut)}, rows.size, notes)
        for spec in self._outputs:
            if spec["output"] in (None, self._count):
                self._first_rows[spec["output"]] = FirstRow(reply.columns, reply.value_types, first)
        return f"{'more than ' if rows.why_cut else ''}{count_rows(len(rows.kept))}"

    def add_figure(self, url: str) -> None:
        fits = len(url) <= self._room
        result = {"columns": [], "types": [], "rows": [], "figure": url if fits else ""}
        notes = [] if fits else ["This figure does not fit the size limit for results."]
        self._keep(result, len(url) if fits else 0, notes)

    def _keep(self, result: dict[str, Any], size: int, notes: list[str]) -> None:
        self._count += 1
        if self._count > limits.RESULT_SETS:
            self.kept.pop()
            notes.append(
                f"This is result {self._count:,}: only the first {limits.RESULT_SETS - 1} "
                "and the last are kept."
            )
        if self._count < limits.RESULT_SETS:
            self._room -= size
        self.kept.append(result | {"note": " ".join(notes)})

    def variables(self) -> list[tuple[str, str, str]]:
        """The name, value and type of each declared variable."""
        variables = []
        for spec in self._outputs:
            value, value_type, why = self._look_up(spec)
            value = checked_value(
                spec["name"], value, spec["default"], self._masker, why_missing=why
            )
            variables.append((spec["name"], value, value_type))
        return variables

    def _look_up(self, spec: dict[str, Any]) -> tuple[str | None, str, str]:
        """The value, its type, and what to say if the value is None."""
        result = self._first_rows.get(spec["output"])
        if result is None:
            return None, "VARCHAR", f"the script has no result {spec['output'] or 'set'}"
        wanted = spec["column"].strip() or spec["name"]
        folded = [name.casefold() for name in result.columns]
        if wanted in result.columns:
            index = result.columns.index(wanted)
        elif wanted.casefold() in folded:
            index = folded.index(wanted.casefold())
        elif len(folded) == 1 and not spec["column"].strip():
            index = 0
        else:
            there = ", ".join(result.columns)
            return None, "VARCHAR", f"the result has no column {wanted}, only {there}"
        value_type = result.value_types[index]
        if result.cells is None:
            return None, value_type, "the result has no row"
        why = f"column {result.columns[index]} is NULL in the first row"
        return _text(result.cells[index]), value_type, why


def count_rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _text(cell: Cell) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    return None if cell is None else str(cell)
