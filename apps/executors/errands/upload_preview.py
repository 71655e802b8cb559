"""Says what loading an upload would do, and what stands in the way."""

from collections.abc import Iterator
from typing import Any

from apps.executors.gateway.call import Call
from apps.executors.uploads.preview import describe
from apps.executors.uploads.staged import planned


def run(call: Call) -> Iterator[dict[str, Any]]:
    with planned(call) as (plan, _):
        yield describe(plan)
