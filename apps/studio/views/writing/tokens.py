"""SQL cut into tokens that lose nothing: strings, comments and placeholders stay whole."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from apps.params.lexing import masked
from apps.params.scanner import scan
from apps.params.sql_syntax import comment_end, syntax_of
from apps.sources.drivers.support import splitting

# Stands for each character of a placeholder, which so joins the word that it touches.
_HOLE = "\ue000"
_SPACE = " \t\r\n\f\v"
_PLAIN = re.compile(
    r"(?P<word>[\w$\x80-\U0010ffff]+)|(?P<mark>[()\[\]{},;.])"
    r"|[^\w$\x80-\U0010ffff()\[\]{},;. \t-\r]+"
)
_START = attrgetter("start")


class Sort(Enum):
    WORD = auto()
    # A bracket, comma, semicolon or dot.
    MARK = auto()
    OPERATOR = auto()
    # A string, a quoted name, a function's body or a hint.
    QUOTED = auto()
    COMMENT = auto()
    # A placeholder outside quotes, with the word that it is part of.
    PLACEHOLDER = auto()
    # A quote or comment that runs to the end of the script.
    UNCLOSED = auto()


class Token(NamedTuple):
    sort: Sort
    text: str
    start: int
    # In lower case. Empty for what could be no keyword or sign: a string, or a name after a dot.
    key: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(script: str, dialect: str) -> list[Token]:
    text = masked(script, scan(script, malformed=True), lambda f: _HOLE * (f.end - f.start))
    tokens: list[Token] = []
    position = 0
    for sort, start, end in [*_enclosed(text, dialect), (None, len(text), len(text))]:
        for match in _PLAIN.finditer(text, position, start):
            tokens.append(_plain(script, match, after_dot=bool(tokens) and tokens[-1].key == "."))
        if sort:
            tokens.append(Token(sort, script[start:end], start))
        position = end
    return tokens


def _plain(script: str, match: re.Match[str], *, after_dot: bool) -> Token:
    text, start = match[0], match.start()
    if _HOLE in text:
        return Token(Sort.PLACEHOLDER, script[start : match.end()], start)
    if match["word"]:
        return Token(Sort.WORD, text, start, "" if after_dot else text.lower())
    return Token(Sort.MARK if match["mark"] else Sort.OPERATOR, text, start, text)


def _enclosed(text: str, dialect: str) -> Iterator[tuple[Sort, int, int]]:
    syntax, position = syntax_of(dialect), 0
    while match := syntax.opening.search(text, position):
        opening, inside = match[0], match.end()
        if literal := syntax.literals.get(opening.lower()):
            contents = literal[1].match(text, inside)
            sort, closing = Sort.QUOTED, literal[0].quote
            end = contents.end() if contents else inside
            position = end + len(closing) if text.startswith(closing, end) else len(text) + 1
        elif opening in syntax.comments:
            sort, position = (
                Sort.COMMENT,
                comment_end(text, syntax, opening, inside, len(text) + 1),
            )
            if syntax.comments[opening] == "\n":
                position = match.start() + len(text[match.start() : position].rstrip(_SPACE))
        else:
            sort, closing = Sort.QUOTED, opening if opening[0] == "$" else "*/"
            end = text.find(closing, inside)
            position = end + len(closing) if end >= 0 else len(text) + 1
        if position > len(text):
            yield Sort.UNCLOSED, match.start(), len(text)
            return
        yield sort, match.start(), position


def code_of(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.sort is not Sort.COMMENT]


def _spans(script: str, tokens: list[Token], dialect: str) -> list[tuple[int, int]]:
    """Where the drivers cut the script, each statement with its semicolon."""
    text = masked(script, scan(script, malformed=True), lambda f: "_" * (f.end - f.start))
    if tokens and tokens[-1].sort is Sort.UNCLOSED:
        # They would refuse it. Here it is the end of its statement.
        text = text[: tokens[-1].start].ljust(len(text), "_")
    lines = [0, *(newline.end() for newline in re.finditer("\n", text))]
    code, spans, end = code_of(tokens), [], 0
    for statement in splitting.split(text, dialect):
        start = text.index(statement.text, max(end, lines[statement.line - 1]))
        end = start + len(statement.text)
        following = bisect_left(code, end, key=_START)
        if following < len(code) and code[following].key == ";":
            end = code[following].end
        spans.append((start, end))
    return spans


def split(script: str, tokens: list[Token], dialect: str) -> list[list[Token]]:
    """All the tokens, statement by statement, each with the comments before it."""
    cuts = {bisect_left(tokens, end, key=_START) for _, end in _spans(script, tokens, dialect)}
    return [tokens[first:last] for first, last in pairwise(sorted({0, *cuts, len(tokens)}))]


def statements_in(script: str, dialect: str) -> list[list[Token]]:
    """Each statement's code, without comments."""
    tokens = tokenize(script, dialect)
    code = code_of(tokens)
    found = (
        code[bisect_left(code, start, key=_START) : bisect_left(code, end, key=_START)]
        for start, end in _spans(script, tokens, dialect)
    )
    return list(filter(None, found))


def statement_at(script: str, dialect: str, cursor: int) -> tuple[int, int] | None:
    """The statement round the cursor, else the one on its line, else a neighbour."""
    spans = _spans(script, tokenize(script, dialect), dialect)
    before = next((span for span in reversed(spans) if span[0] <= cursor), None)
    after = next((span for span in spans if span[0] > cursor), None)
    if not (before and after):
        return before or after
    if "\n" not in script[before[1] : cursor]:
        return before
    line = script[script.rfind("\n", 0, cursor) + 1 :].partition("\n")[0]
    # A blank line ends the statement above it; a comment introduces the one below.
    return after if line.strip() else before
