"""Numbers as people write them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from apps.executors.uploads.spelling import NATIVE, plain, remembered

SPELLINGS = ("point", "comma")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if other == "," else ""
    return re.compile(
        rf"(?=[{mark}]?\d)(?P<whole>\d*|{grouped}{lakhs})(?:[{mark}](?P<part>\d+))?"
        r"(?P<power>[eE][-+]?\d{1,3})?",
        re.ASCII,
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_SIGNED = re.compile(r"\((.+)\)|- ?(.+)|(.+)-|\+?(.+)", re.DOTALL)
# Postcodes, telephone numbers, product codes and IP addresses.
_CODE = re.compile(r"-?0\d.*|\+[\d ]{7,}|\d+[eE]\d+|[12]?\d?\d(\.(1\d\d|2[0-4]\d|25[0-5])){3}")


@remembered
def readings(text: str) -> Mapping[str, Decimal]:
    """Its value in each spelling that it can be read in."""
    if text.startswith(NATIVE) or (text.isascii() and text.isdigit()):
        with suppress(InvalidOperation):
            return dict.fromkeys(SPELLINGS, Decimal(text.removeprefix(NATIVE)))
    signed = _SIGNED.fullmatch(plain(text)) if len(text) < 400 else None
    if not signed or not signed.lastindex:
        return {}
    sign = "" if signed.lastindex == 4 else "-"
    found = {}
    for spelling, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(signed[signed.lastindex]):
            whole = re.sub(r"\D", "", match["whole"])
            found[spelling] = Decimal(f"{sign}{whole}.{match['part'] or ''}{match['power'] or ''}")
    return found


def is_code(text: str) -> bool:
    """Whether it would lose something by becoming a number."""
    return bool(_CODE.fullmatch(plain(text)))


def is_amount(text: str) -> bool:
    return bool(readings(text)) and not is_code(text)


def places(number: Decimal) -> int:
    """The digits after the point that are needed."""
    return len(f"{number:f}".partition(".")[2].rstrip("0"))


def prints_back(number: Decimal, nearest: float) -> bool:
    """Whether `nearest`, given as many digits, is that number again."""
    digits = len("".join(map(str, number.as_tuple().digits)).strip("0")) or 1
    return number in (Decimal(repr(nearest)), Decimal(f"{nearest:.{digits - 1}e}"))


def has_unit(text: str) -> bool:
    return bool(re.fullmatch(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+( ?[%€元]| [^\d\s]{1,4})", plain(text)))
