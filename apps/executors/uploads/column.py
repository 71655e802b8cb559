"""A column to load, and the exact value of each of its texts."""

import re
import struct
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

from apps.executors.uploads import moments, numbers
from apps.executors.uploads.spelling import NATIVE, Misfit, plain, the_reading
from apps.texts import gettext as _
from apps.texts import gettext_noop

TEXT = "VARCHAR"
NUMBERS = ("BIGINT", "DOUBLE", "FLOAT", "DECIMAL")
MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMPTZ")
_ARROW: dict[str, pa.DataType] = {
    TEXT: pa.string(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "FLOAT": pa.float32(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
}
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "是"], True)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0", "否"], False)
_ENDLESS = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
# CJK compatibility ideographs. People's names use them, and NFC would put others in their place.
NAME_CHARACTERS = "\uf900-\ufaff\U0002f800-\U0002fa1f"
_OTHER_CHARACTERS = re.compile(f"[^{NAME_CHARACTERS}]+")


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    precision: int = 0
    # Digits after the point, of a decimal or of the seconds.
    scale: int = 6
    # What a table's own column has room for: whole numbers, or so many characters.
    bounds: range = range(-(2**63), 2**63)
    length: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Type | None":
        text = text.upper().replace(" ", "")
        if match := re.fullmatch(r"DECIMAL\((\d\d?),(\d\d?)\)", text):
            precision, scale = int(match[1]), int(match[2])
            return cls("DECIMAL", precision, scale) if max(scale, 1) <= precision <= 38 else None
        return cls(text) if text in _ARROW else None

    def __str__(self) -> str:
        return f"DECIMAL({self.precision},{self.scale})" if self.precision else self.name

    @property
    def arrow(self) -> pa.DataType:
        return pa.decimal128(self.precision, self.scale) if self.precision else _ARROW[self.name]


@dataclass(frozen=True, slots=True)
class Column:
    place: int
    name: str
    # None keeps the type that the file itself gives it.
    type: Type | None
    spelling: str = ""
    # The type was asked for, so 007 may become 7.
    chosen: bool = False
    tidy: bool = True
    missing: tuple[str, ...] = ()
    timezone: str = "UTC"
    keeps_nan: bool = True
    # Whether the format can tell an empty text from no value.
    keeps_blanks: bool = True

    def value(self, text: str) -> object:
        """Raises Misfit rather than round, cut or guess."""
        assert self.type
        bare = text.removeprefix(NATIVE)
        if bare.strip(" ") in self.missing:
            return None
        if self.type.name == TEXT:
            kept = _composed(bare.strip(" ")) if self.tidy else bare
            if self.type.length and len(kept) > self.type.length:
                raise Misfit(
                    _("is longer than the column's {most:,} characters").format(
                        most=self.type.length
                    )
                )
            return kept if kept or self.keeps_blanks else None
        if not bare.strip():
            return None
        if self.type.name in NUMBERS:
            return self._number(text, self.type)
        if self.type.name in MOMENTS:
            return self._moment(text, self.type)
        if self.type.name == "TIME":
            try:
                return _within(moments.clock(text), self.type)
            except ValueError:
                raise Misfit(_("is not a time of day")) from None
        if (truth := _TRUTHS.get(plain(text).lower())) is None:
            raise Misfit(_("is neither true nor false"))
        return truth

    def _number(self, text: str, kind: Type) -> object:
        floating = kind.name in ("DOUBLE", "FLOAT")
        if floating and _ENDLESS.fullmatch(plain(text)):
            if not self.keeps_nan:
                raise Misfit(_("is not a number that this database keeps"))
            return float(plain(text))
        number = the_reading(numbers.readings(text), self.spelling, gettext_noop("a number"))
        if not self.chosen and numbers.is_code(text):
            raise Misfit(_("looks like a code, which a number would change"))
        if floating:
            nearest = float(number)
            if kind.name == "FLOAT":
                nearest = (
                    struct.unpack("f", struct.pack("f", nearest))[0] if abs(nearest) < 3e38 else 0
                )
            if not numbers.prints_back(number, nearest):
                raise Misfit(_("has more digits than {kind} keeps").format(kind=kind))
            return nearest
        if kind.name == "BIGINT":
            if numbers.places(number):
                raise Misfit(_("is not a whole number"))
            if int(number) not in kind.bounds:
                raise Misfit(
                    _("is not between {least:,} and {most:,}").format(
                        least=kind.bounds[0], most=kind.bounds[-1]
                    )
                )
            return int(number)
        if numbers.places(number) > kind.scale:
            raise Misfit(_("has more decimal places than {kind} keeps").format(kind=kind))
        if number.copy_abs() >= 10 ** (kind.precision - kind.scale):
            raise Misfit(_("is too large for {kind}").format(kind=kind))
        return Decimal(f"{number:.{kind.scale}f}")

    def _moment(self, text: str, kind: Type) -> object:
        if self.spelling != moments.SERIAL:
            moment = the_reading(moments.readings(text), self.spelling, gettext_noop("a date"))
        else:
            moment = moments.from_serial(text) or the_reading(
                moments.readings(text), "", gettext_noop("a date")
            )
        _within(moment.time(), kind)
        if kind.name == "TIMESTAMPTZ":
            return moment if moment.tzinfo else self._placed(moment)
        if moment.tzinfo:
            raise Misfit(_("has a time zone, which {kind} would drop").format(kind=kind))
        if kind.name == "TIMESTAMP":
            return moment
        if moment.time() != time():
            raise Misfit(_("has a time of day, which DATE would drop"))
        return moment.date()

    def _placed(self, moment: datetime) -> datetime:
        zoned = moment.replace(tzinfo=ZoneInfo(self.timezone))
        if zoned.utcoffset() != zoned.replace(fold=1).utcoffset():
            raise Misfit(
                _("has no offset, and the clocks change then in {timezone}").format(
                    timezone=self.timezone
                )
            )
        return zoned.astimezone(UTC) if 1 < zoned.year < 9999 else zoned


def _composed(text: str) -> str:
    if unicodedata.is_normalized("NFC", text):
        return text
    return _OTHER_CHARACTERS.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)


def _within(at: time, kind: Type) -> time:
    if at.microsecond % 10 ** (6 - kind.scale):
        raise Misfit(_("has a finer fraction of a second than the column keeps"))
    return at
