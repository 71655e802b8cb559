"""The one parser of time expressions: what stands inside $[…], or a function call."""

import re
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from django.utils.translation import gettext as _

from apps.languages import cached_by_language
from apps.params.built_ins import BUILT_INS
from apps.params.expression import Expression, Output, read_digits
from apps.params.functions import FUNCTIONS, SECONDS
from apps.params.limits import MAX_EXPRESSION
from apps.params.moments import Move, year_and_week
from apps.params.offsets import UNITS, arithmetic, day_moves, parse_offset, whole_number
from apps.params.patterns import Pattern, parse_pattern
from apps.params.slips import Slip
from apps.params.wording import nearest

CALL = re.compile(r"\s*([A-Za-z_]{3,})\s*[(（](.*)", re.S)
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_FIELD_LIKE = re.compile(
    r"yyyy|%Y|^\W*(?:yy|mm|dd|hh24|hh|mi|sss|ss)+(?![a-z_])|^\W*[0-9]+\s*(?:d|h|w|y|mon)\W*$",
    re.I | re.A,
)
_TRAILING_DAYS = re.compile(r"[+\-−–－＋][-+−–－＋*/().0-9\s]*$")
_TRAILING_OFFSET = re.compile(r"\s*([+-]\s*[0-9]+|(?<=\s)[0-9]+)\s*([A-Za-z]+)$")
_DAYS_IN_THE_MIDDLE = re.compile(r"M\W?dd?\s*[+-]\s*[0-9]")


@lru_cache(maxsize=4096)
def is_time_like(body: str) -> bool:
    """Whether `$[body]` is a time expression or a near miss, rather than ordinary text."""
    if _FIELD_LIKE.search(body) or nearest(body.strip(), BUILT_INS):
        return True
    if call := CALL.match(body):
        return nearest(call[1], FUNCTIONS) is not None
    if not re.match(r"\s*['\"‘“]?(?:[MdHZ]|[^\x00-\x7f])|\s*'[^']*'.", body):
        return False
    try:
        parse_expression(body)
    except Slip:
        return bool(re.match(r"\s*[MdH]\s*,\s*[+-]", body))
    return True


@cached_by_language(4096)
def parse_expression(text: str) -> Expression:
    if len(text) > MAX_EXPRESSION:
        raise Slip(
            _("A time expression may have {most} characters. Shorten it.").format(
                most=MAX_EXPRESSION
            )
        )
    if re.search(r"\$[{<\[]", text):
        raise Slip(_("A time expression cannot hold a placeholder. Write the number itself."))
    text = text.strip()
    if built_in := nearest(text, BUILT_INS):
        raise Slip(
            _("{built_in} is a built-in, not a pattern. Write ${{{built_in}}}.").format(
                built_in=built_in
            )
        )
    if (call := CALL.match(text)) and not _FIELD_LIKE.search(call[1]):
        return _parse_call(call[1], call[2])
    first, *offsets = split_arguments(text)
    pattern, moves, warnings = _parse_shifted_pattern(first)
    moves += [parse_offset(_unquote(offset)) for offset in offsets]
    warnings += _minute_warnings(pattern, offsets)
    return Expression(tuple(moves), Output(pattern.text, pattern.format), tuple(warnings))


def split_arguments(text: str) -> list[str]:
    arguments, start, depth, quote = [], 0, 0, ""
    for i, char in enumerate(text.translate(_QUOTES)):
        if quote:
            quote = "" if char == quote else quote
        elif char in "'\"":
            quote = char
        elif char in "(（)）":
            depth += 1 if char in "(（" else -1
        elif char in ",，" and depth <= 0:
            arguments.append(text[start:i].strip())
            start = i + 1
    if quote:
        raise Slip(_("A quote is not closed. Add the closing {quote}.").format(quote=quote))
    return [*arguments, text[start:].strip()]


def _unquote(argument: str) -> str:
    text = argument.translate(_QUOTES)
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    # In 'dt='yyyy'h' the outer quotes belong to literal text.
    if text[0] == "'" and re.search("[yMdHms]", re.sub("'[^']*'", "", text)):
        return text
    return text[1:-1].strip()


def _parse_shifted_pattern(argument: str) -> tuple[Pattern, list[Move], list[Slip]]:
    """F, or F±E."""
    text = _unquote(argument)
    if (offset := _TRAILING_OFFSET.search(text)) and offset[2].lower() in UNITS:
        if not offset.start():
            raise Slip(_("A pattern must come before the offset."), argument, f"yyyy-MM-dd,{text}")
        fix = f"{text[: offset.start()]},{offset[0].strip()}"
        raise Slip(_("An offset needs a comma before it."), argument, fix)
    tail = _TRAILING_DAYS.search(text)
    if not tail or not re.search("[0-9]", tail[0]):
        if tail and tail[0].strip() in "+-":
            raise Slip(
                _("A number must follow {tail}. As text, put it in single quotes.").format(
                    tail=tail[0].strip()
                )
            )
        return _parse_plain_pattern(text), [], []
    head, days = _unquote(text[: tail.start()].rstrip()), tail[0]
    pattern = _parse_plain_pattern(head)
    if not pattern.has("d") and (literal := re.match(r"(?:-0[0-9]+(?![0-9*/.]))+", days)):
        head, days = head + literal[0], days[literal.end() :].strip()
        if not re.match("[+-]", days):
            return parse_pattern(text), [], []
        pattern = parse_pattern(head)
    moves = day_moves(arithmetic(days))
    if re.match(r"[+-](?:00|0[0-9]{2})", days):
        raise Slip(
            _("{days} could be text or a number of days.").format(days=days),
            argument,
            f"{head}'{days}'",
        )
    if pattern.has("d") or not moves or moves[-1].kind != "d":
        return pattern, moves, []
    count = moves[0].amount
    if re.fullmatch(r"-[0-9]{2}-[0-9]{2}", days) or (
        "-" in head and pattern.has("yM") and re.fullmatch(r"-[0-9]{1,2}", days)
    ):
        raise Slip(
            _(
                "{days} could be part of the date or a number of days. Write "
                "{head}'{days}' for the first, or {head},{count}d for the second."
            ).format(days=days, head=head, count=count)
        )
    if not re.fullmatch(r"[+-]\s*[0-9]+", days):
        return pattern, moves, []
    unit = "h" if pattern.has("Hms") else "mon" if pattern.has("M") else "y"
    cause = _("{days} counts days, though the pattern shows no day.").format(days=days)
    return pattern, moves, [Slip(cause, argument, f"{head},{count:+d}{unit}")]


