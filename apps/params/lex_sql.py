"""Where each placeholder stands in a SQL script.

The quotes, escapes and comments of each dialect are sqlglot's. Its tokenizer is not run: it
gives no positions for comments, stops at an unclosed string, and spends its time on keywords.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from sqlglot.dialects.dialect import Dialect

from apps.params.lexing import Lexed, Located, masked
from apps.params.placeholder import BARE, Place
from apps.params.scanner import Found

MYSQL_FAMILY = ("mysql", "doris", "starrocks")
_DOLLAR_QUOTE = r"(?<![\w$])\$(?:[^\W\d]\w*)?\$"
_BEFORE_A_BODY = re.compile(r"\b(?:do|as|do\s+language\s+\w+)\s*$", re.I)
_HINT = Place(forbidden=("*/",))
# Start, end, and the place; None is a comment.
Region = tuple[int, int, Place | None]
Quoted = Literal["literal", "comment", "code"]


@dataclass(frozen=True, slots=True)
class _Syntax:
    opening: re.Pattern[str]
    literals: dict[str, tuple[Place, re.Pattern[str]]]
    comments: dict[str, str]
    nested_comments: bool


def lex(script: str, found: list[Found], dialect: str) -> Lexed:
    text = masked(script, found, lambda item: "?" * (item.end - item.start))
    regions = _regions(text, _syntax(dialect), 0, len(text))
    lexed = Lexed()
    region: Region = (0, 0, BARE)
    for item in found:
        while region[1] <= item.start:
            region = next(regions, (len(text), len(text), BARE))
        place = region[2] if region[0] <= item.start else BARE
        if place:
            lexed.placeholders.append(Located(*item, place))
    return lexed


def skip_quoted(text: str, position: int, dialect: str) -> tuple[Quoted, int] | None:
    """What opens just here, if anything, and the offset after it."""
    syntax = _syntax(dialect)
    if not (match := syntax.opening.match(text, position)):
        return None
    opening, start, stop = match[0], match.end(), len(text)
    if literal := syntax.literals.get(opening.lower()):
        contents = literal[1].match(text, start)
        return "literal", min(stop, (contents.end() if contents else stop) + len(literal[0].quote))
    if opening[0] == "$":
        return "literal", min(stop, _find(text, opening, start, stop) + len(opening))
    if "!" in opening:
        # MySQL runs what such a comment holds, so only its opening is skipped.
        return "code", start
    return "comment", _comment_end(text, syntax, opening.rstrip("+"), start, stop)


def _pairs(entries: list) -> list[tuple[str, str]]:
    return [(entry, entry) if isinstance(entry, str) else entry for entry in entries]


@cache
def _syntax(dialect: str) -> _Syntax:
    rules = Dialect.get_or_raise(dialect).tokenizer_class
    places = {}
    for start, end in _pairs(rules.QUOTES):
        backslash = "\\" in rules.STRING_ESCAPES
        places[start] = Place(quote=end, backslash=backslash, doubling=end in rules.STRING_ESCAPES)
    for start, end in _pairs(rules.IDENTIFIERS):
        backslash = "\\" in rules.IDENTIFIER_ESCAPES or dialect == "bigquery"
        doubling = dialect != "bigquery" and (end, dialect) != ("]", "sqlite")
        places[start] = Place(quote=end, backslash=backslash, doubling=doubling)
    for start, end in _pairs(rules.RAW_STRINGS):
        places[start.lower()] = Place(quote=end)
    if any(start.lower() == "e'" for start, _ in _pairs(rules.BYTE_STRINGS)):
        places["e'"] = Place(quote="'", backslash=True, doubling=True)
    comments = {
        start: "\n" if end == start else end
        for start, end in _pairs(rules.COMMENTS)
        if start != "{#"
    }
    openings = [
        (r"(?<![\w$])" if start[0].isalpha() else "")
        + re.escape(start)
        + (r"(?!\S)" if start == "--" and dialect == "mysql" else "")
        for start in sorted([*places, *comments], key=len, reverse=True)
    ]
    if dialect in MYSQL_FAMILY:
        openings.insert(0, r"/\*M?!\d*")
    if rules.HEREDOC_STRINGS:
        openings.append(_DOLLAR_QUOTE)
    firsts = re.escape("".join({start[0] for start in [*places, *comments, "$"]}))
    return _Syntax(
        re.compile(rf"(?=[{firsts}])(?:/\*\+|{'|'.join(openings)})", re.I | re.U),
        {start: (place, _contents(place)) for start, place in places.items()},
        comments,
        rules.NESTED_COMMENTS,
    )


def _contents(place: Place) -> re.Pattern[str]:
    quote = re.escape(place.quote)
    escapes = [r"\\."] * place.backslash + [quote * 2] * place.doubling
    ordinary = rf"[^\\{re.escape(place.quote[0])}]+"
    return re.compile(f"(?:{'|'.join([ordinary, *escapes, f'(?!{quote}).'])})*+", re.S)


def _regions(text: str, syntax: _Syntax, position: int, stop: int) -> Iterator[Region]:
    while match := syntax.opening.search(text, position, stop):
        opening, start = match[0], match.end()
        if literal := syntax.literals.get(opening.lower()):
            contents = literal[1].match(text, start, stop)
            end = contents.end() if contents else stop
            yield start, end, literal[0]
            position = end + len(literal[0].quote)
        elif opening in syntax.comments:
            position = _comment_end(text, syntax, opening, start, stop)
            yield start, position, None
        else:
            closing = opening if opening[0] == "$" else "*/"
            end = _find(text, closing, start, stop)
            if closing == "*/" and opening == "/*+":
                yield start, end, _HINT
            elif closing == "*/" or _BEFORE_A_BODY.search(text, max(0, start - 80), match.start()):
                yield from _body(text, syntax, start, end, closing, is_outermost=stop == len(text))
            else:
                yield start, end, Place(quote=closing)
            position = end + len(closing)


def _body(
    text: str, syntax: _Syntax, start: int, end: int, closing: str, *, is_outermost: bool
) -> Iterator[Region]:
    """A function's body is code, with strings and comments of its own."""
    bare = Place(forbidden=(closing,))
    inside = _regions(text, syntax, start, end) if is_outermost and end < len(text) else ()
    for inner_start, inner_end, place in inside:
        yield start, inner_start, bare
        yield inner_start, inner_end, place and replace(place, forbidden=(closing,))
        start = inner_end
    yield start, end, bare


def _find(text: str, wanted: str, start: int, stop: int) -> int:
    index = text.find(wanted, start, stop)
    return stop if index < 0 else index


def _comment_end(text: str, syntax: _Syntax, opening: str, start: int, stop: int) -> int:
    closing = syntax.comments[opening]
    if opening != "/*" or not syntax.nested_comments:
        return min(stop, _find(text, closing, start, stop) + len(closing))
    depth = 1
    for mark in re.compile(r"/\*|\*/").finditer(text, start, stop):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return stop
