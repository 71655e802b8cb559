"""A SQL script's result sets, capped and masked, and the variables taken from them."""

from dataclasses import dataclass
from typing import Any

from apps.executors import limits
from apps.executors.masking import Masker
from apps.executors.variables import checked_value
from apps.sources.session import Cell, Reply


@dataclass(frozen=True, slots=True)
class FirstRow:
    columns: list[str]
    value_types: list[str]
    cells: list[Cell] | None


class Results:
    def __init__(self, masker: Masker, outputs: list[dict[str, Any]]) -> None:
        self._masker = masker
        self._outputs = outputs
        self._count = 0
        # By number, and under None the last; only those that a variable asks for.
        self._first_rows: dict[int | None, FirstRow] = {}
        self._spent = 0
        self.kept: list[dict[str, Any]] = []

    def add(self, reply: Reply) -> str:
        """Read a result set, and return a few words on it for the log."""
        self._count += 1
        # Even with the total spent, a result keeps its first row.
        room = min(limits.RESULT_CHARACTERS, limits.ALL_RESULTS_CHARACTERS - self._spent)
        columns = [self._masker.shorten(name, limits.VALUE_CHARACTERS) for name in reply.columns]
        types = [self._masker.shorten(name, limits.VALUE_CHARACTERS) for name in reply.types]
        masked = any(map(self._masker.finds, reply.columns + reply.types))
        size = sum(map(len, columns + types))
        rows: list[list[Cell]] = []
        first = None
        notes = []
        long_cells = False
        for row in reply.rows:
            first = first or row
            if len(rows) == limits.RESULT_ROWS:
                notes.append(f"Only the first {len(rows):,} rows are kept.")
                break
            texts = [_text(cell) or "" for cell in row]
            row_size = sum(map(len, texts)) + 4 * len(texts)
            if size + row_size > max(room, 0 if rows else limits.VALUE_CHARACTERS * 2):
                notes.append(f"Only the first {len(rows):,} rows fit the size limit for results.")
                break
            size += row_size
            for index, text in enumerate(texts):
                secret = self._masker.finds(text)
                too_long = len(text) > limits.VALUE_CHARACTERS
                if secret or too_long or "\0" in text:
                    row = row.copy() if row is first else row
                    row[index] = self._masker.shorten(text, limits.VALUE_CHARACTERS)
                    masked, long_cells = masked or secret, long_cells or too_long
            rows.append(row)
        truncated = bool(notes)
        if long_cells:
            notes.append(f"Cells are cut at {limits.VALUE_CHARACTERS:,} characters.")
        if masked:
            notes.append("Secrets are masked.")
        if self._count > limits.RESULT_SETS:
            self.kept.pop()
            notes.append(
                f"This is result {self._count:,}: only the first {limits.RESULT_SETS - 1} "
                "and the last are kept."
            )
        if self._count < limits.RESULT_SETS:
            self._spent += size
        self.kept.append(
            {
                "columns": columns,
                "types": types,
                "rows": rows,
                "truncated": truncated,
                "note": " ".join(notes),
            }
        )
        for spec in self._outputs:
            if spec["output"] in (None, self._count):
                self._first_rows[spec["output"]] = FirstRow(reply.columns, reply.value_types, first)
        return f"{'more than ' if truncated else ''}{count_rows(len(rows))}"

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
