"""What reading numbers and reading dates have in common."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from apps.texts import gettext as _

T = TypeVar("T")

# Before a number that a workbook stored as one, and so cannot be spelt another way.
NATIVE = "\ufdd0"
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Full-width forms.
_PLAIN |= dict.fromkeys([0xA0, 0x2009, 0x202F, 0x3000], ord(" "))
_PLAIN |= dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], ord("-")) | {0x2019: ord("'")}

# Planning reads each text of the sample four times. This holds them all, until the errand ends.
remembered = lru_cache(maxsize=2**16)


class Misfit(Exception):
    """A text is not a value of its type. The message ends a sentence that starts with the text."""


class Ambiguous(Misfit):
    def __init__(self, readings: Mapping[str, object]) -> None:
        self.readings = {
            name: str(value).removesuffix(" 00:00:00") for name, value in readings.items()
        }
        values = _(" or ").join(dict.fromkeys(self.readings.values()))
        super().__init__(_("could be {values}").format(values=values))


def plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_PLAIN)).strip()


def the_reading(readings: Mapping[str, T], spelling: str, noun: str) -> T:
    """The reading in that spelling or, without one, the reading that all spellings agree on."""
    if spelling in readings:
        return readings[spelling]
    if not readings:
        raise Misfit(_("is not {noun}").format(noun=_(noun)))
    if spelling:
        raise Misfit(_("is not {noun} in the column's spelling").format(noun=_(noun)))
    first, *others = readings.values()
    if any(other != first for other in others):
        raise Ambiguous(readings)
    return first
