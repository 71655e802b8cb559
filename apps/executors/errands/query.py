"""Runs one statement that only reads, or explains one, and keeps nothing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.gateway.results import Results
from apps.executors.limits import VALUE_CHARACTERS
from apps.executors.masking import Masker
from apps.sources.session import Effect, Statement
from apps.texts import gettext as _

# After EXPLAIN, anything else could be an option such as ANALYZE, which runs the statement.
EXPLAINABLE = re.compile(
    r"[(\s]*(select|with|from|values|table|insert|update|delete|merge|replace|create|(un)?pivot)\b",
    re.IGNORECASE,
)


def run(call: Call) -> Iterator[dict[str, Any]]:
    arguments = call.arguments
    if arguments["explain"]:
        statement = _explaining(call, call.one_statement(arguments["sql"]))
    else:
        statement = call.reading_statement(arguments["sql"])
    # The session is closed without a commit.
    call.session.begin(read_only=not arguments["explain"])
    reply = call.session.execute(
        statement, max_rows=arguments["max_rows"] + 1, max_characters=VALUE_CHARACTERS + 1
    )
    results = Results(Masker(arguments["secrets"]), [], arguments["max_rows"])
    results.add(reply, 1)
    yield results.kept[0]


def _explaining(call: Call, statement: Statement) -> Statement:
    if not EXPLAINABLE.match(statement.text):
        raise Failure(_("Only a query, or a statement that writes rows, can be explained."))
    return replace(statement, text=call.driver.explain(statement.text), effect=Effect.READ)
