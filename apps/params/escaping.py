"""Writes a value into SQL or Python so that it stays a value."""

import re

from django.utils.translation import gettext as _

from apps.params.lexing import follows_odd
from apps.params.placeholder import Place, Placeholder

_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")
_PYTHON_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Pairs that begin or end a comment, or that PostgreSQL reads as one operator.
_JOINS = re.compile(r"--|/\*|\*/|//|[%^&|~#@][-+]")


class Unwritable(Exception):
    """Says why, without quoting the value: it may be a secret. It follows "The value of x"."""


def write_sql(text: str, placeholder: Placeholder, script: str) -> str:
    place = placeholder.place
    if "\0" in text:
        raise Unwritable(_("holds a NUL character, which SQL cannot. Remove it"))
    if place.prefix == "u&":
        # UESCAPE can make any character the escape, so no spelling is sure to stay text.
        raise Unwritable(_("cannot be written inside a U& string. Use an ordinary one"))
    quote = place.quote
    if place.backslash:
        text = text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        text = text.replace(quote[0], quote * 2 if place.doubling else "\\" + quote[0])
        text = _after_backslash(script, placeholder) + text
    elif place.doubling:
        text = text.replace(quote, quote * 2)
    elif quote:
        _refuse_endings(text, (quote,), placeholder, script)
    _refuse_endings(text, place.forbidden, placeholder, script)
    return text


def keep_apart(before: str, text: str, after: str) -> tuple[str, str]:
    """The spaces that stop bare SQL text from joining its neighbours, as 5- and -1 would."""
    joins_left = _JOINS.fullmatch(before[-1:] + (text or after)[:1]) or (
        before.endswith("!=") and text.startswith(("-", "+"))
    )
    joins_right = text and _JOINS.fullmatch(text[-1] + after[:1])
    return " " if joins_left else "", " " if joins_right else ""


def write_python(text: str, placeholder: Placeholder, script: str) -> str:
    place = placeholder.place
    if place.backslash:
        text = _after_backslash(script, placeholder) + _escape_python(text, place)
    elif place.quote:
        text = _write_raw_python(text, placeholder, script)
    if any(mark in text for mark in place.forbidden):
        raise Unwritable(
            _("cannot be written inside an f-string's {…}. Assign it to a variable first")
        )
    return text


def _escape_python(text: str, place: Place) -> str:
    text = text.replace("\\", "\\\\").replace(place.quote[0], "\\" + place.quote[0])
    if "b" in place.prefix:
        text = "".join(chr(byte) if byte < 128 else f"\\x{byte:02x}" for byte in text.encode())
    return _double_braces(_CONTROL.sub(_escape_control, text), place)


def _escape_control(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _PYTHON_ESCAPES.get(match[0]) or (f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}")


def _double_braces(text: str, place: Place) -> str:
    is_format = "f" in place.prefix or "t" in place.prefix
    return text.replace("{", "{{").replace("}", "}}") if is_format else text


def _write_raw_python(text: str, placeholder: Placeholder, script: str) -> str:
    place = placeholder.place
    lead = _after_backslash(script, placeholder)
    if not (
        place.quote[0] in text
        or _CONTROL.search(text)
        or follows_odd(lead + text, len(lead + text))
        or ("b" in place.prefix and not text.isascii())
    ):
        return _double_braces(text, place)
    # A raw string has no escapes: close it, add an ordinary one, and open it again.
    if lead or (len(place.quote) == 3 and _ends_in_own_quote(script, placeholder)):
        raise Unwritable(
            _("cannot be written at this place in a raw string. Use an ordinary string")
        )
    ordinary = Place(quote=place.quote[0], prefix="b" if "b" in place.prefix else "")
    middle = ordinary.prefix + ordinary.quote + _escape_python(text, ordinary) + ordinary.quote
    return f"{place.quote} {middle} {place.prefix}{place.quote}"


def _ends_in_own_quote(script: str, placeholder: Placeholder) -> bool:
    quote = placeholder.place.quote
    before = script[max(0, placeholder.start - 4) : placeholder.start]
    return before.endswith(quote[0]) and not (before.endswith(quote) and before[0].isalpha())


def _after_backslash(script: str, placeholder: Placeholder) -> str:
    """Pairs a lone backslash before the placeholder, which would else escape the value's start."""
    return "\\" if follows_odd(script, placeholder.start) else ""


def _refuse_endings(
    text: str, endings: tuple[str, ...], placeholder: Placeholder, script: str
) -> None:
    for ending in endings:
        reach = len(ending) - 1
        before = script[max(0, placeholder.start - reach) : placeholder.start]
        if script.endswith(ending, 0, placeholder.start):
            before = ""
        after = script[placeholder.end : placeholder.end + reach]
        if script.startswith(("${", "$<", "$["), placeholder.end):
            # The next value is not known here, so no start of the ending may be left open.
            is_open = any((before + text).endswith(ending[:n]) for n in range(1, len(ending)))
            after = ending if is_open else ""
        if ending in before + text + after:
            raise Unwritable(
                _(
                    "would end the {ending} that it stands in. Use other quotes there, like '…'"
                ).format(ending=ending)
            )
