"""Lists a source's tables with their columns."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from apps.executors.gateway.call import Call

TABLES_AT_ONCE = 500


def run(call: Call) -> Iterator[dict[str, Any]]:
    tables = call.session.catalog()
    for start in range(0, len(tables), TABLES_AT_ONCE):
        yield {"tables": [asdict(table) for table in tables[start : start + TABLES_AT_ONCE]]}
