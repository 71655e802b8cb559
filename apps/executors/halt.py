"""Waiting that ends early when a job is stopped or out of time."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from apps.executors import lifecycle
from apps.executors.failure import Failure
from apps.executors.job import StopSignal
from apps.executors.waiting import readable


class Stopped(Exception):
    """The job was stopped, and nothing of it runs any more."""


class TimedOut(Failure):
    pass


class Halt:
    def __init__(self, stop: StopSignal, timeout: float | None, bell: int) -> None:
        self._stop = stop
        self._timeout = timeout or math.inf
        self._bell = bell
        self._started = time.monotonic()

    def _seconds_left(self) -> float:
        return self._started + self._timeout - time.monotonic()

    def due(self) -> Exception | None:
        """What to raise, once the job's work has been ended, if it must end now."""
        if self._stop.is_set():
            return Stopped()
        if self._seconds_left() <= 0:
            return TimedOut(
                f"Timed out after {self._timeout:g} s. Make the task faster, or raise its timeout."
            )
        return None

    def wait(
        self, descriptors: list[int], seconds: float = math.inf, *, writing: Sequence[int] = ()
    ) -> set[int]:
        return readable(
            [self._bell, *descriptors], min(seconds, self._seconds_left()), writing=writing
        )

    def check_lease(self) -> None:
        if lifecycle.lapsed_since(self._stop.made_at):
            raise Failure(
                "The task was ended because its worker shut down or did not renew its lease in "
                "time. Rerun it."
            )

    def check(self) -> None:
        """Raise if the job may not start."""
        if reason := self.due():
            raise reason
        self.check_lease()


@contextmanager
def halting(stop: StopSignal, timeout: float | None) -> Iterator[Halt]:
    bell, rope = os.pipe()
    try:
        with stop.calling(lambda: os.write(rope, b"!")):
            yield Halt(stop, timeout, bell)
    finally:
        os.close(bell)
        os.close(rope)
