"""A dataset as SQL. A saved query goes to the database as its author wrote it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from django.utils.translation import gettext as _
from sqlglot import Dialect, TokenType, exp, parse_one
from sqlglot.errors import SqlglotError

from apps.errors import Problem, Refused
from apps.tables import expressions as sql
from apps.tables.library import Dataset, Library

_STARTS = {"select", "with", "from", "values", "table", "pivot", "unpivot", "("}
_DEPTHS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
# MySQL and MariaDB drop the ORDER BY of a subquery that has no LIMIT.
_NO_LIMIT = 2**63 - 1


@dataclass(frozen=True)
class _Saved:
    # Without the semicolons and comments at its end.
    text: str
    is_ordered: bool
    is_limited: bool


def _saved(query: str, dialect: str) -> _Saved:
    text = sql.masked(query)
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(text)
    except SqlglotError:
        message = _("A quote or a comment is not closed. Close it.")
        raise Refused(Problem(message, name="query")) from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    depths, start = list(accumulate(_DEPTHS.get(kind, 0) for kind in kinds)), 0
    # Brackets around all of it would hide its ORDER BY.
    while len(tokens) > 2 and min(depths[:-1]) > 0 and not depths[-1]:
        tokens, kinds, depths = tokens[1:-1], kinds[1:-1], [depth - 1 for depth in depths[1:-1]]
        start = tokens[0].start
    if not tokens or tokens[0].text.lower() not in _STARTS or TokenType.SEMICOLON in kinds:
        message = _("A dataset is one query that only reads. Write a single SELECT.")
        raise Refused(Problem(message, name="query"))
    own = {kind for kind, depth in zip(kinds, depths, strict=True) if not depth}
    return _Saved(
        sql.unmasked(text[start : tokens[-1].end + 1]),
        is_ordered=TokenType.ORDER_BY in own,
        is_limited=bool(own & {TokenType.LIMIT, TokenType.FETCH, TokenType.OFFSET}),
    )


def dataset_named(name: str, library: Library) -> Dataset:
    if dataset := library.dataset(name):
        return dataset
    message = _("There is no dataset {name} on this task's data source. Choose another.")
    raise Refused(Problem(message.format(name=name), name="name"))


def relation_of(dataset: Dataset, dialect: str) -> exp.Table | exp.Subquery:
    """What goes after FROM."""
    if dataset.table:
        return sql.table(dataset.table)
    saved = _saved(dataset.query, dialect)
    keeps_order = dialect == "mysql" and saved.is_ordered and not saved.is_limited
    text = f"{saved.text} LIMIT {_NO_LIMIT}" if keeps_order else saved.text
    return exp.Subquery(this=sql.verbatim(text), alias=exp.TableAlias(this=exp.var("dataset")))


def rows_of(dataset: Dataset, dialect: str, condition: str = "") -> str:
    if dataset.query and not condition:
        return _saved(dataset.query, dialect).text
    rows = exp.select("*").from_(relation_of(dataset, dialect))
    if condition:
        try:
            rows = rows.where(sql.parse_expression(condition, dialect))
        except Refused as refusal:
            raise Refused(Problem(str(refusal), name="filter")) from None
    return sql.sql_of(rows, dialect, pretty=True)


@lru_cache(maxsize=256)
def parsed_query(query: str, dialect: str) -> exp.Expr | None:
    """None if it is beyond sqlglot. The tree is shared, so leave it as it is."""
    with suppress(SqlglotError, RecursionError):
        return parse_one(sql.masked(query), dialect=dialect)
    return None
