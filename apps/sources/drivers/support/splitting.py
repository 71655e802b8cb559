"""Cuts a script into statements, by the same quotes and comments as its placeholders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from apps.params.sql_syntax import MYSQL_FAMILY, skip_quoted
from apps.sources.drivers.support.effects import effect_of
from apps.sources.session import QueryError, Statement
from apps.texts import gettext as _

TOKEN = re.compile(r"\w[\w$]*|\S")
DELIMITER = re.compile(r"delimiter[ \t]+(\S+)[^\n]*", re.I)
ROUTINES = {"trigger", "procedure", "function", "event"}
OTHER_OBJECTS = {"table", "view", "index", "schema", "database", "type", "user", "role", "("}
BEFORE_A_STATEMENT = {";", ":", "begin", "atomic", "then", "else", "do", "loop", "repeat", "row"}
BEFORE_A_NAME = {".", ",", "@", "=", "select", "set", "where", "and", "or", "by", "of", "into"}
CASE_EXPRESSION = "case expression"


@dataclass(slots=True)
class _Nesting:
    """Follows one statement's words, to know whether a semicolon ends it."""

    words: list[str] = field(default_factory=list)
    parentheses: int = 0
    blocks: list[str] = field(default_factory=list)
    # None while the statement has not said what it creates.
    is_routine: bool | None = None

    def add(self, word: str) -> None:
        previous = self.words[-1] if self.words else ""
        self.words.append(word)
        self.parentheses += (word == "(") - (word == ")")
        if self.is_routine is None:
            self._classify(word)
        elif self.is_routine and not self.parentheses and previous != ".":
            self._follow(word, previous)

    def _classify(self, word: str) -> None:
        if self.words == ["begin", "not", "atomic"]:
            self.is_routine, self.blocks = True, ["begin"]
        elif self.words[0] not in ("create", "begin") or word in OTHER_OBJECTS:
            self.is_routine = False
        elif word in ROUTINES:
            self.is_routine = True

    def _follow(self, word: str, previous: str) -> None:
        innermost = self.blocks[-1] if self.blocks else ""
        starts = previous in BEFORE_A_STATEMENT and innermost != CASE_EXPRESSION
        if word == "end" and innermost:
            # Anywhere else it is a column's name.
            if previous in (";", "begin", "atomic") or innermost in (CASE_EXPRESSION, "until"):
                self.blocks.pop()
        elif word == "case" and previous != "end":
            self.blocks.append(word if starts else CASE_EXPRESSION)
        elif word == "until" and innermost == "repeat" and starts:
            self.blocks[-1] = word
        elif (word == "begin" and previous not in BEFORE_A_NAME) or (
            starts and word in ("if", "while", "loop", "repeat", "for")
        ):
            self.blocks.append(word)


def split(script: str, dialect: str) -> list[Statement]:
    statements = []
    line, counted = 1, 0
    for start, end, words in _pieces(script, dialect):
        line += script.count("\n", counted, start)
        counted = start
        statements.append(Statement(script[start:end], line, effect_of(words, dialect)))
    return statements


def _pieces(script: str, dialect: str) -> Iterator[tuple[int, int, list[str]]]:
    delimiter, nesting = ";", _Nesting()
    start: int | None = None
    position = end = 0
    while token := TOKEN.search(script, position):
        here = token.start()
        if start is None and dialect in MYSQL_FAMILY and (set_to := DELIMITER.match(script, here)):
            delimiter, position = set_to[1], set_to.end()
            continue
        # PostgreSQL's rules hold several statements in parentheses.
        is_open = nesting.blocks or (dialect == "postgres" and nesting.parentheses > 0)
        if script.startswith(delimiter, here) and not (delimiter == ";" and is_open):
            if start is not None:
                yield start, end, nesting.words
            start, nesting, position = None, _Nesting(), here + len(delimiter)
            continue
        kind, position = skip_quoted(script, here, dialect) or ("word", token.end())
        if kind == "comment":
            _refuse_unclosed(script, here, position)
            continue
        if kind == "word":
            # As in END$$.
            glued = script.find(delimiter, here, position)
            position = glued if glued > here else position
        if kind != "code":
            nesting.add(script[here:position].lower() if kind == "word" else "'")
        start, end = here if start is None else start, position
    if start is not None:
        yield start, end, nesting.words


def _refuse_unclosed(script: str, start: int, end: int) -> None:
    if script.startswith("/*", start) and not script[start + 2 : end].rstrip().endswith("*/"):
        line = script.count("\n", 0, start) + 1
        raise QueryError(
            _("The comment on line {line} is never closed. Add */.").format(line=line), line=line
        )


class SplitByDialect:
    """The part of a driver that follows from its dialect."""

    dialect: str

    def split(self, script: str) -> list[Statement]:
        return split(script, self.dialect)

    def explain(self, sql: str) -> str:
        return f"explain query plan {sql}" if self.dialect == "sqlite" else f"explain {sql}"

    def broken(self) -> bool:
        # Each session makes a connection of its own.
        return False
