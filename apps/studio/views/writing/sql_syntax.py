"""Syntax errors in SQL. A mark must be certain, so whatever is in doubt passes.

DuckDB and SQLite are judged by their own parsers. A database server is not asked while people
type: its dialect gets the checks that hold everywhere.
"""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.executors.asking import run_errand
from apps.params.lexing import masked
from apps.params.scanner import scan
from apps.sources.models import DataSource
from apps.studio.views.writing import structure
from apps.studio.views.writing.tokens import Sort, Token, statements_in

MOST_PROBLEMS = 20
PARSER_SECONDS = 5


@dataclass
class _Trial:
    """A statement with values in place of its bare placeholders, up to the first that has none."""

    code: list[Token]
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def token_at(self, byte: int) -> int:
        return bisect_right(list(accumulate(len(piece.encode()) for piece in self.pieces)), byte)


def sql_problems(script: str, source: DataSource, values: Mapping[str, str]) -> list[Problem]:
    problems, trials = [], []
    for code in statements_in(script, source.dialect):
        trial = _trial(script, code, values)
        filled = [p for t, p in zip(code, trial.pieces, strict=False) if t.sort is Sort.PLACEHOLDER]
        may_close = any(mark in value for value in filled for mark in "()[]'")
        if not may_close and (problem := structure.bracket_problem(script, code)):
            problems.append(problem)
        else:
            trials.append(trial)
    if source.kind in ("duckdb", "sqlite"):
        places = _duckdb(source, trials) if source.kind == "duckdb" else map(_sqlite, trials)
        found = (_unexpected(script, t, at) for t, at in zip(trials, places, strict=False))
    else:
        found = (
            structure.gap_problem(script, trial.code, source.dialect)
            or structure.likely_misspelling(script, trial.code, source.dialect)
            for trial in trials
        )
    problems += filter(None, found)
    return sorted(problems, key=lambda problem: problem.start or 0)[:MOST_PROBLEMS]


def _trial(script: str, code: list[Token], values: Mapping[str, str]) -> _Trial:
    pieces = []
    for token, following in zip(code, [*code[1:], code[-1]], strict=True):
        holes = list(scan(token.text, malformed=True))
        if token.sort is Sort.PLACEHOLDER and any(hole.name not in values for hole in holes):
            break
        if token.sort is Sort.PLACEHOLDER:
            text = masked(token.text, holes, lambda hole: values[hole.name])
        else:
            text = masked(token.text, holes, lambda hole: "00")
        pieces.append(text + script[token.end : following.start])
    return _Trial(code, pieces)


def _unexpected(script: str, trial: _Trial, at: int | None) -> Problem | None:
    is_cut_short = len(trial.pieces) < len(trial.code)
    if at is None or (is_cut_short and at >= len(trial.pieces) - 1):
        return None
    at = min(at, len(trial.code) - 1)
    if trial.code[at].key == ";":
        at -= 1
    token = trial.code[at]
    message = _("Syntax error at or near {text}.").format(text=token.text[:40])
    return structure.misspelling(script, trial.code, at) or structure.problem_at(
        script, token, message
    )


def _duckdb(source: DataSource, trials: list[_Trial]) -> list[int | None]:
    """For each statement, the token at which the parser gives up."""
    arguments = {"statements": [trial.text for trial in trials]}
    try:
        [answer] = run_errand(
            source, "syntax", arguments, development=True, timezone="UTC", timeout=PARSER_SECONDS
        )
    except Refused:
        # Run reports a source that cannot be reached. Typing goes on without its marks.
        return []
    assert isinstance(answer, dict)
    return [
        None if byte is None else trial.token_at(byte)
        for trial, byte in zip(trials, answer["errors"], strict=True)
    ]


def _sqlite(trial: _Trial) -> int | None:
    with closing(sqlite3.connect(":memory:")) as empty:
        # Each statement is parsed and then refused, so none has any effect.
        empty.set_authorizer(lambda *request: sqlite3.SQLITE_DENY)

        def complaint(tokens: int) -> str:
            try:
                empty.execute("".join(trial.pieces[:tokens]))
            except (sqlite3.Error, ValueError) as error:
                return str(error)
            return ""

        count = len(trial.pieces)
        if not complaint(count).endswith(("syntax error", "incomplete input")):
            return None
        # SQLite names no position: it is where a prefix first stops being merely incomplete.
        return bisect_left(range(count), True, key=lambda at: "syntax error" in complaint(at + 1))
