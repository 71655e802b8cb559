"""The table that a file goes into, as it is now."""

import re
from dataclasses import dataclass

from apps.executors.gateway.call import Call
from apps.executors.uploads.column import NUMBERS, TEXT, Type
from apps.sources.session import LoadMode, TableInfo

_CURRENT_SCHEMA = {
    "duckdb": "select current_schema()",
    "postgres": "select current_schema()",
    "mysql": "select database()",
}
_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32}
_SECONDS = {"s": 0, "ms": 3}


@dataclass(frozen=True, slots=True)
class Destination:
    schema: str
    table: str
    mode: LoadMode
    dialect: str
    existing: TableInfo | None


def find_destination(call: Call, schema: str, table: str, mode: LoadMode) -> Destination:
    if not schema and (sql := _CURRENT_SCHEMA.get(call.dialect)):
        reply = call.session.execute(call.one_statement(sql), max_rows=1, max_characters=200)
        schema = str(next(reply.rows)[0] or "")
    fold = str.lower if call.dialect in ("duckdb", "sqlite") else str
    for found in call.session.catalog():
        if fold(found.name) == fold(table) and fold(schema) in ("", fold(found.schema)):
            return Destination(schema and found.schema, found.name, mode, call.dialect, found)
    return Destination(schema, table, mode, call.dialect, None)


def type_for(declared: str, dialect: str, guessed: Type) -> Type | None:
    """The type whose values that column keeps unrounded, or None to leave it to the database."""
    declared = declared.lower()
    sizes = [int(size) for size in re.findall(r"(?<=[(,]) ?(\d+)", declared)]
    name = re.split(r"[( ]", declared)[0]
    if name.startswith("bool") or (declared.startswith("tinyint") and guessed.name == "BOOLEAN"):
        return Type("BOOLEAN")
    if re.fullmatch(r"u?(tiny|small|medium|big|huge)?int(eger|\d*)", name):
        wide = name in ("ubigint", "hugeint", "uhugeint") or re.match("bigint.*unsigned", declared)
        return Type("DECIMAL", 38, 0) if wide else _whole(name, declared, dialect)
    if name in ("varchar", "char", "character") and sizes and dialect != "sqlite":
        return Type(TEXT, length=sizes[0])
    if name in ("decimal", "numeric") or (name in ("double", "float") and len(sizes) == 2):
        if not sizes:
            return guessed if guessed.name in NUMBERS else Type("DECIMAL", 38, 12)
        return Type("DECIMAL", min(sizes[0], 38), min([*sizes, 0][1], 38))
    if name in ("real", "float", "double"):
        return Type("DOUBLE" if name == "double" or dialect == "sqlite" else "FLOAT")
    if name == "date":
        return Type("DATE")
    digits = min(6, sizes[0]) if sizes else 0 if dialect == "mysql" else 6
    zoned = "with time zone" in declared or name.endswith("tz")
    if name.startswith(("timestamp", "datetime")):
        scale = _SECONDS.get(name.partition("_")[2], digits)
        return Type("TIMESTAMPTZ" if zoned else "TIMESTAMP", scale=scale)
    return Type("TIME", scale=digits) if name == "time" and not zoned else None


def _whole(name: str, declared: str, dialect: str) -> Type:
    bits = _BITS.get(name.removeprefix("u"))
    if not bits or dialect not in ("duckdb", "postgres", "mysql"):
        return Type("BIGINT")
    least = 0 if name.startswith("u") or "unsigned" in declared else -(2 ** (bits - 1))
    return Type("BIGINT", bounds=range(least, least + 2**bits))
