"""Finds what looks like a placeholder, in a script or a value, whatever stands around it."""

import re
import unicodedata
from collections.abc import Iterator

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.languages import cached_by_language
from apps.params.built_ins import BUILT_INS
from apps.params.expression import Expression
from apps.params.grammar import is_time_like, parse_expression
from apps.params.lexing import Found
from apps.params.limits import MAX_EXPRESSION, MAX_NAME
from apps.params.slips import Slip
from apps.params.wording import nearest, quoted

_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_OPENING = re.compile(r"\$[{<\[]")
_BRACED = re.compile(rf"\$\{{([^{{}}\n]{{0,{MAX_EXPRESSION}}})\}}")
_ANGLED = re.compile(rf"\$<([^<>\n]{{1,{MAX_NAME}}})>")
_BRACKETED = re.compile(rf"\$\[([^\]\n]{{0,{MAX_EXPRESSION}}})(\]?)")
_UNCLOSED = re.compile(rf"\$[{{\[][\w.:,+/-]{{0,{MAX_EXPRESSION}}}")
_SHIFTED = re.compile(r"([a-z_.]+)\s*,?\s*([+-])\s*([0-9]{1,4})\s*(?:d|days?)?")


def is_name(text: str) -> bool:
    if not text.isascii():
        # Many scripts write their vowels as combining marks, which \w leaves out.
        text = text[:1] + "".join(c for c in text[1:] if unicodedata.category(c)[0] != "M")
    return len(text) <= MAX_NAME and _NAME.fullmatch(text) is not None


def scan(text: str, *, malformed: bool) -> Iterator[Found]:
    """`malformed` also yields any other ${…}, which Shell and Python keep for themselves."""
    end = 0
    for opening in _OPENING.finditer(text):
        if opening.start() >= end and (found := _read(text, opening.start(), malformed)):
            end = found.end
            yield found


def _read(text: str, start: int, malformed: bool) -> Found | None:
    if match := _BRACKETED.match(text, start):
        if not is_time_like(match[1]):
            return None
        if not match[2]:
            match = _UNCLOSED.match(text, start) or match
        return Found("time", match[0], start, match.end())
    match = _BRACED.match(text, start) or _ANGLED.match(text, start)
    if match and is_name(match[1]):
        return Found("name", match[1], start, match.end())
    if malformed and text[start + 1] == "{" and (match := match or _UNCLOSED.match(text, start)):
        return Found("malformed", match[0], start, match.end())
    return None


@cached_by_language(4096)
def read_time(text: str) -> Expression:
    """Parse a whole `$[…]`."""
    if not text.endswith("]"):
        cause = _("The closing ] is missing, or more than {most} characters away.").format(
            most=MAX_EXPRESSION
        )
        raise Slip(cause, text, text + "]")
    if built_in := nearest(text[2:-1].strip(), BUILT_INS):
        raise Slip(
            _("{built_in} is a built-in, not a pattern.").format(built_in=built_in),
            text,
            f"${{{built_in}}}",
        )
    return parse_expression(text[2:-1])


def shifted_built_in(text: str) -> Slip | None:
    """Such as bizdate-1, which looks like arithmetic and is none."""
    match = _SHIFTED.fullmatch(text)
    built_in = BUILT_INS.get(match[1]) if match else None
    if not (match and built_in and built_in.pattern):
        return None
    days = built_in.days + int(match[2] + match[3])
    return Slip(_("A built-in takes no offset."), text, f"$[{built_in.pattern},{days:+d}d]")


def malformed_slip(text: str) -> Slip:
    if not text.endswith("}"):
        return Slip(_("The closing } is missing."), text, text + "}" if text[2:] else None)
    body = text[2:-1].strip()
    cause = _("This is not a name: use letters, digits and _, and no digit first.")
    if not is_name(body) and is_time_like(body):
        fix = f"$[{body}]"
        try:
            read_time(fix)
        except Slip as slip:
            fix = slip.mend(fix) or fix
        return Slip(_("A date pattern goes in square brackets."), text, fix)
    if shifted := shifted_built_in(body):
        return Slip(shifted.cause, text, shifted.right)
    name = re.sub(r"[^\w.]+", "_", re.sub(r"^(?:hiveconf|hivevar|env|var):", "", body))
    return Slip(cause, text, f"${{{name}}}" if is_name(name) else None)


def slip_problem(slip: Slip, text: str, start: int, *, warning: bool = False) -> Problem:
    fix = slip.mend(text)
    place = (" " + _("at character {start}").format(start=start + 1)) if start else ""
    message = f"{quoted(text)}{place}: {slip.cause}" + (
        (" " + _("Did you mean {fix}?").format(fix=fix)) if fix else ""
    )
    return Problem(message, start=start, end=start + len(text), fix=fix, warning=warning)
