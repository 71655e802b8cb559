"""What will be loaded: the file's sample, the person's choices and the table, put together."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from apps.executors.uploads import inference, moments, numbers
from apps.executors.uploads.column import MOMENTS, NUMBERS, TEXT, Column, Type
from apps.executors.uploads.converting import complaint
from apps.executors.uploads.delimited import Delimited
from apps.executors.uploads.destination import Destination, type_for
from apps.executors.uploads.json_lines import JsonLines
from apps.executors.uploads.options import MAX_NAME_BYTES, Edit, Options
from apps.executors.uploads.parquet import Parquet
from apps.executors.uploads.source import Source, shown
from apps.executors.uploads.spelling import NATIVE, Ambiguous, Misfit
from apps.executors.uploads.workbook import open_sheet
from apps.texts import gettext as _

_DATE_WORD = re.compile(r"(^|_)(date|day|at|time|dt)($|_)|日期|时间")
_SERIAL = re.compile(rf"{NATIVE}?[2-5]\d{{4}}([.,]\d+)?")


def open_source(path: Path, options: Options, scratch: duckdb.DuckDBPyConnection) -> Source:
    if options.format == "parquet":
        return Parquet(path, scratch)
    if options.format == "workbook":
        return open_sheet(path, options)
    return JsonLines(path, options) if options.format == "json" else Delimited(path, options)


@dataclass(slots=True)
class Plan:
    source: Source
    options: Options
    destination: Destination
    timezone: str
    # All of the file's, also those that are left out.
    columns: list[Column] = field(init=False)
    notes: list[str] = field(init=False)
    # What stands in the way: a message, perhaps with a column's place and its readings.
    problems: list[dict[str, Any]] = field(init=False, default_factory=list)
    _lines: list[dict[str, int]] = field(init=False)

    def __post_init__(self) -> None:
        self.notes = list(self.source.notes)
        self._lines = [self._sample_of(place) for place in range(len(self.source.headings))]
        self._check_destination()
        names = inference.distinct_names(self.source.headings)
        self.columns = self._spelt([self._column(*pair) for pair in enumerate(names)])
        self.columns = [self._narrowed(column) for column in self.columns]
        self._check_names()
        for column in self.loaded:
            self._check_values(column)
        if not self.source.sample:
            self.notes.append(_("The file has no rows below its header."))

    @property
    def loaded(self) -> list[Column]:
        return [column for column in self.columns if not self.edit(column.place).left_out]

    @property
    def appending(self) -> bool:
        return self.destination.mode == "append" and self.destination.existing is not None

    def edit(self, place: int) -> Edit:
        return self.options.edits.get(place, Edit())

    def _sample_of(self, place: int) -> dict[str, int]:
        """Each text of the column, with the first line that has it."""
        lines: dict[str, int] = {}
        for line, cells in self.source.sample:
            text = cells[place]
            if text and text.strip() and text.strip(" ") not in self.options.missing:
                lines.setdefault(text, line)
        return lines

    def _refuse(self, message: str, **more: object) -> None:
        self.problems.append({"message": message, **more})

    def _check_destination(self) -> None:
        existing, mode, name = (
            self.destination.existing,
            self.destination.mode,
            self.destination.table,
        )
        if existing and existing.kind != "table":
            self._refuse(_("{name} is a view. Give another name.").format(name=name))
        elif existing and mode == "create":
            self._refuse(
                _(
                    "{name} exists already. Give another name, or append to it or replace it."
                ).format(name=name)
            )
        elif not existing and mode != "create":
            message = (
                _("There is no table {name} to append. Correct the name, or create it.")
                if mode == "append"
                else _("There is no table {name} to replace. Correct the name, or create it.")
            )
            self._refuse(message.format(name=name))

    def _column(self, place: int, suggested: str) -> Column:
        edit, source = self.edit(place), self.source
        own = source.types[place] if source.types else ""
        column = Column(
            place,
            edit.name.strip() or suggested,
            None,
            tidy=self.options.tidy and not own,
            missing=tuple(self.options.missing),
            timezone=self.timezone,
            keeps_blanks=self.options.format in ("json", "parquet"),
            keeps_nan=self.destination.dialect not in ("sqlite", "mysql"),
        )
        if edit.left_out:
            return replace(column, type=None if own else Type(TEXT))
        if self.appending:
            return self._appended(column, own)
        if edit.type and edit.type != own:
            if kind := Type.parse(edit.type):
                return replace(column, type=kind, chosen=True)
            message = _(
                "{type} is not a type. Choose one from the list, like DECIMAL(18,2)."
            ).format(type=shown(edit.type))
            self._refuse(message, place=place)
        if own:
            return replace(column, type=self._instead_of(own))
        guess = self._guess(column)
        self._explain(column, guess)
        return replace(column, type=guess.type)

    def _instead_of(self, own: str) -> Type | None:
        # Other databases would cut nanoseconds without a word.
        if own == "TIMESTAMP_NS" and self.destination.dialect != "duckdb":
            return Type("TIMESTAMP")
        return Type(TEXT) if own == '"NULL"' else None

    def _guess(self, column: Column) -> inference.Guess:
        texts = list(self._lines[column.place])
        return inference.guess(column, texts, may_be_number=column.place not in self.source.quoted)

    def _explain(self, column: Column, guess: inference.Guess) -> None:
        lines = self._lines[column.place]
        if guess.obstacle and not numbers.is_code(guess.obstacle):
            line = lines[guess.obstacle]
            fix = _("For another type, correct it or list it under Read as empty.")
            if line == self.source.sample[0].line and "header" in self.source.found:
                fix += " " + _("If the whole row is no data, set Rows to skip.")
            self.notes.append(
                _("{name} is text, because {text} in {where} {misfit}. {fix}").format(
                    name=column.name,
                    text=shown(guess.obstacle),
                    where=self.source.at(line).lower(),
                    misfit=guess.cause,
                    fix=fix,
                )
            )
        elif column.place in self.source.quoted and lines and all(map(numbers.is_amount, lines)):
            self.notes.append(
                _(
                    "{name} is text, because its numbers are in quotes. To load "
                    "numbers, choose a type for it."
                ).format(name=column.name)
            )
        elif guess.type.name == TEXT and lines and all(map(numbers.has_unit, lines)):
            self.notes.append(
                _(
                    "{name} is text, because its numbers have a unit, like {text}. "
                    "To load numbers, remove the unit."
                ).format(name=column.name, text=shown(next(iter(lines))))
            )
        elif (
            guess.type.name in NUMBERS
            and _DATE_WORD.search(column.name)
            and all(map(_SERIAL.fullmatch, lines))
        ):
            self.notes.append(
                _(
                    "{name} may hold Excel's day numbers, like {text}. "
                    "For dates, choose DATE or TIMESTAMP, with the spelling Excel day number."
                ).format(name=column.name, text=shown(next(iter(lines))))
            )

    def _appended(self, column: Column, own: str) -> Column:
        """It takes the name and the type of the table's column."""
        table = self.destination.existing
        assert table
        given = self.edit(column.place).name.strip() or self.source.headings[column.place]
        alike = [c for c in table.columns if c.name == given]
        alike = alike if self._is_first(given, column) else []
        alike += [c for c in table.columns if c.name.lower() == column.name.lower()]
        alike += [c for c in table.columns if inference.sql_name(c.name) == column.name]
        if not alike:
            message = _("{table} has no column {column}. Rename it, or leave it out.").format(
                table=table.name, column=column.name
            )
            self._refuse(message, place=column.place)
            return replace(column, type=None if own else Type(TEXT))
        kind = type_for(alike[0].type, self.destination.dialect, self._guess(column).type)
        if own and (not kind or kind == Type.parse(own)):
            return replace(column, name=alike[0].name)
        return replace(column, name=alike[0].name, type=kind or Type(TEXT), chosen=True)

    def _is_first(self, heading: str, column: Column) -> bool:
        return (
            bool(self.edit(column.place).name)
            or heading not in self.source.headings[: column.place]
        )

    def _spelt(self, columns: list[Column]) -> list[Column]:
        """A column that leaves its spelling open takes the one that the others all prove."""
        fitting = [
            inference.spellings(c.type, list(self._lines[c.place])) if c.type else None
            for c in columns
        ]
        proven = {next(iter(own)) for own in fitting if own and len(own) == 1}
        spelt = []
        for column, own in zip(columns, fitting, strict=True):
            allowed = spellings_of(column)
            shared = proven.intersection(allowed)
            if self.source.spelling in allowed and column.place not in self.source.quoted:
                shared = {self.source.spelling}
            if own is not None:
                shared = own if len(own) <= 1 else own & shared if len(shared) == 1 else set()
            spelling = next(iter(shared)) if len(shared) == 1 else ""
            chosen = self.edit(column.place).spelling
            spelt.append(replace(column, spelling=chosen if chosen in allowed else spelling))
        return spelt

    def _narrowed(self, column: Column) -> Column:
        """Only its spelling tells whether 1,200 is a whole number."""
        if column.chosen or column.type != Type("DOUBLE"):
            return column
        # Programs write 12.0 for a whole number, but rows past the sample may go on with 12.5.
        exponents = (0, -1) if self.source.whole else (0,)
        for text in self._lines[column.place]:
            number = numbers.readings(text).get(column.spelling)
            if (
                number is None
                or numbers.places(number)
                or number.as_tuple().exponent not in exponents
            ):
                return column
        return replace(column, type=Type("BIGINT"))

    def _check_names(self) -> None:
        counts = Counter(column.name.lower() for column in self.loaded)
        if not counts:
            self._refuse(_("Every column is left out. Tick at least one."))
        for column in self.loaded:
            if counts.pop(column.name.lower(), 0) > 1:
                self._refuse(
                    _("Two columns are named {name}. Rename one.").format(name=column.name),
                    place=column.place,
                )
            elif len(column.name.encode()) > MAX_NAME_BYTES and not self.appending:
                message = _("{name} is longer than {most} bytes. Shorten it.").format(
                    name=shown(column.name), most=MAX_NAME_BYTES
                )
                self._refuse(message, place=column.place)
        if self.appending and self.destination.existing:
            given = {column.name for column in self.loaded}
            if absent := [c.name for c in self.destination.existing.columns if c.name not in given]:
                self.notes.append(
                    _("Not in the file, so empty or at their default: {absent}.").format(
                        absent=", ".join(absent)
                    )
                )

    def _check_values(self, column: Column) -> None:
        if not column.type or column.type == Type(TEXT):
            return
        for text, line in self._lines[column.place].items():
            try:
                column.value(text)
            except Misfit as misfit:
                message = complaint(self.source.at(line), column, text, misfit, self.appending)
                readings = misfit.readings if isinstance(misfit, Ambiguous) else {}
                self._refuse(message, place=column.place, readings=readings)
                return


def spellings_of(column: Column) -> tuple[str, ...]:
    name = column.type.name if column.type else ""
    if name in MOMENTS:
        return (*moments.ORDERS, moments.SERIAL)
    return numbers.SPELLINGS if name in NUMBERS else ()
