"""Runs one errand, and sends what it yields."""

import time
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from apps.executors import limits
from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.gateway.turns import Cancelled
from apps.executors.gateway.wire import Channel
from apps.executors.removal import remove_tree
from apps.sources.session import QueryError


class ErrandRun:
    # Ending the process would fail the tasks that it serves too, so an errand gets longer.
    grace = limits.ERRAND_GRACE_SECONDS
    connecting = False

    def __init__(self, name: str, call: Call, channel: Channel) -> None:
        self._name = name
        self._call = call
        self._channel = channel
        self.ended = False

    def cancel(self) -> None:
        self._call.cancel()

    def run(self) -> dict[str, Any]:
        errand = import_module(f"apps.executors.errands.{self._name}")
        try:
            with closing(self._call), closing(errand.run(self._call)) as items:
                for item in items:
                    self._call.check()
                    if isinstance(item, dict):
                        self._channel.send(item=item)
                    elif item:
                        self._channel.send_bytes(item)
        except Cancelled:
            return {"cancelled": True}
        except (Failure, QueryError) as error:
            return {"error": str(error), "line": error.line}
        finally:
            self.ended = True
        return {"done": True}


def sweep(staging: Path) -> None:
    """Remove what errands left in the staging folder and have not touched for long."""
    for path in staging.iterdir():
        with suppress(OSError):
            if time.time() - path.lstat().st_mtime > limits.STAGING_SECONDS:
                if path.is_dir():
                    remove_tree(path)
                else:
                    path.unlink()
