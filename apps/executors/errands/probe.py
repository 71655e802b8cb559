"""Tries scripts that only describe things, and gives each one's results or its error."""

from collections.abc import Iterator
from typing import Any

from apps.executors.gateway.call import Call
from apps.executors.limits import ERROR_CHARACTERS, RESULT_ROWS, VALUE_CHARACTERS
from apps.executors.masking import Masker
from apps.sources.session import QueryError


def run(call: Call) -> Iterator[dict[str, Any]]:
    masker = Masker(call.arguments["secrets"])
    for script in call.arguments["scripts"]:
        results = []
        try:
            for statement in call.driver.split(script):
                reply = call.session.execute(
                    statement, max_rows=RESULT_ROWS, max_characters=VALUE_CHARACTERS
                )
                results += [list(reply.rows)] if reply.columns else []
        except QueryError as error:
            yield {"error": masker.shorten(str(error), ERROR_CHARACTERS)}
        else:
            yield {"results": results}
