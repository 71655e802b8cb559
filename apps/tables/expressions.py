"""Between what authors type and sqlglot's trees. Placeholders pass through as plain words."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from django.utils.translation import gettext as _
from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from apps.errors import Refused
from apps.params.scanner import scan
from apps.tables.names import name_parts

_STAND_IN = re.compile(r"__dl_((?:[0-9a-f]{2})+)__", re.I)
# DuckDB's and PostgreSQL's, which sqlglot takes for ordinary functions.
_MORE_AGGREGATES = {
    *("mean", "favg", "fsum", "kahan_sum", "sumkahan", "product", "geomean", "geometric_mean"),
    *("weighted_avg", "wavg", "mad", "entropy", "sem", "histogram", "every", "jsonb_agg"),
    *("count_star", "arbitrary", "arg_max_nulls_last", "arg_min_nulls_last", "kurtosis_pop"),
    *("reservoir_quantile", "histogram_exact", "bitstring_agg"),
}
# sqlglot reads a stand-in's digits and letters as the amount and its unit.
_QUOTED_AMOUNT = re.compile(
    r"\binterval\s*'-?__dl_\w+'\s+(second|minute|hour|day|week|month|quarter|year)s?\b(?!\s+to\b)",
    re.I,
)
# sqlglot would write these calls back with other arguments.
_MISREAD_FUNCTIONS = {"duckdb": {"jaro_winkler_similarity"}, "postgres": {"date_bin", "log10"}}
_WORDS = re.compile(r"[\w ]+")


def _stand_in(text: str) -> str:
    return f"__dl_{text.encode().hex()}__"


def verbatim(text: str) -> exp.Var:
    """SQL that comes out of `sql_of` exactly as it is here."""
    return exp.Var(this=_stand_in(text))


def masked(text: str) -> str:
    pieces, position = [], 0
    for found in scan(text, malformed=True):
        pieces += [text[position : found.start], _stand_in(text[found.start : found.end])]
        position = found.end
    return "".join(pieces) + text[position:]


def unmasked(text: str) -> str:
    return _STAND_IN.sub(lambda match: bytes.fromhex(match[1]).decode(errors="replace"), text)


def parse_expression(text: str, dialect: str, *, or_name: bool = False) -> exp.Expr:
    """Words that are no expression, such as `order date`, name a column; `or_name`, anything."""
    try:
        return _parsed(text, dialect).copy()
    except Refused:
        if or_name or _WORDS.fullmatch(text):
            return column(text)
        raise


@lru_cache(maxsize=4096)
def _parsed(text: str, dialect: str) -> exp.Expr:
    hidden = _QUOTED_AMOUNT.sub(lambda found: _stand_in(unmasked(found[0])), masked(text))
    try:
        reader, source = Dialect.get_or_raise(dialect), f", {hidden}"
        # At a statement's start, a word such as REPLACE or COMMENT would begin a command.
        tokens = reader.tokenize(source)[1:]
        _hide_misread_functions(tokens, dialect)
        trees = reader.parser().parse_into(exp.Condition, tokens, source)
    except ParseError as error:
        near = unmasked(error.errors[0]["highlight"]) if error.errors else text
        if near.lower() != "as" and ";" not in text:
            message = _("This is not valid SQL near {text}. Correct it.")
            raise Refused(message.format(text=near[:60])) from None
        trees = []
    except SqlglotError:
        raise Refused(_("A quote or a comment is not closed. Close it.")) from None
    except RecursionError:
        raise Refused(_("This is nested too deeply. Simplify it.")) from None
    tree = trees[0] if len(trees) == 1 else None
    if tree is None or isinstance(tree, exp.Star):
        raise Refused(_("Write one expression here, with no AS and no semicolon."))
    _unbind_loop_variables(tree)
    return tree


def _hide_misread_functions(tokens: list[Token], dialect: str) -> None:
    misread = _MISREAD_FUNCTIONS.get(dialect, ())
    for name, following in pairwise(tokens):
        is_call = name.token_type is TokenType.VAR and following.token_type is TokenType.L_PAREN
        if is_call and name.text.lower() in misread:
            name.text = _stand_in(name.text)


def _unbind_loop_variables(tree: exp.Expr) -> None:
    """sqlglot takes `x` in `[x + 1 FOR x IN list]` for a column."""
    for loop in list(tree.find_all(exp.Comprehension)):
        variables = loop.expression, loop.args.get("position")
        names = {variable.name.lower() for variable in variables if variable}
        for part in list(loop.iter_expressions()):
            for used in [] if part.arg_key == "iterator" else list(part.find_all(exp.Column)):
                if used.parts[0].name.lower() in names:
                    used.replace(used.to_dot(include_dots=False))


def parse_type(text: str, dialect: str) -> exp.DataType:
    try:
        return exp.DataType.build(text, dialect=dialect, udt=dialect == "postgres")
    except (SqlglotError, ValueError):
        raise Refused(_("{text} is not a type of this database.").format(text=text)) from None


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def column(name: str, table: str = "") -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(masked(table)) if table else None)


def named(expression: exp.Expr, name: str) -> exp.Alias:
    return exp.Alias(this=expression, alias=identifier(name))


def table(name: str, alias: str = "") -> exp.Table:
    parts = [identifier(masked(part)) for part in reversed(name_parts(name))]
    found = exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)))
    if alias and masked(alias) != found.name:
        found.set("alias", exp.TableAlias(this=identifier(masked(alias))))
    return found


def subquery(query: exp.Query, alias: str) -> exp.Subquery:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=identifier(alias)))


def own_nodes(expression: exp.Expr) -> list[exp.Expr]:
    """Without those of its subqueries."""
    return list(expression.walk(prune=lambda node: isinstance(node, exp.Query)))


def _has_over(call: exp.Expr) -> bool:
    clauses = exp.Filter | exp.WithinGroup | exp.IgnoreNulls | exp.RespectNulls
    while isinstance(call.parent, clauses) and call.arg_key == "this":
        call = call.parent
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def aggregates(expression: exp.Expr) -> list[exp.Expr]:
    """Those that fold rows together: in `sum(sum(x)) OVER ()`, only the inner one."""
    calls = (
        node
        for node in own_nodes(expression)
        if isinstance(node, exp.AggFunc)
        or (isinstance(node, exp.Anonymous) and node.name.lower() in _MORE_AGGREGATES)
    )
    return [call for call in calls if not _has_over(call)]


def _for_mariadb(node: exp.Expr) -> exp.Expr:
    """sqlglot would write REGEXP_LIKE, which only MySQL has."""
    if not isinstance(node, exp.RegexpLike) or node.args.get("flag"):
        return node
    text, pattern = (sql_of(side, "mysql") for side in (node.this, node.expression))
    return verbatim(f"(({text}) REGEXP ({pattern}))")


def sql_of(tree: exp.Expr, dialect: str, *, pretty: bool = False) -> str:
    if dialect == "mysql" and tree.find(exp.RegexpLike):
        tree = tree.transform(_for_mariadb)
    return unmasked(tree.sql(dialect, pretty=pretty, comments=False))


def script_of(statements: Iterable[exp.Expr | str], dialect: str) -> str:
    """A text is a comment on the statement that follows it."""
    return "".join(
        f"-- {each}\n" if isinstance(each, str) else f"{sql_of(each, dialect, pretty=True)};\n\n"
        for each in statements
    ).rstrip()


def command(word: str, rest: str) -> exp.Command:
    """A statement for which sqlglot has no tree."""
    return exp.Command(this=word, expression=rest)


def temporary_table(name: str, query: exp.Query, *, replace: bool = False) -> exp.Create:
    properties = exp.Properties(expressions=[exp.TemporaryProperty()])
    return exp.Create(
        this=table(name), kind="TABLE", expression=query, properties=properties, replace=replace
    )
