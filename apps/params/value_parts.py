"""Reads a value into its parts: text, time expressions and references."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.params.built_ins import BUILT_INS, BuiltIn
from apps.params.expression import Expression
from apps.params.functions import FUNCTIONS
from apps.params.grammar import CALL, is_time_like, parse_expression
from apps.params.limits import MAX_NAME, MAX_VALUE
from apps.params.scanner import malformed_slip, read_time, scan, shifted_built_in, slip_problem
from apps.params.slips import Slip
from apps.params.wording import nearest


class Part(NamedTuple):
    text: str
    start: int = 0
    computed: Expression | BuiltIn | None = None
    reference: str = ""


@dataclass(frozen=True, slots=True)
class ParsedValue:
    parts: tuple[Part, ...]
    problems: tuple[Problem, ...] = ()

    @property
    def is_fixed(self) -> bool:
        return not any(part.computed or part.reference for part in self.parts)


def parse_value(value: str, *, constant: bool = False) -> ParsedValue:
    if len(value) > MAX_VALUE:
        message = _("The value has {count:,} characters. Keep it within {most:,}.").format(
            count=len(value), most=MAX_VALUE
        )
        return ParsedValue((), (Problem(message),))
    if constant:
        return ParsedValue((Part(value),))
    word = value.strip()
    if word in BUILT_INS:
        return ParsedValue((Part(word, computed=BUILT_INS[word]),))
    try:
        if call := _read_call(word):
            return ParsedValue((Part(word, computed=call),), _warnings(call, value, 0))
        _refuse_near_miss(word)
    except Slip as slip:
        explained = Slip(
            _("{cause} Mark the value constant to keep it as typed.").format(cause=slip.cause),
            slip.wrong,
            slip.right,
        )
        return ParsedValue((), (slip_problem(explained, value, 0),))
    return _read_text(value)


def _read_call(word: str) -> Expression | None:
    call = CALL.match(word)
    if not call or not nearest(call[1], FUNCTIONS):
        return None
    # SQL such as last_day('${dt}') or unix_timestamp() - 60 is text, unless it holds a pattern.
    first = re.split("[,，)）]", call[2], maxsplit=1)[0]
    is_more = re.search(r"\$[{<\[]|[)）]\s*[^\s)）,，*/+-]|[)）][^)）]+$", call[2])
    if is_more and ("$" in first or not is_time_like(first[:MAX_NAME])):
        return None
    return parse_expression(word)


def _refuse_near_miss(word: str) -> None:
    if len(word) > MAX_NAME or word.startswith(("${", "$<", "$[")):
        return
    if built_in := nearest(word.strip("${}()"), BUILT_INS):
        raise Slip(_("This is nearly a built-in."), word, built_in)
    if shifted := shifted_built_in(word.lstrip("$")):
        raise Slip(shifted.cause, word, shifted.right)
    if word in FUNCTIONS and "_day_of_" in word:
        raise Slip(_("A function needs brackets."), word, word + "()")
    if word.startswith("$") and (call := CALL.match(word, 1)) and call[1] in FUNCTIONS:
        raise Slip(_("A function takes no $."), word, word[1:])


def _read_text(value: str) -> ParsedValue:
    parts: list[Part] = []
    problems: list[Problem] = []
    position = 0
    for found in scan(value, malformed=True):
        text = value[found.start : found.end]
        parts.append(Part(value[position : found.start], position))
        position = found.end
        try:
            if found.kind == "malformed":
                raise malformed_slip(text)
            if found.kind == "name":
                parts.append(Part(text, found.start, reference=found.name))
            else:
                expression = read_time(text)
                parts.append(Part(text, found.start, expression))
                problems += _warnings(expression, text, found.start)
        except Slip as slip:
            problems.append(slip_problem(slip, text, found.start))
    parts.append(Part(value[position:], position))
    return ParsedValue(tuple(part for part in parts if part.text), tuple(problems))


def _warnings(expression: Expression, text: str, start: int) -> tuple[Problem, ...]:
    return tuple(slip_problem(slip, text, start, warning=True) for slip in expression.warnings)
