"""Suggesting a column's name, type and spelling from its sample."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

from apps.executors.uploads import moments, numbers
from apps.executors.uploads.column import MOMENTS, NUMBERS, TEXT, Column, Type
from apps.executors.uploads.options import MAX_NAME_BYTES
from apps.executors.uploads.spelling import Misfit, plain
from apps.texts import gettext as _

# A column is taken for text once this many of its values, and most so far, are of no other type.
PATIENCE = 20


@dataclass(frozen=True, slots=True)
class Guess:
    type: Type
    # For text that is nearly another type: a value that stands in the way, and why.
    obstacle: str = ""
    cause: str = ""


def sql_name(heading: str) -> str:
    """A name that needs no quotes, as far as the heading allows."""
    text = unicodedata.normalize("NFKC", heading).lower().replace("%", " percent ")
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "_" else " " for c in text)
    return "_".join(kept.split()).encode()[: MAX_NAME_BYTES - 5].decode(errors="ignore")


def distinct_names(headings: list[str]) -> list[str]:
    wanted = [sql_name(heading) or f"column_{n}" for n, heading in enumerate(headings, 1)]
    taken = set(wanted)
    names: dict[str, None] = {}
    for name in wanted:
        free, number = name, 1
        while free in names or (number > 1 and free in taken):
            number += 1
            free = f"{name}_{number}"
        names[free] = None
    return list(names)


def guess(column: Column, texts: list[str], *, may_be_number: bool) -> Guess:
    """The narrowest type that holds every one of the texts exactly."""
    if texts and all(plain(text).lower() in ("true", "false") for text in texts):
        return Guess(Type("BOOLEAN"))
    as_number: Callable[[str], Mapping[str, object]] = numbers.readings
    kinds = [(_("a number"), as_number, _number_types)] if may_be_number else []
    nearly = Guess(Type(TEXT))
    for noun, read, types in [
        *kinds,
        (_("a date"), _dates, _date_types),
        (_("a time"), _times, _time_types),
    ]:
        readings = _read_most(texts, read)
        if not readings:
            continue
        for kind in types(readings):
            obstacle = _obstacle(replace(column, type=kind), texts, readings)
            if not obstacle:
                return Guess(kind)
        text, cause = obstacle or ("", "")
        nearly = Guess(
            Type(TEXT), text, cause if text in readings else _("is not {noun}").format(noun=noun)
        )
    return nearly


def spellings(kind: Type, texts: list[str]) -> set[str] | None:
    """Those that fit every text, or None if the texts read the same in all of them."""
    if kind.name not in NUMBERS + MOMENTS:
        return None
    everything = numbers.SPELLINGS if kind.name in NUMBERS else moments.ORDERS
    fitting: set[str] | None = None
    for text in texts:
        found = numbers.readings(text) if kind.name in NUMBERS else _moments(text)
        if found and (len(found) < len(everything) or len(set(found.values())) > 1):
            fitting = set(found) if fitting is None else fitting & set(found)
    return fitting


def _read_most(
    texts: list[str], read: Callable[[str], Mapping[str, object]]
) -> dict[str, Mapping[str, object]]:
    readings = {}
    for count, text in enumerate(texts, 1):
        if found := read(text):
            readings[text] = found
        elif count - len(readings) > max(PATIENCE, len(readings)):
            return {}
    return readings if len(readings) * 2 >= len(texts) else {}


def _obstacle(
    column: Column, texts: list[str], readings: Mapping[str, Mapping[str, object]]
) -> tuple[str, str] | None:
    spelt = cache(lambda spelling: replace(column, spelling=spelling))
    for text in texts:
        try:
            # Any spelling that fits will do here: which one is meant is settled afterwards.
            spelt(next(iter(readings.get(text, ())), "")).value(text)
        except Misfit as misfit:
            return text, str(misfit)
    return None


def _number_types(readings: Mapping[str, Mapping[str, object]]) -> Iterable[Type]:
    values = [v for found in readings.values() for v in found.values() if isinstance(v, Decimal)]
    if all(value.as_tuple().exponent == 0 for value in values):
        # What is too long for it is an id rather than an amount.
        return [Type("BIGINT")]
    return [Type("DOUBLE"), Type("DECIMAL", 38, min(38, max(map(numbers.places, values))))]


def _moments(text: str) -> Mapping[str, object]:
    try:
        return moments.readings(text)
    except Misfit:
        return dict.fromkeys(moments.ORDERS, text)


def _dates(text: str) -> Mapping[str, object]:
    # Eight digits may be anything, and 1.2.10 is a version.
    return {} if re.fullmatch(r"\d{8}|\d\d?\.\d\.\d\d|\d\.\d\d\.\d\d", text) else _moments(text)


def _date_types(readings: Mapping[str, Mapping[str, object]]) -> Iterable[Type]:
    if not any(":" in plain(text) for text in readings):
        return [Type("DATE")]
    zoned = all(getattr(next(iter(found.values())), "tzinfo", None) for found in readings.values())
    return [Type("TIMESTAMPTZ" if zoned else "TIMESTAMP")]


def _times(text: str) -> Mapping[str, object]:
    # 3:45 alone may be minutes and seconds, or a score.
    clock = re.fullmatch(r"\d\d?:\d\d(:[\d.]+| ?[ap]m|:\d\d ?[ap]m)", plain(text), re.IGNORECASE)
    return {"": text} if clock else {}


def _time_types(readings: Mapping[str, Mapping[str, object]]) -> Iterable[Type]:
    return [Type("TIME")]
