"""Where DuckDB's parser gives up on each statement. None is bound or executed."""

import json
from collections.abc import Iterator
from typing import Any

from apps.executors.gateway.call import Call


def run(call: Call) -> Iterator[dict[str, Any]]:
    connection = call.session.connection  # type: ignore[attr-defined]
    errors = []
    for text in call.arguments["statements"]:
        call.check()
        query = "select system.main.json_serialize_sql(?::varchar)"
        answer = connection.execute(query, [text]).fetchone()[0]
        failure = json.loads(answer) if answer.startswith('{"error":true') else {}
        is_syntax = failure.get("error_subtype") == "SYNTAX_ERROR"
        # In bytes. Without a position, it is the end that came too soon.
        errors.append(int(failure.get("position", len(text.encode()))) if is_syntax else None)
    yield {"errors": errors}
