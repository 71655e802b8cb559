"""Puts the values of a Python task's query into its SQL, each as a literal of the dialect."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlglot import exp, tokenize
from sqlglot.errors import TokenError

from apps.executors.failure import Failure
from apps.params.parameter import ValueType
from apps.params.value_types import type_needs

# A value's text and type, NULL, or several of those for IN.
Single = tuple[str, ValueType] | None
Value = Single | list[Single]

POSITION = re.compile(r"\?")
NAME = re.compile(r"(?<![:\w]):([^\W\d]\w*)")
TIMES = (ValueType.DATE, ValueType.TIME, ValueType.TIMESTAMP)
WITH_ZONED_LITERALS = ("duckdb", "postgres")
WITHOUT_TIME_LITERALS = ("sqlite", "tsql")


def bind(sql: str, values: list[Value] | dict[str, Value], dialect: str, timezone: str) -> str:
    try:
        starts = {token.start for token in tokenize(sql, dialect)}
    except TokenError:
        raise Failure("The query has a quote or a comment that is not closed.") from None
    # No token starts inside a string, a quoted name or a comment.
    pattern = NAME if isinstance(values, dict) else POSITION
    markers = [found for found in pattern.finditer(sql) if found.start() in starts]
    if isinstance(values, dict):
        if missing := [found[0] for found in markers if found[1] not in values]:
            raise Failure(f"The query has {missing[0]}, but the values have no such name.")
        values = [values[found[1]] for found in markers]
    elif len(markers) != len(values):
        raise Failure(
            f"The query has {len(markers)} of ? outside quotes, but the values number "
            f"{len(values)}. Write one ? for each."
        )
    pieces, position = [], 0
    for found, value in zip(markers, values, strict=True):
        pieces += [sql[position : found.start()], _literal(value, dialect, timezone)]
        position = found.end()
    return " ".join([*pieces, sql[position:]])


def _literal(value: Value, dialect: str, timezone: str) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        if not value:
            raise Failure("SQL has no empty list. Skip the query when the list is empty.")
        return f"({', '.join(_literal(each, dialect, timezone) for each in value)})"
    text, value_type = value
    if "\0" in text:
        raise Failure("A value holds a NUL, which SQL text cannot. Remove it.")
    if needs := type_needs(text, value_type):
        raise Failure(f"The value {text} cannot be written in SQL. Give {needs}, or None.")
    if value_type is ValueType.VARCHAR:
        return exp.Literal.string(text).sql(dialect)
    if value_type not in TIMES:
        return f"({text})" if text.startswith("-") else text
    if value_type is ValueType.TIMESTAMP and (moment := datetime.fromisoformat(text)).tzinfo:
        if dialect in WITH_ZONED_LITERALS:
            return f"TIMESTAMPTZ '{text}'"
        text = str(moment.astimezone(ZoneInfo(timezone)).replace(tzinfo=None))
    return f"'{text}'" if dialect in WITHOUT_TIME_LITERALS else f"{value_type} '{text}'"
