"""One value by itself: its result, its reading in words, and its faults."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.built_ins import BuiltIn
from apps.params.context import Context
from apps.params.evaluator import Evaluator, Value
from apps.params.limits import MAX_NAME
from apps.params.parameter import Parameter, Source
from apps.params.scanner import is_name, scan
from apps.params.value_parts import ParsedValue, Part, parse_value
from apps.params.wording import quoted

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Description:
    kind: Literal["constant", "built-in", "expression"]
    words: str
    problems: list[Problem]


def evaluate(value: str, context: Context) -> str:
    scopes = {Source.TASK: {"": Parameter(name="", value=value)}}
    return Evaluator(scopes, context, None).value(Source.TASK, "").text


def describe(parameter: Parameter) -> Description:
    if parameter.secret_id is not None:
        return Description("constant", _("a secret"), [])
    if parameter.value is None:
        return Description("constant", _("no value yet"), [])
    parsed = _parse(parameter)
    problems = _value_problems(parameter, parsed)
    if any(not problem.warning for problem in parsed.problems):
        return Description("expression", "", problems)
    if parsed.is_fixed:
        return Description("constant", _("as typed") if parameter.value else _("empty"), problems)
    words = _("; then ").join(_words(part) for part in parsed.parts)
    is_built_in = isinstance(parsed.parts[0].computed, BuiltIn)
    return Description("built-in" if is_built_in else "expression", words, problems)


def check_parameter(parameter: Parameter) -> list[Problem]:
    """Offsets in the problems are into the value."""
    name = parameter.name
    problems = []
    # A script's $[…] or malformed ${…} has a row that is named by its text.
    is_named_by_text = not parameter.by_hand and any(
        found.name == name for found in scan(name, malformed=True)
    )
    if not is_name(name) and not is_named_by_text:
        message = _(
            "{name} is not a parameter name. Use up to {most} letters, digits and _, with"
            " no digit first and dots only between parts."
        ).format(name=quoted(name), most=MAX_NAME)
        problems.append(Problem(message, name=name))
    if _has_own_text(parameter):
        problems += check_storable(parameter) or _value_problems(parameter, _parse(parameter))
    return problems


def check_storable(parameter: Parameter) -> list[Problem]:
    """Even a draft, which keeps bad values, cannot keep these."""
    if UNSTORABLE.search(parameter.name + (parameter.value or "")):
        message = _("This parameter holds a NUL or half a character. Type it again.")
        return [Problem(message, name=parameter.name)]
    return []


def references(parameter: Parameter) -> set[str]:
    value = parameter.value or ""
    if not ("${" in value or "$<" in value) or not _has_own_text(parameter):
        return set()
    return {part.reference for part in _parse(parameter).parts if part.reference}


def _has_own_text(parameter: Parameter) -> bool:
    is_elsewhere = parameter.ignore or parameter.inherited or parameter.secret_id is not None
    return parameter.value is not None and not is_elsewhere


def _parse(parameter: Parameter) -> ParsedValue:
    return parse_value(parameter.value or "", constant=parameter.constant)


def _value_problems(parameter: Parameter, parsed: ParsedValue) -> list[Problem]:
    problems = list(parsed.problems)
    if parsed.is_fixed and not problems:
        try:
            Value(parameter.value or "").check_type(parameter.type)
        except Refused as refusal:
            problems = refusal.problems
    return [replace(problem, name=parameter.name) for problem in problems]


def _words(part: Part) -> str:
    if part.computed:
        return part.computed.words
    return (
        _("the value of {reference}").format(reference=part.reference)
        if part.reference
        else quoted(part.text)
    )
