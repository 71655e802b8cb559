"""Date patterns such as yyyy-MM-dd."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from apps.params.slips import Slip

_FIELDS: dict[str, Callable[[datetime], str]] = {
    "yyyy": lambda t: f"{t.year:04}",
    "yy": lambda t: f"{t.year % 100:02}",
    "MM": lambda t: f"{t.month:02}",
    "M": lambda t: str(t.month),
    "dd": lambda t: f"{t.day:02}",
    "d": lambda t: str(t.day),
    "HH": lambda t: f"{t.hour:02}",
    "H": lambda t: str(t.hour),
    "mm": lambda t: f"{t.minute:02}",
    "ss": lambda t: f"{t.second:02}",
    "SSS": lambda t: f"{t.microsecond // 1000:03}",
    "ZZ": lambda t: f"{t:%z}"[:3] + ":" + f"{t:%z}"[3:5],
    "Z": lambda t: f"{t:%z}"[:5],
}
# How other tools spell the same fields.
_FOREIGN = {
    **dict.fromkeys(("YYYY", "yyy", "YYY", "y", "Y", "%Y"), "yyyy"),
    **dict.fromkeys(("hh24", "HH24", "hh", "%H"), "HH"),
    **dict.fromkeys(("mi", "MI", "m", "%M"), "mm"),
    **dict.fromkeys(("SS", "s", "%S"), "ss"),
    "YY": "yy",
    "DD": "dd",
    "D": "d",
    "h": "H",
    "sss": "SSS",
    "%m": "MM",
    "%d": "dd",
}
_TOKEN = re.compile(r"'[^']*'|hh24|HH24|mi|MI|%[YmdHMS](?![yMdHms])|([A-SU-Za-z])\1*|.", re.S)
_FIELD_LIST = "yyyy yy MM M dd d HH H mm ss SSS ZZ Z"


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    # Fields, and literal text as written.
    tokens: tuple[str, ...]

    def has(self, letters: str) -> bool:
        return any(token in _FIELDS and token[0] in letters for token in self.tokens)

    def format(self, moment: datetime) -> str:
        return "".join(
            _FIELDS[token](moment) if token in _FIELDS else token.strip("'") or "'"
            for token in self.tokens
        )


def parse_pattern(text: str) -> Pattern:
    tokens = [match[0] for match in _TOKEN.finditer(text)]
    if "'" in tokens:
        raise Slip(_("A quote is not closed. Add the closing '."))
    mended = [_FOREIGN.get(token, token) for token in tokens]
    for token in mended:
        if token not in _FIELDS and token != "T" and token.isascii() and token.isalpha():
            raise Slip(
                _(
                    "{token} is not a pattern field. Use {field_list}, and put other "
                    "letters in single quotes."
                ).format(token=token, field_list=_FIELD_LIST)
            )
    if not any(token in _FIELDS for token in mended):
        raise Slip(_("A pattern such as yyyy-MM-dd is missing."))
    foreign = [token for token in tokens if token in _FOREIGN]
    _place_months_and_minutes(mended)
    if mended != tokens:
        cause = (
            _("{foreign} is not a pattern field.").format(foreign=foreign[0])
            if foreign
            else _("MM is month, mm is minute.")
        )
        raise Slip(cause, text, "".join(mended))
    return Pattern(text, tuple(tokens))


def _place_months_and_minutes(tokens: list[str]) -> None:
    places = [i for i, token in enumerate(tokens) if token in _FIELDS]
    letters = " " + "".join(tokens[i][0] for i in places) + " "
    for n, i in enumerate(places):
        before, letter, after = letters[n], letters[n + 1], letters[n + 2]
        among_minutes = after == "s" or (before == "H" and after not in "dy")
        among_months = before == "y" or after in "dy" or (before == "d" and "M" not in letters[:n])
        if letter == "M" and among_minutes:
            tokens[i] = "mm"
        elif letter == "m" and among_months and before != "H" and after != "s":
            tokens[i] = "MM"
