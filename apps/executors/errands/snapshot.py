"""A consistent copy of the embedded database at `path`, as its bytes."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call

PIECE_BYTES = 2**20


def run(call: Call) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(dir=call.staging) as folder:
        copy = Path(folder, "copy")
        make = _copy_duckdb if call.dialect == "duckdb" else _copy_sqlite
        make(call, call.arguments["path"], copy)
        with copy.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece


def _copy_duckdb(call: Call, path: str, copy: Path) -> None:
    with call.write_turn():
        call.session.execute(call.one_statement("checkpoint"), max_rows=0, max_characters=0)
        # By another process: closing the file in this one would drop DuckDB's lock on it.
        copied = subprocess.run(["cp", path, copy], capture_output=True, text=True, check=False)
    if copied.returncode:
        raise Failure(copied.stderr.strip())


def _copy_sqlite(call: Call, path: str, copy: Path) -> None:
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target, progress=lambda *_: call.check())
