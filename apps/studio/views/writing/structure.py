"""Mistakes that are mistakes in any dialect of SQL."""

from itertools import pairwise

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.params.wording import nearest
from apps.studio.views.writing.tokens import Sort, Token

_PAIRS = {"(": ")", "[": "]", "{": "}"}
_QUERIES = {"select", "with", "insert", "update", "delete"}
_KEYWORDS = {*_QUERIES, "create", "alter", "drop", "truncate", "merge", "from", "where", "group"}
_KEYWORDS |= {"order", "having", "limit", "join", "union", "values", "distinct", "between"}
_NEEDS_MORE = {"select", "from", "where", "and", "or", "having", "join", "=", "<>", "<=", ">="}
_ENDS_IT = {"from", "where", "and", "or", "having", ")", ";"}
# These take a comma after a list's last item.
_LENIENT = {"duckdb", "bigquery", "snowflake", "clickhouse"}
_MAY_SELECT_NOTHING = {"postgres", "redshift"}
# sqlglot is slow, and only finds misspelt keywords here.
_MOST_TOKENS_PARSED = 3_000
_MOST_SUSPECTS = 8


def problem_at(script: str, token: Token, message: str, fix: str | None = None) -> Problem:
    line = script.count("\n", 0, token.start) + 1
    end = token.start + len(token.text.partition("\n")[0])
    return Problem(message, line, token.start, end, fix)


def bracket_problem(script: str, code: list[Token]) -> Problem | None:
    if code[-1].sort is Sort.UNCLOSED:
        is_comment = code[-1].text.startswith("/*")
        message = (
            _("This comment is never closed.") if is_comment else _("This quote is never closed.")
        )
        return problem_at(script, code[-1], message)
    opened: list[Token] = []
    for token in code:
        if token.key in _PAIRS:
            opened.append(token)
        elif token.key in _PAIRS.values():
            if not opened:
                message = _("This {bracket} closes nothing.").format(bracket=token.text)
                return problem_at(script, token, message)
            if _PAIRS[opened[-1].key] != token.key:
                break
            opened.pop()
    if not opened:
        return None
    message = _("This {bracket} is never closed.").format(bracket=opened[-1].text)
    return problem_at(script, opened[-1], message)


def gap_problem(script: str, code: list[Token], dialect: str) -> Problem | None:
    """Something is missing from a query: after its last comma, or after WHERE."""
    keys = ["", *(token.key for token in code), ";"]
    # ClickHouse's INSERT … FORMAT is followed by data.
    if keys[1] not in _QUERIES or (keys[1] == "insert" and "format" in keys):
        return None
    ends_list = {","} if dialect in _LENIENT else {",", "from", ")", ";"}
    needs_more = _NEEDS_MORE - {"select"} if dialect in _MAY_SELECT_NOTHING else _NEEDS_MORE
    for token, before, (key, after) in zip(code, keys, pairwise(keys[1:]), strict=False):
        if key == "," and after in ends_list:
            return problem_at(script, token, _("Nothing follows this comma."), fix="")
        is_name = before in ("as", "using", ".") or before.endswith(("@", ":"))
        if key in needs_more and after in _ENDS_IT and not is_name:
            message = _("Something is missing after {word}.").format(word=token.text)
            return problem_at(script, token, message)
    return None


def misspelling(script: str, code: list[Token], at: int) -> Problem | None:
    """A keyword's near miss at or just before the token where a parser gave up."""
    for token in code[max(0, at - 1) : at + 1]:
        # A keyword's plural, such as orders, is a name.
        is_suspect = len(token.key) > 2 and not {token.key, token.key.removesuffix("s")} & _KEYWORDS
        if is_suspect and (word := nearest(token.key, sorted(_KEYWORDS))):
            fix = word.upper() if token.text.isupper() else word
            message = _("{typed} is not understood here. Did you mean {word}?")
            return problem_at(script, token, message.format(typed=token.text, word=fix), fix)
    return None


def likely_misspelling(script: str, code: list[Token], dialect: str) -> Problem | None:
    """sqlglot refuses much valid SQL, so it is believed only if the right spelling satisfies it."""
    if len(code) > _MOST_TOKENS_PARSED or any(token.sort is Sort.PLACEHOLDER for token in code):
        return None
    if code[0].key not in _QUERIES and (first := misspelling(script, code, 0)):
        return first
    start, end = code[0].start, code[-1].end
    suspects = [p for token in code if (p := misspelling(script, [token], 0))]
    if code[0].key not in _QUERIES or not suspects or _parses(script[start:end], dialect):
        return None
    for problem in suspects[:_MOST_SUSPECTS]:
        if _parses(
            f"{script[start : problem.start]}{problem.fix}{script[problem.end : end]}", dialect
        ):
            return problem
    return None


def _parses(sql: str, dialect: str) -> bool:
    import sqlglot

    try:
        sqlglot.parse(sql, dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    return True
