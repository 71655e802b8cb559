"""What a table's name means in a data source when it leaves out the database or the schema."""

from collections.abc import Sequence
from pathlib import PurePath

from apps.sources.models import WAREHOUSE, DataSource

DEFAULT_SCHEMAS = {
    "duckdb": "main",
    "sqlite": "main",
    "postgres": "public",
    "redshift": "public",
    "tsql": "dbo",
}


def database_of(source: DataSource) -> str:
    if source.is_warehouse:
        return WAREHOUSE
    url = str(source.connection.get("url", "")).partition("://")[2].partition("?")[0]
    return str(source.connection.get("database") or PurePath(url.partition("/")[2]).name)


def without_defaults(parts: Sequence[str], dialect: str, database: str) -> Sequence[str]:
    """The shortest name of the same table."""
    schema = DEFAULT_SCHEMAS.get(dialect)
    # In PostgreSQL, a.b is always a schema's table; elsewhere `a` may be the database.
    fewest = 3 if schema and dialect != "duckdb" else 2
    if len(parts) >= fewest and parts[0] == database:
        parts = parts[1:]
    return parts[1:] if len(parts) == 2 and parts[0] == schema else parts
