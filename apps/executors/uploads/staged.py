"""An upload's file in the source's staging folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.uploads.options import Options
from apps.texts import gettext as _
from apps.texts import gettext_noop

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from apps.executors.uploads.plan import Plan

GONE = gettext_noop("The file is no longer on the server. Choose it again.")


def staged_path(call: Call) -> Path:
    return call.staging / f"upload-{int(call.arguments['id'], 16):x}"


@contextmanager
def planned(call: Call) -> Iterator[tuple["Plan", "DuckDBPyConnection"]]:
    """The plan, and a DuckDB of the upload's own to read the file with."""
    import duckdb

    from apps.executors.uploads import moments, numbers
    from apps.executors.uploads.destination import find_destination
    from apps.executors.uploads.plan import Plan, open_source
    from apps.sources.drivers.support.tables import literal

    path = staged_path(call)
    if not path.exists() or path.stat().st_size != call.arguments["size"]:
        raise Failure(_(GONE))
    path.touch()  # In use, so not to be swept.
    options = Options.from_json(call.arguments["options"])
    destination = find_destination(call, **call.arguments["destination"])
    config: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": "512MiB",
        "threads": 2,
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    with duckdb.connect(config=config) as scratch, call.interruptible(scratch.interrupt):
        scratch.execute(f"set global TimeZone = {literal(call.timezone)}")
        try:
            source = open_source(path, options, scratch)
            yield Plan(source, options, destination, call.timezone), scratch
        except (duckdb.Error, OSError) as error:
            call.check()
            cause = str(error).partition("\n")[0].replace(str(path), "it")
            raise Failure(
                _("The file cannot be read ({cause}). Save it again.").format(cause=cause)
            ) from None
        finally:
            moments.readings.cache_clear()
            numbers.readings.cache_clear()
