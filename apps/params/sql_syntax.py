"""The quotes, escapes and comments of each SQL dialect. Drivers load this, without Django.

They are sqlglot's. Its tokenizer is not run: it gives no positions for comments, stops at an
unclosed string, and spends its time on keywords.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from apps.params.placeholder import Place

MYSQL_FAMILY = ("mysql", "doris", "starrocks")
_DOLLAR_QUOTE = r"(?<![\w$])\$(?:[^\W\d]\w*)?\$"
# PostgreSQL joins strings across a line break, and an E string's escapes go on working.
_CONTINUATION = r"'[ \t\f]*+(?:--[^\n\r]*+)?[\n\r](?:\s|--[^\n\r]*+)*+'"
Quoted = Literal["literal", "comment", "code"]


@dataclass(frozen=True, slots=True)
class Syntax:
    opening: re.Pattern[str]
    literals: dict[str, tuple[Place, re.Pattern[str]]]
    comments: dict[str, str]
    nested_comments: bool


def skip_quoted(text: str, position: int, dialect: str) -> tuple[Quoted, int] | None:
    """What opens just here, if anything, and the offset after it."""
    syntax = syntax_of(dialect)
    if not (match := syntax.opening.match(text, position)):
        return None
    opening, start, stop = match[0], match.end(), len(text)
    if literal := syntax.literals.get(opening.lower()):
        contents = literal[1].match(text, start)
        return "literal", min(stop, (contents.end() if contents else stop) + len(literal[0].quote))
    if opening[0] == "$":
        return "literal", min(stop, find_or_stop(text, opening, start, stop) + len(opening))
    if "!" in opening:
        # MySQL runs what such a comment holds, so only its opening is skipped.
        return "code", start
    return "comment", comment_end(text, syntax, opening.rstrip("+"), start, stop)


def _pairs(entries: list) -> list[tuple[str, str]]:
    return [(entry, entry) if isinstance(entry, str) else entry for entry in entries]


@cache
def syntax_of(dialect: str) -> Syntax:
    from sqlglot.dialects.dialect import Dialect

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
    if rules.UNICODE_STRINGS:
        for quote in "'\"":
            places[f"u&{quote}"] = Place(quote=quote, doubling=True, prefix="u&")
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
    return Syntax(
        re.compile(rf"(?=[{firsts}])(?:/\*\+|{'|'.join(openings)})", re.I | re.U),
        {
            start: (place, _contents(place, (start, dialect) == ("e'", "postgres")))
            for start, place in places.items()
        },
        comments,
        rules.NESTED_COMMENTS,
    )


def _contents(place: Place, continues: bool) -> re.Pattern[str]:
    quote = re.escape(place.quote)
    escapes = (
        [r"\\."] * place.backslash + [quote * 2] * place.doubling + [_CONTINUATION] * continues
    )
    ordinary = rf"[^\\{re.escape(place.quote[0])}]+"
    return re.compile(f"(?:{'|'.join([ordinary, *escapes, f'(?!{quote}).'])})*+", re.S)


def find_or_stop(text: str, wanted: str, start: int, stop: int) -> int:
    index = text.find(wanted, start, stop)
    return stop if index < 0 else index


def comment_end(text: str, syntax: Syntax, opening: str, start: int, stop: int) -> int:
    closing = syntax.comments[opening]
    if opening != "/*" or not syntax.nested_comments:
        return min(stop, find_or_stop(text, closing, start, stop) + len(closing))
    depth = 1
    for mark in re.compile(r"/\*|\*/").finditer(text, start, stop):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return stop
