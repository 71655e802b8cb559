"""Removes an upload's file."""

from collections.abc import Iterator
from typing import Any

from apps.executors.gateway.call import Call
from apps.executors.uploads.staged import staged_path


def run(call: Call) -> Iterator[dict[str, Any]]:
    staged_path(call).unlink(missing_ok=True)
    yield {}