def _parse_plain_pattern(text: str) -> Pattern:
    pattern = parse_pattern(text)
    if _DAYS_IN_THE_MIDDLE.search(re.sub("'[^']*'", "'", text)):
        raise Slip(
            _(
                "Days are added after the whole pattern, as in yyyy-MM-dd HH:mm:ss-1. "
                "Move the number there, or put it in single quotes if it is text."
            )
        )
    return pattern


def _parse_call(name: str, rest: str) -> Expression:
    if name not in FUNCTIONS:
        raise Slip(_("{name} is not a function.").format(name=name), name, nearest(name, FUNCTIONS))
    if not rest.endswith((")", "）")):
        raise Slip(
            _("The call of {name} must end with ). Put offsets inside the brackets.").format(
                name=name
            )
        )
    function = FUNCTIONS[name]
    arguments = split_arguments(rest[:-1]) if rest[:-1].strip() else []
    if name == "timestamp" and len(arguments) == 1 and re.search("yy|YY|[(（]", arguments[0]):
        return _parse_timestamp_of(arguments[0])
    names = function.names
    too_many = len(arguments) > len(names) and names[-1] != "offset…"
    if too_many or len(arguments) < len(function.required):
        raise Slip(
            _("Write {name}({arguments}), where F is a pattern like yyyy-MM-dd.").format(
                name=name, arguments=function.arguments
            )
        )

    pattern, first_weekday = parse_pattern("yyyy-MM-dd"), 1
    moves, after = list(function.before), list(function.after)
    for i, argument in enumerate(arguments):
        text = _unquote(argument)
        match names[min(i, len(names) - 1)]:
            case "F":
                pattern, shift, _unused = _parse_shifted_pattern(argument)
                if shift:
                    raise Slip(
                        _("The pattern of {name} cannot add days. Use its other arguments.").format(
                            name=name
                        )
                    )
            case "N" if function.unit == "d":
                moves += day_moves(arithmetic(text))
            case "N":
                moves.append(Move(function.unit, whole_number(text)))
            case "day":
                after.append(Move("weekday", _parse_weekday(text)))
            case "first weekday":
                first_weekday = _parse_weekday(text)
            case _:
                moves.append(parse_offset(text))
    moves += after
    if name == "year_week":
        return Expression((), _year_week("-" if "-" in pattern.text else "", first_weekday))
    output = function.output or Output(pattern.text, pattern.format)
    doubts = () if function.output else _minute_warnings(pattern, arguments)
    return Expression(tuple(moves), output, _boundary_warnings(pattern, moves) + doubts)


def _parse_weekday(text: str) -> int:
    if not re.fullmatch("0?[1-7]", text):
        raise Slip(_("{text} is not a weekday. Use 1 (Monday) to 7 (Sunday).").format(text=text))
    return int(text)


def _parse_timestamp_of(argument: str) -> Expression:
    inner = parse_expression(argument)

    def write(moment: datetime) -> str:
        return SECONDS.write(read_digits(inner.output.write(moment), moment))

    return replace(
        inner,
        output=Output(_("{label} in epoch seconds").format(label=_(inner.output.label)), write),
    )


def _year_week(separator: str, first_weekday: int) -> Output:
    def write(moment: datetime) -> str:
        year, week = year_and_week(moment, first_weekday)
        return f"{year}{separator}{week:02}"

    return Output(_("the week-based year and week"), write)


def _minute_warnings(pattern: Pattern, arguments: list[str]) -> tuple[Slip, ...]:
    if pattern.has("Hms"):
        return ()
    cause = _("m is minutes, though the pattern shows no time. If minutes are meant, write min.")
    offsets = [text for text in map(_unquote, arguments) if re.fullmatch(r"\W*[0-9]+\s*m", text)]
    return tuple(Slip(cause, text, text + "on") for text in offsets)


def _boundary_warnings(pattern: Pattern, moves: list[Move]) -> tuple[Slip, ...]:
    kinds = {move.kind for move in moves}
    if not pattern.has("H") or not kinds & {"month_first", "month_last", "weekday"}:
        return ()
    ends = Move("month_last") in moves or Move("weekday", 7) in moves
    clock = {"HH": "23", "H": "23", "mm": "59", "ss": "59", "SSS": "999"}
    fixed = "".join(
        (clock[token] if ends else "0" * len(token)) if token in clock else token
        for token in pattern.tokens
    )
    cause = _("This boundary keeps the plan time's hours, so part of that day may be missed.")
    return (Slip(cause, pattern.text, fixed),)
