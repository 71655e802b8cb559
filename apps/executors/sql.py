"""SQL tasks, from the worker's side: send the script to its source's gateway and follow it."""

import os
import signal
import socket
import time
from contextlib import suppress
from typing import Any

from apps.executors.failure import Failure
from apps.executors.gateway.client import submit
from apps.executors.gateway.wire import Channel, Script
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, ResultSet
from apps.executors.limits import QUERY_GRACE_SECONDS
from apps.executors.log import Log
from apps.executors.masking import Masker, storable
from apps.executors.output_file import typed_output
from apps.executors.targets import connection_line
from apps.executors.waiting import readable


def run(job: Job, outcome: Outcome, log: Log, masker: Masker, halt: Halt) -> None:
    if (target := job.target) is None:
        raise Failure("This SQL task has no data source. Choose one.")
    # A job's own runner may send several scripts.
    if (line := connection_line(target)) not in log.recent:
        log.write(f"{line}\n".encode())
    script = Script(
        text=storable(job.script),
        timezone=job.timezone,
        autocommit=job.autocommit,
        secrets=list(job.secrets),
        outputs=[spec.model_dump() for spec in job.outputs],
        max_rows=job.max_rows,
        offset_at=job.offset_at,
        by_hand=job.runner is None,
    )
    channel, owner = submit(target, script, halt)
    with channel.socket:
        end = _follow(channel, owner, target.development, outcome, log, halt)
    # A script that committed before the stop reached it has succeeded.
    if end and "outputs" in end:
        outcome.outputs = [typed_output(*variable) for variable in end["outputs"]]
        return
    if end and "error" in end:
        raise Failure(end["error"], end["line"])
    halt.check()
    raise Failure(
        f"The process that serves {target.name} ended while this script ran, perhaps for lack of "
        "memory. Whatever was not committed is rolled back. Rerun the task."
    )


def _follow(
    channel: Channel, owner: int | None, development: bool, outcome: Outcome, log: Log, halt: Halt
) -> dict[str, Any] | None:
    """Return the last message, or None if the gateway hung up without one."""
    descriptor = channel.socket.fileno()
    patience = None
    while True:
        while (message := channel.take()) is not None:
            if "log" in message:
                log.write(message["log"].encode())
            elif "result" in message:
                outcome.results.append(ResultSet(**message["result"], development=development))
            else:
                return message
        if patience is None and halt.due():
            # Hanging up is the request to cancel, so a dead worker makes it too.
            with suppress(OSError):
                channel.socket.shutdown(socket.SHUT_WR)
            patience = time.monotonic() + QUERY_GRACE_SECONDS + 1
        if patience is None:
            ready = halt.wait([descriptor])
        elif not (ready := readable([descriptor], patience - time.monotonic())):
            # The process ends itself over a query that ignores a cancel, so it is stuck as a whole.
            if owner:
                with suppress(ProcessLookupError):
                    os.kill(owner, signal.SIGKILL)
            patience = time.monotonic() + QUERY_GRACE_SECONDS
        if descriptor in ready and not channel.fill():
            return None
