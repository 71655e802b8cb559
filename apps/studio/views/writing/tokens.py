"""SQL cut into tokens that lose nothing: strings, comments and placeholders stay whole."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from apps.params.lexing import masked
from apps.params.scanner import scan
from apps.params.sql_syntax import comment_end, syntax_of

# Stands for each character of a placeholder, which so joins the word that it touches.
_HOLE = "\ue000"
_SPACE = " \t\r\n\f\v"
_PLAIN = re.compile(
    r"(?P<word>[\w$\x80-\U0010ffff]+)|(?P<mark>[()\[\]{},;.])"
    r"|[^\w$\x80-\U0010ffff()\[\]{},;. \t-\r]+"
)
_ROUTINES = {"procedure", "function", "trigger", "event", "rule"}
_NOT_ROUTINES = {"table", "view", "index", "schema", "as", "("}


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


def split(tokens: list[Token]) -> list[list[Token]]:
    """Statements, each with the comments before it and its semicolon."""
    statements: list[list[Token]] = [[]]
    blocks, previous = 0, ""
    for token in tokens:
        statement, key = statements[-1], token.key
        statement.append(token)
        if (key == "begin" and is_routine(statement)) or (blocks and key == "case"):
            blocks += previous != "end"
        elif blocks and key == "end":
            blocks -= 1
        elif previous == "end" and key in ("if", "loop", "while", "repeat", "for"):
            blocks += is_routine(statement)
        elif key in ("(", ")") and _makes(statement) == "rule":
            blocks += 1 if key == "(" else -1
        elif key == ";" and not blocks:
            statements.append([])
        previous = key
    return statements if statements[-1] else statements[:-1]


def is_routine(statement: list[Token]) -> bool:
    """Whether it makes something whose body has semicolons of its own."""
    return _makes(statement) in _ROUTINES


def _makes(statement: list[Token]) -> str:
    keys = (token.key for token in islice(statement, 1_000) if token.sort is not Sort.COMMENT)
    if next(keys, "") != "create":
        return ""
    return next((key for key in islice(keys, 20) if key in _ROUTINES or key in _NOT_ROUTINES), "")


def statements_in(script: str, dialect: str) -> list[list[Token]]:
    """Each statement's code, without comments, and none that is empty."""
    found = map(code_of, split(tokenize(script, dialect)))
    return [statement for statement in found if statement and statement[0].key != ";"]


def statement_at(script: str, dialect: str, cursor: int) -> tuple[int, int] | None:
    """The statement round the cursor, else the one on its line, else a neighbour."""
    spans = [(found[0].start, found[-1].end) for found in statements_in(script, dialect)]
    before = next((span for span in reversed(spans) if span[0] <= cursor), None)
    after = next((span for span in spans if span[0] > cursor), None)
    if not (before and after):
        return before or after
    if "\n" not in script[before[1] : cursor]:
        return before
    line = script[script.rfind("\n", 0, cursor) + 1 :].partition("\n")[0]
    # A blank line ends the statement above it; a comment introduces the one below.
    return after if line.strip() else before
