"""What a person can choose about an upload, and its limits."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

MAX_BYTES = 50 * 2**30
# A sheet, or one JSON array, has to be held whole.
MAX_WHOLE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
PIECE_BYTES = 16 * 2**20
MAX_COLUMNS = 2_000
MAX_LINE = 16 * 2**20
MAX_NAME_BYTES = 63

FORMATS = {
    f".{extension}": name
    for name, extensions in {
        "delimited": "csv tsv tab txt",
        "workbook": "xlsx xlsm xlsb xls ods",
        "json": "jsonl ndjson json",
        "parquet": "parquet",
    }.items()
    for extension in extensions.split()
}
ENCODINGS = {
    "utf-8-sig": "UTF-8",
    "gb18030": "GB18030 (GBK, GB2312)",
    "utf-16": "UTF-16",
    "cp950": "Big5",
    "cp932": "Shift JIS",
    "cp949": "EUC-KR",
    "cp1252": "Windows-1252 (Latin-1)",
    "cp1250": "Windows-1250",
    "cp1251": "Windows-1251",
    "mac-roman": "Mac Roman",
}
UTF8 = "utf-8-sig"
# The last is for a file of one column.
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "none": "\x1f"}


def format_of(file_name: str) -> str | None:
    return FORMATS.get(PurePath(file_name).suffix.lower())


@dataclass(frozen=True, slots=True)
class Edit:
    """Changes to one column. What is empty is worked out from the file."""

    name: str = ""
    type: str = ""
    spelling: str = ""
    left_out: bool = False


@dataclass(frozen=True, slots=True)
class Options:
    format: str
    encoding: str = UTF8
    sheet: str = ""
    separator: str = ""
    # The line that has the names, 0 for none.
    header: int | None = None
    # Rows to leave out below the header, and at the end.
    skip: int = 0
    footer: int | None = None
    quotes: bool = True
    pad: bool = False
    tidy: bool = True
    # Texts that stand for no value.
    missing: list[str] = field(default_factory=list)
    # JSON keys that first appear past the sample.
    keys: list[str] = field(default_factory=list)
    # By the column's place in the file.
    edits: dict[int, Edit] = field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Options":
        edits = {int(place): Edit(**edit) for place, edit in fields.get("edits", {}).items()}
        return replace(cls(**fields), edits=edits)
