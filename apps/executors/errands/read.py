"""Streams all of a query's rows, in Arrow's IPC format."""

import io
from collections.abc import Iterator

import pyarrow.ipc

from apps.executors.gateway.call import Call
from apps.sources.session import follow_dates

PIECE_BYTES = 2**20


def run(call: Call) -> Iterator[bytes]:
    statement = call.reading_statement(call.arguments["sql"])
    follow_dates(call.session)
    call.session.begin(read_only=True)
    reader = call.session.batches(statement)
    written = io.BytesIO()
    with pyarrow.ipc.new_stream(written, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
            yield from _drained(written)
    yield from _drained(written)


def _drained(written: io.BytesIO) -> Iterator[bytes]:
    written.seek(0)
    yield from iter(lambda: written.read(PIECE_BYTES), b"")
    written.seek(0)
    written.truncate()
