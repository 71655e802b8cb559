"""Texts as the XML of Excel's cells, from after the reference to the end of the element.

Whatever Excel would round, shift or compute stays text.
"""

# Arrow's stubs lack the plain values that its compute functions take.
# mypy: disable-error-code="assignment, call-overload, no-any-return, type-var"

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

import pyarrow
from pyarrow import Array, compute

from apps.executors.exports.columns import NUMBERS, PLAIN_NUMBER, Kind

EXACT_DIGITS = 15
LARGEST_EXPONENT = 307
MOST_PLACES = 30
# Excel counts a 29 February 1900, so its earlier dates are a day out.
FIRST_DATE = "1900-03-01"
UNIX_EPOCH_DAY = 25_569
DAY_MILLISECONDS = 86_400_000.0
MILLISECONDS = r"^[\d-]{10}( [\d:]{8}(\.\d{1,3}0*)?)?$"
# What XML cannot hold, and what Excel would read as its own code for such a character.
CODED = re.compile("[\\x00-\\x08\\x0b-\\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}")

# A cell names its style by its place here, counted from 1. The prefix keeps an edited cell text.
STYLES: list[dict[str, Any]] = [
    {"quote_prefix": True, "bold": True},
    {"quote_prefix": True},
    *({"num_format": f"yyyy-mm-dd{clock}"} for clock in ("", " hh:mm:ss", " hh:mm:ss.000")),
    *({"num_format": f"{0:.{places}f}"} for places in range(MOST_PLACES + 1)),
]
HEADING, TEXT, DATE, TIMESTAMP, FINE_TIMESTAMP, WHOLE_NUMBER = range(1, 7)


def cells(texts: Array, kind: Kind) -> Array:
    if kind in NUMBERS:
        typed = _numbers(texts, kind)
    elif kind in (Kind.DATE, Kind.TIMESTAMP):
        typed = _moments(texts, kind)
    elif kind is Kind.BOOLEAN:
        truth = compute.index_in(texts, pyarrow.array(["false", "true"]))
        typed = joined(' t="b"><v>', truth.cast("string"), "</v></c>")
    else:
        return text_cells(texts, TEXT).fill_null("/>")
    if typed.null_count > texts.null_count:
        typed = compute.coalesce(typed, text_cells(texts, TEXT))
    return typed.fill_null("/>")


def text_cells(texts: Array, style: int) -> Array:
    if compute.any(compute.match_substring_regex(texts, CODED.pattern)).as_py():
        coded = [text and CODED.sub(_code, text) for text in texts.to_pylist()]
        texts = pyarrow.array(coded, "string")
    for character, entity in ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"):
        texts = compute.replace_substring(texts, character, entity)
    start = f' s="{style}" t="inlineStr"><is><t xml:space="preserve">'
    return joined(start, texts, "</t></is></c>")


def joined(*parts: Any) -> Array:
    """NULL where any part is."""
    return compute.binary_join_element_wise(*parts, "")


def _code(match: re.Match[str]) -> str:
    return f"_x{ord(match[0][0]):04X}_{match[0][1:]}"


def _numbers(texts: Array, kind: Kind) -> Array:
    texts = compute.if_else(compute.match_substring_regex(texts, PLAIN_NUMBER), texts, None)
    if kind is Kind.FLOAT:
        return joined("><v>", texts, "</v></c>")
    length, point = compute.binary_length(texts), compute.find_substring(texts, ".")
    doubtful = compute.match_substring_regex(texts, f"[eE]|^.{{{EXACT_DIGITS + 1}}}")
    texts = _only(_fits, texts, doubtful.fill_null(False))
    places = compute.subtract(length, compute.add(point, 1))
    places = compute.if_else(compute.less(point, 0), 0, places)
    return _values(compute.add(compute.min_element_wise(places, MOST_PLACES), WHOLE_NUMBER), texts)


def _moments(texts: Array, kind: Kind) -> Array:
    held = compute.and_(
        compute.match_substring_regex(texts, MILLISECONDS), compute.greater_equal(texts, FIRST_DATE)
    )
    texts = compute.utf8_slice_codeunits(compute.if_else(held, texts, None), 0, 23)
    try:
        moments = texts.cast("timestamp[ms]")
    except pyarrow.ArrowInvalid:
        moments = _only(_is_moment, texts, texts.is_valid()).cast("timestamp[ms]")
    days = compute.add(compute.divide(moments.cast("int64"), DAY_MILLISECONDS), UNIX_EPOCH_DAY)
    if kind is Kind.DATE:
        return _values(pyarrow.scalar(DATE), days)
    is_fine = compute.greater(compute.millisecond(moments), 0)
    return _values(compute.if_else(is_fine, FINE_TIMESTAMP, TIMESTAMP), days)


def _values(styles: Any, values: Array) -> Array:
    return joined(' s="', styles.cast("string"), '"><v>', values.cast("string"), "</v></c>")


def _only(passes: Callable[[str], bool], texts: Array, doubtful: Array) -> Array:
    """NULL for the doubtful ones that fail."""
    judged = [text if passes(text) else None for text in texts.filter(doubtful).to_pylist()]
    return compute.replace_with_mask(texts, doubtful, pyarrow.array(judged, "string"))


def _fits(text: str) -> bool:
    """Zeros that end a fraction cost no digits."""
    number = Decimal(text)
    whole, _, fraction = format(number, "f").lstrip("+-").partition(".")
    digits = (whole + fraction.rstrip("0")).lstrip("0")
    return len(digits) <= EXACT_DIGITS and abs(number.adjusted()) <= LARGEST_EXPONENT


def _is_moment(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False
