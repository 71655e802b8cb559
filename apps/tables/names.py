"""Tables' names as people type them: `orders`, `sales.order lines`, `"a.b"`."""

import re
from collections.abc import Iterable

# How the name starts of a table that is built to take another's place.
NEXT_TABLE = "dateloom_next_"
# By these comments Dateloom knows the tables that it made, and may therefore change.
FLOW_MARK = "Filled by a Dateloom dataflow"
TABLE_MARK = "A logical table of Dateloom project "
_PART = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|((?:\$\{[^}]*\}|[^.])+))\s*(?:\.|$)')


def name_parts(text: str) -> tuple[str, ...]:
    """Dots part the schema from the table, except in quotes and placeholders."""
    return tuple(
        double.replace('""', '"') or back.replace("``", "`") or bare.strip()
        for double, back, bare in _PART.findall(text)
    )


def written_name(parts: Iterable[str]) -> str:
    """The opposite of `name_parts`."""
    return ".".join(
        part
        if name_parts(part) == (part,) and "." not in part
        else '"' + part.replace('"', '""') + '"'
        for part in parts
    )


def table_key(text: str) -> str:
    """The same for every spelling of one name."""
    return ".".join(name_parts(text)).lower()
