"""Asking each database for a table's columns, and spelling changes to them."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.names import name_parts

Rows = list[list[Any]]
# Runs a script in a session of its own, and returns the rows of each result.
Ask = Callable[[str], list[Rows]]

_EXISTING = {
    "duckdb": """
        SELECT c.column_name, c.data_type, t.comment
        FROM duckdb_columns() AS c LEFT JOIN duckdb_tables() AS t USING (database_oid, table_oid)
        WHERE c.database_name = current_database() AND lower(c.table_name) = lower({name})
          AND lower(c.schema_name) = lower(coalesce({schema}, current_schema()))
        ORDER BY c.column_index""",
    "postgres": """
        SELECT attname, format_type(atttypid, atttypmod), obj_description(attrelid, 'pg_class')
        FROM pg_attribute WHERE attrelid = to_regclass({whole}) AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum""",
    "mysql": """
        SELECT column_name, concat_ws(' COLLATE ', column_type, collation_name), (
          SELECT table_comment FROM information_schema.tables
          WHERE table_schema = coalesce({schema}, database()) AND table_name = {name})
        FROM information_schema.columns
        WHERE table_schema = coalesce({schema}, database()) AND table_name = {name}
        ORDER BY ordinal_position""",
}


def describe(name: str, dialect: str) -> exp.Expr:
    *schema, own = name_parts(name)
    values = {"name": own, "schema": "".join(schema) or None, "whole": sql.table(name).sql(dialect)}
    literals = {key: exp.convert(value).sql(dialect) for key, value in values.items()}
    return sql.command(*_EXISTING[dialect].format(**literals).split(maxsplit=1))


def describe_temporary(name: str, dialect: str) -> exp.Expr:
    if dialect == "postgres":
        return describe(name, dialect)
    return sql.command("SHOW FULL COLUMNS FROM" if dialect == "mysql" else "DESCRIBE", name)


def folded(name: str, dialect: str) -> str:
    return name if dialect == "postgres" else name.lower()


def type_in(row: Sequence[Any], dialect: str) -> str:
    """Of a row of `describe_temporary`."""
    # With another collation, keys could not be compared with their source's.
    has_collation = dialect == "mysql" and row[2]
    return f"{row[1]} COLLATE {row[2]}" if has_collation else str(row[1])


def quoted(name: str, dialect: str) -> str:
    return sql.identifier(name).sql(dialect)


def column_sql(name: str, kind: str, dialect: str) -> str:
    # Without NULL, MySQL may fill a TIMESTAMP with the present time.
    return f"{quoted(name, dialect)} {kind}{' NULL' * (dialect == 'mysql')}"


def retyping(name: str, kind: str, dialect: str) -> str:
    """What follows ALTER TABLE and the table's name."""
    if dialect == "mysql":
        return f"MODIFY COLUMN {column_sql(name, kind, dialect)}"
    column = quoted(name, dialect)
    return f"ALTER COLUMN {column} TYPE {kind} USING CAST({column} AS {kind})"
