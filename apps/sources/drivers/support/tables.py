"""Names and texts in SQL, and the catalog."""

from collections.abc import Iterable, Sequence
from typing import Any

from apps.sources.session import ColumnInfo, TableInfo


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def identifier(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, quote * 2) + quote


def qualified(schema: str, name: str, quote: str = '"') -> str:
    parts = [schema, name] if schema else [name]
    return ".".join(identifier(part, quote) for part in parts)


def gather_tables(rows: Iterable[Sequence[Any]]) -> list[TableInfo]:
    """Each row is a table's schema, name, kind and comment, then a column's name, type, comment."""
    tables: dict[tuple[str, str], TableInfo] = {}
    for schema, name, kind, comment, column, column_type, column_comment in rows:
        if (table := tables.get((schema, name))) is None:
            table = tables[schema, name] = TableInfo(schema, name, kind, comment or "")
        if column is not None:
            table.columns.append(ColumnInfo(column, column_type, column_comment or ""))
    return [tables[key] for key in sorted(tables)]
