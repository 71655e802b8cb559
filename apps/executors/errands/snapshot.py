"""A consistent copy of the embedded database at `path`, as its bytes."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.sources.session import QueryError

PIECE_BYTES = 2**20
REPLAYING: dict[str, Any] = {"memory_limit": "512MiB", "autoinstall_known_extensions": False}


def run(call: Call) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(dir=call.staging) as folder:
        path = call.arguments["path"]
        copy = Path(folder, Path(path).name)
        make = _copy_duckdb if call.dialect == "duckdb" else _copy_sqlite
        make(call, path, copy)
        with copy.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece


def _copy_duckdb(call: Call, path: str, copy: Path) -> None:
    import duckdb

    with call.write_turn():
        # DuckDB refuses while a query reads rows that have since changed. They stay in its log.
        with suppress(QueryError):
            call.session.execute(call.one_statement("checkpoint"), max_rows=0, max_characters=0)
        call.check()
        logs = [log for log in [f"{path}.wal"] if Path(log).exists()]
        # By another process: closing the file in this one would drop DuckDB's lock on it.
        command = ["cp", path, *logs, str(copy.parent)]
        copied = subprocess.run(command, capture_output=True, text=True, check=False)
    if copied.returncode:
        raise Failure(copied.stderr.strip())
    if logs:
        with duckdb.connect(copy, config=REPLAYING) as database:
            database.execute("checkpoint")


def _copy_sqlite(call: Call, path: str, copy: Path) -> None:
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target, progress=lambda *_: call.check())
