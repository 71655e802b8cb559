"""How a page asks a data source for something, on whichever host the page is served."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.executors.failure import Failure
from apps.executors.gateway.errand_client import perform
from apps.executors.gateway.wire import Errand, Item
from apps.executors.halt import TimedOut, halting
from apps.executors.job import ResultSet, StopSignal
from apps.executors.limits import RESULT_ROWS
from apps.executors.masking import storable
from apps.sources.session import ColumnInfo, TableInfo, Target
from apps.texts import active_locale

if TYPE_CHECKING:
    from apps.sources.models import DataSource

CATALOG_SECONDS = 60
CHECK_SECONDS = 20


def run_errand(
    source: "DataSource",
    name: str,
    arguments: Mapping[str, Any],
    *,
    development: bool,
    timezone: str = "UTC",
    body: Iterable[bytes] = (),
    timeout: float | None,
) -> Generator[Item, None, None]:
    """Yield what apps/executors/errands/NAME.py yields. Closing the generator cancels it.

    Nothing starts before the first item is asked for. `timeout` covers all of it.
    """
    return _ask(source.target(development), Errand(name, dict(arguments), timezone, timeout), body)


def query(
    source: "DataSource",
    sql: str,
    *,
    development: bool,
    timezone: str = "UTC",
    max_rows: int = RESULT_ROWS,
    timeout: float = 30,
    secrets: Sequence[str] = (),
    explain: bool = False,
) -> ResultSet:
    """Run one statement that only reads or, with `explain`, get the plan of one."""
    arguments = {
        "sql": storable(sql),
        "max_rows": max_rows,
        "secrets": list(secrets),
        "explain": explain,
    }
    errand = Errand("query", arguments, timezone, timeout)
    return ResultSet(**_answers(source.target(development), errand)[0])


def catalog(source: "DataSource", *, development: bool) -> list[TableInfo]:
    answers = _answers(source.target(development), Errand("catalog", {}, "UTC", CATALOG_SECONDS))
    return [
        TableInfo(**table | {"columns": [ColumnInfo(**column) for column in table["columns"]]})
        for answer in answers
        for table in answer["tables"]
    ]


def check(target: Target) -> str:
    """Connect, and return the server's version."""
    return str(_answers(target, Errand("check", {}, "UTC", CHECK_SECONDS))[0]["version"])


def _answers(target: Target, errand: Errand) -> list[dict[str, Any]]:
    return [item for item in _ask(target, errand, ()) if isinstance(item, dict)]


def _ask(target: Target, errand: Errand, body: Iterable[bytes]) -> Generator[Item, None, None]:
    errand = replace(errand, locale=active_locale())
    try:
        if settings.RELAY_ERRANDS:
            # Here, so that an embedded server never loads Redis's client.
            from apps.executors.relay import caller

            yield from caller.perform(target, errand, body)
        else:
            with halting(StopSignal(), errand.timeout) as halt:
                yield from perform(target, errand, body, halt)
    except TimedOut:
        message = _("{source} did not finish within {seconds} s. Ask for less, or try again.")
        raise Refused(message.format(source=target.name, seconds=f"{errand.timeout:g}")) from None
    except Failure as failure:
        raise Refused(Problem(str(failure), failure.line)) from None
