"""How a source's SQL writes the names in its catalog."""

from functools import cache
from typing import Any

from apps.sources.defaults import DEFAULT_SCHEMAS
from apps.sources.models import DataSource

# For the dialects whose reserved words sqlglot does not list.
_OFTEN_RESERVED = (
    "add alter authorization between binary by commit cross current_date current_time "
    "current_timestamp current_user delete drop escape exists full index inner insert is isnull "
    "join left like natural notnull outer overlaps right set similar transaction update user values"
)


def default_schema(source: DataSource) -> str:
    """Its tables need no qualifier. Empty where that is not known."""
    if source.kind == "mysql":
        return str(source.target(development=True).settings.get("database", ""))
    return DEFAULT_SCHEMAS.get(source.dialect, "")


@cache
def naming_rules(dialect: str) -> dict[str, Any]:
    from sqlglot import Dialect
    from sqlglot.dialects.dialect import NormalizationStrategy

    rules, common = Dialect.get_or_raise(dialect), Dialect.get_or_raise("duckdb")
    folds = {NormalizationStrategy.LOWERCASE: "lower", NormalizationStrategy.UPPERCASE: "upper"}
    reserved = {*rules.generator_class.RESERVED_KEYWORDS, *common.generator_class.RESERVED_KEYWORDS}
    return {
        "quotes": [rules.IDENTIFIER_START, rules.IDENTIFIER_END],
        # What becomes of a name without quotes.
        "folds": folds.get(rules.normalization_strategy),
        "reserved": sorted(reserved | set(_OFTEN_RESERVED.split())),
    }


def sample_query(dialect: str, schema: str, name: str, rows: int) -> str:
    from sqlglot import exp

    table = exp.table_(name, db=schema or None, quoted=True)
    return exp.select("*").from_(table).limit(rows).sql(dialect=dialect)
