"""The process that owns one warehouse. It holds no keys and loads no Django."""

import hmac
import os
import resource
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from apps.executors.lease_file import seconds_left
from apps.executors.limits import QUERY_GRACE_SECONDS
from apps.executors.waiting import readable
from apps.executors.warehouse.script import ScriptRun
from apps.executors.warehouse.turns import WriteTurns
from apps.executors.warehouse.wire import Channel, Request, pid_namespace
from apps.sources.drivers import driver_for
from apps.sources.session import Driver, Location, QueryError

IDLE_SECONDS = 600
LOOK_SECONDS = 0.25
REQUEST_SECONDS = 10


class Server:
    def __init__(self, kind: str, location: Location) -> None:
        self._token = (location.folder / "token").read_bytes()
        # The engine's own limit does not count everything, such as one huge string.
        self._most_bytes = (2 * location.memory_mb + 512) * 2**20
        self._turns = WriteTurns()
        self._identity = [os.getpid(), pid_namespace()]
        self._driver: Driver | None = None
        self._trouble = ""
        self._broken = False
        try:
            self._driver = driver_for(kind)(location)
        except QueryError as error:
            self._trouble = f"The warehouse cannot be opened: {error}"

    def serve(self, listener: socket.socket) -> None:
        """Serve until our worker is gone or nobody needs us, and every script has ended."""
        calls, worker_gone = listener.fileno(), sys.stdin.fileno()
        watched = [calls, worker_gone]
        handlers: list[threading.Thread] = []
        last_busy = time.monotonic()
        while True:
            leaving = worker_gone not in watched or self._broken
            if not handlers and (leaving or time.monotonic() - last_busy > IDLE_SECONDS):
                break
            ready = readable(watched, 0.01 if leaving else LOOK_SECONDS)
            if worker_gone in ready:
                watched.remove(worker_gone)
            if calls in ready and self._broken:
                # Callers wait in the backlog, and turn to our successor when we are gone.
                watched.remove(calls)
            elif calls in ready:
                connection = listener.accept()[0]
                handlers.append(threading.Thread(target=self._handle, args=[connection]))
                handlers[-1].start()
            if handlers:
                last_busy = time.monotonic()
                handlers = [handler for handler in handlers if handler.is_alive()]
                if _memory_bytes() > self._most_bytes:
                    _abandon("it went past its memory limit")
        listener.close()
        if self._driver:
            self._driver.close()

    def _handle(self, connection: socket.socket) -> None:
        channel = Channel(connection)
        with connection, suppress(OSError):
            if request := self._read_request(channel):
                with open(request.lease, "rb") as lease:
                    channel.send(accepted=self._identity)
                    if self._driver:
                        self._supervise(self._driver, request, channel, lease.fileno())
                    else:
                        self._broken = True
                        channel.send(error=self._trouble, line=None)

    def _read_request(self, channel: Channel) -> Request | None:
        channel.socket.settimeout(REQUEST_SECONDS)
        if not hmac.compare_digest(channel.socket.recv(len(self._token)), self._token):
            return None
        while (message := channel.take()) is None:
            if not channel.fill():
                return None
        channel.socket.settimeout(None)
        return Request(**message)

    def _supervise(self, driver: Driver, request: Request, channel: Channel, lease: int) -> None:
        script = ScriptRun(driver, self._turns, request, channel)
        # After its request a worker sends nothing, so input means that it hung up.
        hang_up = [channel.socket.fileno()]
        if seconds_left(lease) <= 0 or readable(hang_up, 0):
            return
        thread = threading.Thread(target=self._run, args=[driver, script, channel])
        thread.start()
        while not readable(hang_up, LOOK_SECONDS) and thread.is_alive():
            if seconds_left(lease) <= 0:
                # A frozen worker reads nothing, and a blocked send would keep the write turn.
                script.cancel()
                with suppress(OSError):
                    channel.socket.shutdown(socket.SHUT_RDWR)
                break
        patience = time.monotonic() + QUERY_GRACE_SECONDS
        while thread.is_alive():
            if time.monotonic() > patience and not script.ended:
                _abandon("a query ignored its cancellation")
            # Again and again, because an interrupt between two statements is lost.
            script.cancel()
            thread.join(0.01)

    def _run(self, driver: Driver, script: ScriptRun, channel: Channel) -> None:
        with suppress(OSError):
            try:
                end = script.run()
            except OSError:
                raise
            except Exception as error:
                traceback.print_tb(error.__traceback__)
                end = {"error": f"The warehouse failed: {type(error).__name__}.", "line": None}
            if "error" in end and driver.broken():
                self._broken = True
            channel.send(**end)


def _memory_bytes() -> int:
    if sys.platform == "linux":
        # Linux's ru_maxrss would count the worker that started us.
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _abandon(reason: str) -> None:
    with suppress(OSError):
        print(f"A warehouse's process is ending because {reason}.", file=sys.stderr, flush=True)
    os._exit(1)


def main() -> None:
    kind, folder, files, memory_mb, listener = sys.argv[1:]
    server = Server(kind, Location(Path(folder), Path(files), int(memory_mb)))
    server.serve(socket.socket(fileno=int(listener)))
