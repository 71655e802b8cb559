"""Turns what a database sends into cells that JSON carries exactly."""

import json
import math
from collections.abc import Callable
from decimal import Decimal

from apps.sources.session import Cell

LARGEST_JSON_INTEGER = 2**53 - 1
# Binary is spelled as DuckDB spells it, so that it looks the same from every source.
_BYTES = {byte: f"\\x{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or byte in b"\\'\""}


def cell_reader(value_type: str) -> Callable[[str], Cell]:
    """Reads the engine's text of a value. Not for decimals, whose text is the cell."""
    if value_type in ("FLOAT", "DOUBLE"):
        return lambda text: number if math.isfinite(number := float(text)) else text
    if value_type in ("INTEGER", "LONG"):
        return lambda text: number if abs(number := int(text)) <= LARGEST_JSON_INTEGER else text
    return (lambda text: text in ("true", "t")) if value_type == "BOOLEAN" else str


def as_cell(value: object, max_characters: int) -> Cell:
    """The cell for a Python value."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) <= LARGEST_JSON_INTEGER:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        value = value[:max_characters]
    return as_text(value)[:max_characters]


def as_text(value: object) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode("latin-1").translate(_BYTES)
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return format(value, "f") if isinstance(value, Decimal) else str(value)
