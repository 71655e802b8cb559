"""Offsets such as -1d, and exact arithmetic such as -1-1/24."""

import re
import unicodedata
from fractions import Fraction

from django.utils.translation import gettext as _

from apps.params.limits import MAX_NESTING
from apps.params.moments import ELAPSED_MS, UNIT_WORDS, Move
from apps.params.slips import Slip
from apps.params.wording import nearest

UNITS = {
    **{unit: unit for unit in UNIT_WORDS},
    **{word + plural: unit for unit, word in UNIT_WORDS.items() for plural in ("", "s")},
    "milli": "ms",
    "millis": "ms",
    "sec": "s",
    "min": "m",
}
_OFFSET = re.compile(r"([+-]?)\s*([0-9]+)\s*([^\W\d]*)")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


def plain_signs(text: str) -> str:
    return re.sub("[−–—]", "-", unicodedata.normalize("NFKC", text))


def parse_offset(text: str) -> Move:
    match = _OFFSET.fullmatch(plain_signs(text))
    if not match:
        raise Slip(
            _(
                "{text} is not an offset. Write a whole number and a unit, like -1d, with"
                " commas between offsets."
            ).format(text=_shown(text))
        )
    sign, digits, unit = match.groups()
    number = sign + digits
    if not unit:
        raise Slip(_("The offset {text} has no unit.").format(text=text), text, f"{number}d")
    if unit == "M":
        raise Slip(_("M could be months (mon) or minutes (m)."), text, f"{number}mon")
    if unit.lower() not in UNITS:
        likely = nearest(unit, ["mon", *(word for word in UNITS if len(word) > 2), "h", "y", "w"])
        fix = number + UNITS[likely] if likely and len(unit) > 1 else None
        raise Slip(
            _("{unit} is not a unit. Use ms, s, m (minutes), h, d, w, mon or y.").format(unit=unit),
            text,
            fix,
        )
    return Move(UNITS[unit.lower()], int(number))


def day_moves(days: Fraction) -> list[Move]:
    """Whole days are calendar days; the rest is elapsed time."""
    whole = int(days)
    moves = [Move("d", whole)] if whole else []
    if rest := round((days - whole) * 86_400_000):
        unit = next(unit for unit in reversed(ELAPSED_MS) if rest % ELAPSED_MS[unit] == 0)
        moves.append(Move(unit, rest // ELAPSED_MS[unit]))
    return moves


def whole_number(text: str) -> int:
    number = arithmetic(text)
    if number.denominator != 1:
        raise Slip(_("{text} is not a whole number. Use one, like -1.").format(text=text))
    return int(number)


def arithmetic(text: str) -> Fraction:
    tokens = re.findall(rf"{_NUMBER.pattern}|\S", plain_signs(text))[::-1]
    malformed = Slip(
        _("{text} is not a number. Write one like -1 or -7*2.").format(text=_shown(text))
    )

    def take(*wanted: str) -> str:
        return tokens.pop() if tokens and tokens[-1] in wanted else ""

    def total(depth: int) -> Fraction:
        value = product(depth)
        while sign := take("+", "-"):
            value += product(depth) * (-1 if sign == "-" else 1)
        return value

    def product(depth: int) -> Fraction:
        value = factor(depth)
        while operator := take("*", "/"):
            other = factor(depth)
            if operator == "/" and not other:
                raise Slip(_("{text} divides by zero. An hour is 1/24.").format(text=text))
            value = value * other if operator == "*" else value / other
        return value

    def factor(depth: int) -> Fraction:
        if depth > MAX_NESTING:
            raise Slip(
                _("The arithmetic is nested more than {most} deep. Simplify it.").format(
                    most=MAX_NESTING
                )
            )
        if sign := take("+", "-"):
            return factor(depth + 1) * (-1 if sign == "-" else 1)
        if take("("):
            value = total(depth + 1)
            if not take(")"):
                raise malformed
            return value
        if not tokens or not _NUMBER.fullmatch(tokens[-1]):
            raise malformed
        return Fraction(tokens.pop())

    result = total(0)
    if tokens:
        raise malformed
    return result


def _shown(text: str) -> str:
    return text or _("An empty argument")
