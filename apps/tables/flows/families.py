"""Tells numbers, texts and times apart, only where that is certain.

MySQL compares any two without a word, and DuckDB fails only when it meets a row.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.errors import Refused
from apps.tables import expressions as sql

# Empty for any other type, and where it is not known.
Family = Literal["number", "text", "time", ""]

_Type = exp.DataType.Type
_MEMBERS: dict[Family, set[exp.DType]] = {
    "number": exp.DataType.NUMERIC_TYPES - {_Type.BIT},
    "text": exp.DataType.TEXT_TYPES | {_Type.TINYTEXT, _Type.MEDIUMTEXT, _Type.LONGTEXT},
    "time": exp.DataType.TEMPORAL_TYPES - {_Type.TIME, _Type.TIMETZ},
}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_AS_THEIR_ARGUMENT = (
    *(exp.Paren, exp.Neg, exp.Min, exp.Max, exp.Sum, exp.Avg, exp.Abs, exp.Round),
    *(exp.Coalesce, exp.Window, exp.Filter),
)
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*|[-+]?(inf|infinity|nan)", re.I)


def in_words(family: Family) -> str:
    return {"number": _("a number"), "text": _("text"), "time": _("a date or time")}[family]


def _of_tree(kind: exp.DataType) -> Family:
    return next((family for family, kinds in _MEMBERS.items() if kind.this in kinds), "")


@lru_cache(maxsize=1024)
def family_of_type(name: str, dialect: str) -> Family:
    try:
        return _of_tree(sql.parse_type(name, dialect)) if name else ""
    except Refused:
        return ""


def family_of(node: exp.Expr) -> Family:
    """Each column must carry its own in `meta`."""
    if isinstance(node, exp.Column):
        family: Family = node.meta.get("family", "")
        return family
    if isinstance(node, exp.Literal):
        # In quotes, anything may be a date too.
        return "" if node.is_string else "number"
    if isinstance(node, exp.Cast):
        return _of_tree(node.to)
    if isinstance(node, exp.Count | exp.Length | exp.RowNumber):
        return "number"
    if isinstance(node, exp.Lower | exp.Upper | exp.Substring | exp.Trim):
        return "text" if family_of(node.this) == "text" else ""
    if isinstance(node, _ARITHMETIC):
        return "number" if family_of(node.left) == "number" == family_of(node.right) else ""
    return family_of(node.this) if isinstance(node, _AS_THEIR_ARGUMENT) else ""


def clash(left: str, left_family: Family, right: str, right_family: Family) -> str:
    """Why the two do not go together, or nothing."""
    if not (left_family and right_family) or left_family == right_family:
        return ""
    message = _("{left} is {left_type}, but {right} is {right_type}. Convert one with CAST.")
    return message.format(
        left=left, left_type=in_words(left_family), right=right, right_type=in_words(right_family)
    )


def clashes(tree: exp.Expr, dialect: str) -> Iterator[str]:
    def shown(node: exp.Expr) -> str:
        return node.name if isinstance(node, exp.Column) else sql.sql_of(node, dialect)[:60]

    for node in sql.own_nodes(tree):
        for other in _compared_with(node):
            left, right = family_of(node.this), family_of(other)
            if left == "number" and _is_words(other):
                right = "text"
            if left and right and left != right:
                yield clash(shown(node.this), left, shown(other), right)
        if isinstance(node, (*_ARITHMETIC, exp.Sum, exp.Avg)):
            for operand in node.iter_expressions():
                if isinstance(operand, exp.Column | exp.Func) and family_of(operand) == "text":
                    message = _(
                        "{name} is text, and a number is needed here. Convert it with CAST."
                    )
                    yield message.format(name=shown(operand))


def _compared_with(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, _COMPARISONS):
        return [node.expression]
    if isinstance(node, exp.Between):
        return [node.args["low"], node.args["high"]]
    return node.expressions if isinstance(node, exp.In) else []


def _is_words(node: exp.Expr) -> bool:
    is_fixed = node.is_string and sql.unmasked(node.name) == node.name
    return is_fixed and not _NUMBER.fullmatch(node.name)
