"""Where each placeholder stands in a SQL script."""

import re
from collections.abc import Iterator
from dataclasses import replace

from apps.params.lexing import Found, Lexed, Located, masked
from apps.params.placeholder import BARE, Place
from apps.params.sql_syntax import Syntax, comment_end, find_or_stop, syntax_of

_BEFORE_A_BODY = re.compile(r"\b(?:do|as|do\s+language\s+\w+)\s*$", re.I)
_HINT = Place(forbidden=("*/",))
# Start, end, and the place; None is a comment.
Region = tuple[int, int, Place | None]


def lex(script: str, found: list[Found], dialect: str) -> Lexed:
    text = masked(script, found, lambda item: "?" * (item.end - item.start))
    regions = _regions(text, syntax_of(dialect), 0, len(text))
    lexed = Lexed()
    region: Region = (0, 0, BARE)
    for item in found:
        while region[1] <= item.start:
            region = next(regions, (len(text), len(text), BARE))
        place = region[2] if region[0] <= item.start else BARE
        if place:
            lexed.placeholders.append(Located(*item, place))
    return lexed


def _regions(text: str, syntax: Syntax, position: int, stop: int) -> Iterator[Region]:
    while match := syntax.opening.search(text, position, stop):
        opening, start = match[0], match.end()
        if literal := syntax.literals.get(opening.lower()):
            contents = literal[1].match(text, start, stop)
            end = contents.end() if contents else stop
            yield start, end, literal[0]
            position = end + len(literal[0].quote)
        elif opening in syntax.comments:
            position = comment_end(text, syntax, opening, start, stop)
            yield start, position, None
        else:
            closing = opening if opening[0] == "$" else "*/"
            end = find_or_stop(text, closing, start, stop)
            if closing == "*/" and opening == "/*+":
                yield start, end, _HINT
            elif closing == "*/" or _BEFORE_A_BODY.search(text, max(0, start - 80), match.start()):
                yield from _body(text, syntax, start, end, closing, is_outermost=stop == len(text))
            else:
                yield start, end, Place(quote=closing)
            position = end + len(closing)


def _body(
    text: str, syntax: Syntax, start: int, end: int, closing: str, *, is_outermost: bool
) -> Iterator[Region]:
    """A function's body is code, with strings and comments of its own."""
    bare = Place(forbidden=(closing,))
    inside = _regions(text, syntax, start, end) if is_outermost and end < len(text) else ()
    for inner_start, inner_end, place in inside:
        yield start, inner_start, bare
        yield inner_start, inner_end, place and replace(place, forbidden=(closing,))
        start = inner_end
    yield start, end, bare
