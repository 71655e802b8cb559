"""Writes the rows in the body, which is in Arrow's IPC format, to a table: all or none."""

from collections.abc import Iterator

import pyarrow
import pyarrow.ipc

from apps.executors.gateway.call import Call


def run(call: Call) -> Iterator[dict[str, int]]:
    stream = pyarrow.ipc.open_stream(call.body)

    def checked() -> Iterator[pyarrow.RecordBatch]:
        for batch in stream:
            # A script made these bytes, and this process holds the source's password.
            batch.validate(full=True)
            yield batch

    reader = pyarrow.RecordBatchReader.from_batches(stream.schema, checked())
    schema, table, mode = (call.arguments[name] for name in ("schema", "table", "mode"))
    with call.write_turn():
        count = call.session.load(schema, table, reader, mode)
    yield {"rows": count}
