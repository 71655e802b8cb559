"""Takes a script's calls. Each comes on a socket of its own, so its threads can call at once."""

import os
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, StopSignal
from apps.executors.masking import Masker

if TYPE_CHECKING:
    from apps.executors.helper.answers import Answers

VARIABLE = "DATELOOM_DESK"
CALLS_AT_ONCE = 16
BUSY_SECONDS = 0.02


class Desk:
    """Until the first call, it costs a pair of sockets and nothing more."""

    def __init__(self, job: Job, outcome: Outcome, masker: Masker) -> None:
        self._job, self._outcome, self._masker = job, outcome, masker
        self._bell, self.rope = socket.socketpair()
        self._is_shut = False
        self._stop = StopSignal()
        self._threads: list[threading.Thread] = []
        self._answers: Answers | None = None

    @property
    def environment(self) -> dict[str, str]:
        # With the inode, a child that lacks the socket will not take another file for it.
        return {VARIABLE: f"{self.rope.fileno()} {os.fstat(self.rope.fileno()).st_ino}"}

    @property
    def outputs(self) -> dict[str, tuple[str | None, str]]:
        return self._answers.outputs if self._answers else {}

    def wait(self, halt: Halt, descriptors: list[int], seconds: float) -> set[int]:
        """Wait as `halt` does, or until a call has been taken."""
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) >= CALLS_AT_ONCE or self._is_shut:
            return halt.wait(descriptors, BUSY_SECONDS)
        ready = halt.wait([*descriptors, self._bell.fileno()], seconds)
        if self._bell.fileno() in ready:
            self._take_call()
        return ready

    def _take_call(self) -> None:
        from apps.executors.helper.answers import Answers

        self._answers = self._answers or Answers(self._job, self._masker, self._stop)
        rung, passed, _, _ = socket.recv_fds(self._bell, 1, 1)
        for descriptor in passed:
            os.set_inheritable(descriptor, False)
            try:
                connection = socket.socket(fileno=descriptor)
            except OSError:
                os.close(descriptor)
                continue
            thread = threading.Thread(target=self._answer, args=[connection], daemon=True)
            thread.start()
            self._threads.append(thread)
        self._is_shut = not rung

    def _answer(self, connection: socket.socket) -> None:
        def hang_up() -> None:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        assert self._answers
        with connection, self._stop.calling(hang_up):
            self._answers.answer(connection)

    def close(self) -> None:
        """Cancel what is still under way, and wait for that."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._bell.close()
        self.rope.close()
        if self._answers:
            self._outcome.results = self._answers.shown()
