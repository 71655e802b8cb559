"""Connects, and asks the server for its version."""

from collections.abc import Iterator

from apps.executors.gateway.call import Call


def run(call: Call) -> Iterator[dict[str, str]]:
    yield {"version": call.session.version()}
