"""Runs one query of a script again, read-only, and streams all its rows as a file.

Without a `suffix` it runs nothing, and only refuses if the query cannot be repeated.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from apps.executors.exports.repeating import cannot, statements_for
from apps.executors.gateway.call import Call
from apps.executors.masking import Masker
from apps.sources.session import follow_dates
from apps.texts import gettext as _

if TYPE_CHECKING:
    from pyarrow import RecordBatchReader

PIECE_BYTES = 1 << 19


def run(call: Call) -> Iterator[bytes]:
    arguments = call.arguments
    *settings, query = statements_for(
        call.driver.split(arguments["script"]),
        arguments["statement"],
        committed=arguments["committed"],
    )
    if not arguments["suffix"]:
        return
    from apps.executors.exports.files import write_file

    follow_dates(call.session)
    # The session is closed without a commit.
    call.session.begin(read_only=True)
    for setting in settings:
        list(call.session.execute(setting, max_rows=1, max_characters=1).rows)
    reader = _checked(call, call.session.batches(query))
    with closing(write_file(arguments["suffix"], reader, arguments["types"], call.staging)) as file:
        for piece in file:
            call.check()
            for start in range(0, len(piece), PIECE_BYTES):
                yield piece[start : start + PIECE_BYTES]


def _checked(call: Call, reader: "RecordBatchReader") -> "RecordBatchReader":
    """With secrets masked, and under the names that the grid shows."""
    import pyarrow

    from apps.executors.exports.masked import masked

    names, secrets = call.arguments["columns"], call.arguments["secrets"]
    if len(names) != len(reader.schema):
        raise cannot(_("the query gives other columns now. Run it again."))
    masker = Masker(secrets)
    schema = pyarrow.schema(zip(names, reader.schema.types, strict=True))

    def batches() -> Iterator[pyarrow.RecordBatch]:
        for batch in reader:
            call.check()
            columns = batch.columns
            if secrets:
                columns = [masked(*named, masker) for named in zip(names, columns, strict=True)]
            yield pyarrow.record_batch(columns, schema=schema)

    return pyarrow.RecordBatchReader.from_batches(schema, batches())
