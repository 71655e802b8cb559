"""One spelling for each table of a data source, however a script writes it."""

import re
from collections.abc import Mapping

from apps.lineage.models import LONGEST_NAME
from apps.params.value_parts import parse_value
from apps.sources.defaults import database_of, without_defaults
from apps.sources.models import DataSource
from apps.studio.plans import Node, Plan
from apps.studio.tables import Name, Part

_TEMPORARY_SCHEMAS = {"duckdb": "temp", "sqlite": "temp", "postgres": "pg_temp"}
_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}|\$\[[^\]]*\]")
_PLAIN_VALUE = re.compile(r"[\w.]{1,200}")


def fixed_values(node: Node, plan: Plan) -> dict[str, str]:
    """The parameters that a version sets to a plain name. A secret has no value here."""
    outer = {p.name: p for p in plan.settings.params if p.name not in node.producers}
    chosen = (outer.get(row.name) if row.inherited else row for row in node.rows if not row.ignore)
    return {
        row.name: row.value
        for row in chosen
        if row and row.value and _PLAIN_VALUE.fullmatch(row.value)
        if parse_value(row.value, constant=row.constant).is_fixed
    }


def spell(name: Name, source: DataSource, values: Mapping[str, str]) -> str | None:
    """Without the default database and schema. None for a table of the temporary schema."""
    dialect, database = source.dialect, database_of(source)
    parts = [
        _in_dialect_case(piece, part.quoted, dialect)
        for part in name
        for piece in _filled(part, values)
    ]
    parts = list(without_defaults(parts, dialect, _in_dialect_case(database, True, dialect)))
    if len(parts) > 1 and parts[0] == _TEMPORARY_SCHEMAS.get(dialect):
        return None
    return ".".join(parts)[:LONGEST_NAME]


def _filled(part: Part, values: Mapping[str, str]) -> list[str]:
    """sales_${dt} and sales_$[yyyyMMdd] are both sales_*, so that their tasks meet."""

    def fill(match: re.Match[str]) -> str:
        return values.get(match[1]) or (match[0] if match[1] and match[0] == part.text else "*")

    text = _PLACEHOLDER.sub(fill, part.text)
    return [text] if part.quoted else text.split(".")


def _in_dialect_case(text: str, quoted: bool, dialect: str) -> str:
    from sqlglot import Dialect, exp

    if text.startswith("${"):
        return text
    identifier = exp.Identifier(this=text, quoted=quoted)
    return Dialect.get_or_raise(dialect).normalize_identifier(identifier).name
