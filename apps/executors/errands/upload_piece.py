"""Adds a piece to an upload's file. Sending a piece again is harmless."""

import errno
import shutil
from collections.abc import Iterator
from typing import Any

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.uploads.staged import GONE, staged_path
from apps.texts import gettext as _
from apps.texts import gettext_noop

FULL = gettext_noop(
    "The server has too little disk space for this file. Free some, or split the file."
)


def run(call: Call) -> Iterator[dict[str, Any]]:
    path, offset = staged_path(call), call.arguments["offset"]
    if offset > (path.stat().st_size if path.exists() else 0):
        raise Failure(_(GONE))
    if not offset and shutil.disk_usage(call.staging).free < call.arguments["size"]:
        raise Failure(_(FULL))
    try:
        with path.open("r+b" if offset else "wb") as file:
            file.seek(offset)
            shutil.copyfileobj(call.body, file, 2**20)
            received = file.tell()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        path.unlink()
        raise Failure(_(FULL)) from None
    yield {"received": received}
