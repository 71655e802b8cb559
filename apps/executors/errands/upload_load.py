"""Loads an upload. Yields progress, then either `loaded` or `problems`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any

from apps.executors.gateway.call import Call
from apps.executors.uploads.converting import BadValue
from apps.executors.uploads.loading import Load
from apps.executors.uploads.staged import planned, staged_path

PROGRESS_SECONDS = 0.2


def run(call: Call) -> Iterator[dict[str, Any]]:
    with planned(call) as (plan, scratch), ThreadPoolExecutor(1) as pool:
        if plan.problems:
            yield {"problems": plan.problems}
            return
        load = Load(call, plan, scratch)
        running = pool.submit(copy_context().run, load.run)
        try:
            while wait([running], PROGRESS_SECONDS).not_done:
                yield load.progress()
            rows = running.result()
        except BadValue as bad:
            yield {
                "problems": [{"message": str(bad), "place": bad.place, "readings": bad.readings}]
            }
            return
        finally:
            # Again and again, because a query that has not yet begun misses an interrupt.
            while not running.done():
                call.cancel()
                wait([running], PROGRESS_SECONDS)
    staged_path(call).unlink(missing_ok=True)
    to = plan.destination
    yield {"loaded": {"schema": to.schema, "table": to.table, "rows": rows}}
