"""Excel and OpenDocument sheets."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from apps.executors.failure import Failure
from apps.executors.uploads.grid import Grid
from apps.executors.uploads.options import MAX_UNPACKED_BYTES, Options
from apps.executors.uploads.source import ROW, Row, require_small, shown
from apps.executors.uploads.spelling import NATIVE
from apps.texts import gettext as _


class Sheet(Grid):
    def __init__(self, book: CalamineWorkbook, names: list[str], options: Options) -> None:
        self.sheet = _choose(book, names, options.sheet)
        super().__init__(options)
        self.found |= {"sheet": self.sheet.name, "sheets": names}
        self.expected = self.sheet.height

    def records(self) -> Iterator[Row]:
        self.unit = ROW
        if self.sheet.start:
            rows: Iterator[Sequence[object]] = self.sheet.iter_rows(preserve_errors=True)
            for line, cells in enumerate(rows, 1):
                yield Row(line, [_text(cell) for cell in cells])


def open_sheet(path: Path, options: Options) -> Sheet:
    require_small(path, _("A workbook may be at most {most} MB. Save it as CSV."))
    _require_small_unpacked(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        return Sheet(book, [sheet.name for sheet in sheets], options)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise Failure(
                _("The sheet spans too many cells. Clear any stray cell far from the table.")
            ) from None
        raise Failure(
            _(
                "The file cannot be read as a workbook ({error}). Save it again, without "
                "a password."
            ).format(error=error)
        ) from None


def _require_small_unpacked(path: Path) -> None:
    # An .xls file is no archive, and calamine says what is wrong with a broken one.
    with suppress(BadZipFile), ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 30
            raise Failure(
                _("The workbook unpacks to more than {limit} GB. Save the sheet as CSV.").format(
                    limit=limit
                )
            )


def _choose(book: CalamineWorkbook, names: list[str], wanted: str) -> CalamineSheet:
    """Unless one is wanted, the first that holds a table rather than notes."""
    if wanted and wanted not in names:
        raise Failure(
            _("The workbook has no sheet {wanted}. Choose another.").format(wanted=shown(wanted))
        )
    first = None
    for name in [wanted] if wanted else names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.width > 1 and sheet.height > 1:
            return sheet
        first = first or (sheet if sheet.start else None)
    if not first:
        raise Failure(_("The sheet is empty. Choose one that has rows."))
    return first


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{NATIVE}{cell!r}"
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.value if isinstance(cell, CellError) else str(cell)
