"""How one column type relates to another, by the names that the databases report."""

import re
from math import inf
from typing import Literal, NamedTuple

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "mediumint": 7, "int": 10, "integer": 10} | {
    "bigint": 19,
    "hugeint": 38,
}
_TEXT_SIZES = {"tinytext": 255, "text": 65_535, "mediumtext": 2**24 - 1}
_TEXTS = {"varchar", "char", "character", "character varying", "longtext", *_TEXT_SIZES}
_FLOAT_SIZES = {"float": 1, "real": 1, "double": 2, "double precision": 2}
_LOCAL_TIMES = {"timestamp", "timestamp without time zone", "datetime"}
_MOST_DIGITS = {"duckdb": 38, "mysql": 65, "postgres": 1_000}


class Shape(NamedTuple):
    family: Literal["integer", "decimal", "float", "text", "time", "other"]
    # Whole digits, characters or a rank, and digits after the point.
    size: float = 0
    scale: float = 0
    unsigned: bool = False

    @property
    def is_exact(self) -> bool:
        return self.family in ("integer", "decimal")


def shape_of(type_name: str, dialect: str) -> Shape:
    text = type_name.lower().partition(" collate ")[0]
    base = re.sub(r"\(.*\)| unsigned| zerofill", "", text)
    sizes = re.search(r"\((\d+)(?:, ?(\d+))?\)", text)
    size, scale = (int(sizes[1]), int(sizes[2] or 0)) if sizes else (inf, inf)
    if digits := _INTEGER_DIGITS.get(base.removeprefix("u")):
        unsigned = base.startswith("u") or "unsigned" in text
        return Shape("integer", digits + (unsigned and digits == 19), 0, unsigned)
    if base in ("decimal", "numeric"):
        return Shape("decimal", size - scale if sizes else inf, scale)
    if base in _FLOAT_SIZES:
        return Shape("float", _FLOAT_SIZES[base])
    if base in _TEXTS:
        return Shape("text", _TEXT_SIZES.get(base, size) if dialect == "mysql" else size)
    if base == "date":
        return Shape("time")
    if base in _LOCAL_TIMES:
        # MySQL's TIMESTAMP has a shorter range than its DATETIME.
        digits = int(sizes[1]) if sizes else 0 if dialect == "mysql" else 6
        return Shape("time", 1 + (base == "datetime"), digits)
    return Shape("other")


def holds(outer: Shape, inner: Shape) -> bool:
    """Whether every value of the inner type is one of the outer."""
    if outer.family == "integer" and inner.is_exact:
        if inner.scale or (outer.unsigned and not inner.unsigned):
            return False
        alike = inner.family == "integer" and inner.unsigned == outer.unsigned
        return inner.size < outer.size or (alike and inner.size == outer.size)
    related = outer.family == inner.family != "other" or (outer.is_exact and inner.is_exact)
    return related and outer.size >= inner.size and outer.scale >= inner.scale


def common_type(old: str, new: str, dialect: str) -> str | None:
    """A type for a column that has values of `old` and is to get values of `new`."""
    before, after = shape_of(old, dialect), shape_of(new, dialect)
    if before[:2] == ("float", 1) and after.is_exact and after.size + after.scale > 6:
        # A single-precision column would round them.
        return "double precision" if dialect == "postgres" else "DOUBLE"
    if old == new or holds(before, after) or (before.family == "float" and after.is_exact):
        return old
    if holds(after, before):
        return new
    if before.is_exact and after.is_exact:
        scale = int(max(before.scale, after.scale))
        digits = int(min(max(before.size, after.size) + scale, _MOST_DIGITS[dialect]))
        return (
            old
            if before == ("decimal", digits - scale, scale, False)
            else f"DECIMAL({digits},{scale})"
        )
    return None
