"""The kinds of source and their choices, as people know them."""

from django.utils.translation import gettext_lazy as _

KINDS = {
    "postgresql": "PostgreSQL",
    "mysql": "MySQL / MariaDB",
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "generic": _("SQLAlchemy URL"),
}
PORTS = {"postgresql": 5432, "mysql": 3306}
MYSQL_DIALECTS = {"mysql": "MySQL / MariaDB", "doris": "Doris", "starrocks": "StarRocks"}
# From weakest to strongest, by libpq's names.
TLS_MODES = {
    "disable": _("Off"),
    "prefer": _("If the server offers it"),
    "require": _("Required"),
    "verify-ca": _("Required, and check the certificate"),
    "verify-full": _("Required, and check the certificate and the host name"),
}
# SQLAlchemy's names, where sqlglot's differ.
BACKEND_DIALECTS = {
    "postgresql": "postgres",
    "cockroachdb": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "awsathena": "athena",
    "clickhousedb": "clickhouse",
}


def sql_dialects() -> list[str]:
    from sqlglot.dialects import DIALECT_MODULE_NAMES

    return sorted(set(DIALECT_MODULE_NAMES) - {"dax", "prql", "tableau"})
