"""The process that serves one data source. It holds no keys and loads no Django."""

import hmac
import math
import os
import resource
import socket
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from apps.executors.gateway.call import Call
from apps.executors.gateway.drivers import Drivers
from apps.executors.gateway.errand import ErrandRun, sweep
from apps.executors.gateway.script import ScriptRun
from apps.executors.gateway.turns import WriteTurns
from apps.executors.gateway.wire import Channel, Errand, Request, Script, pid_namespace
from apps.executors.lease_file import seconds_left
from apps.executors.limits import ERROR_CHARACTERS
from apps.executors.masking import Masker
from apps.executors.waiting import readable
from apps.sources.session import Driver, Location
from apps.texts import gettext as _
from apps.texts import speaking

IDLE_SECONDS = 600
LOOK_SECONDS = 0.25
REQUEST_SECONDS = 10
SWEEP_SECONDS = 600
# More than there can be callers, so that no request waits for a thread.
MOST_THREADS = 100_000


class Server:
    def __init__(self, folder: Path, location: Location) -> None:
        self._token = (folder / "token").read_bytes()
        self._staging = location.staging
        self._staging.mkdir(exist_ok=True)
        self._drivers = Drivers(location)
        # The engine's own limit does not count everything, such as one huge string.
        self._most_bytes = (2 * location.memory_mb + 512) * 2**20
        self._turns = WriteTurns()
        self._identity = [os.getpid(), pid_namespace()]
        self._broken = False
        self._threads = ThreadPoolExecutor(MOST_THREADS)

    def serve(self, listener: socket.socket) -> None:
        """Serve until our worker is gone or nobody needs us, and every script has ended."""
        calls, worker_gone = listener.fileno(), sys.stdin.fileno()
        watched = [calls, worker_gone]
        handlers: list[Future[None]] = []
        last_busy = next_sweep = next_look = time.monotonic()
        while True:
            if time.monotonic() >= next_sweep:
                sweep(self._staging)
                next_sweep = time.monotonic() + SWEEP_SECONDS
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
                handlers.append(self._start(self._handle, listener.accept()[0]))
            if handlers:
                last_busy = time.monotonic()
                handlers = [handler for handler in handlers if not handler.done()]
            if handlers and last_busy >= next_look:
                next_look = last_busy + LOOK_SECONDS / 2
                if _memory_bytes() > self._most_bytes:
                    _abandon("it went past its memory limit")
        listener.close()
        self._drivers.close()

    def _start(self, work: Callable[..., None], *arguments: object) -> Future[None]:
        started = self._threads.submit(copy_context().run, work, *arguments)
        # Has an unforeseen error logged, which the future would keep to itself.
        started.add_done_callback(Future.result)
        return started

    def _handle(self, connection: socket.socket) -> None:
        channel = Channel(connection)
        with suppress(OSError), connection, ExitStack() as held:
            connection.settimeout(REQUEST_SECONDS)
            token, passed = socket.recv_fds(connection, len(self._token), 1)[:2]
            bodies = [Channel(held.enter_context(socket.socket(fileno=fd))) for fd in passed]
            if not hmac.compare_digest(token, self._token) or not (message := channel.receive()):
                return
            connection.settimeout(None)
            request = Request.read(message)
            lease = held.enter_context(open(request.lease, "rb")).fileno()
            if isinstance(request.work, Errand):
                held.enter_context(speaking(request.work.locale))
            channel.send(accepted=self._identity)
            try:
                driver = held.enter_context(self._drivers.using(request.target))
            # Whatever a driver's library raises here, the caller is owed the cause.
            except Exception as error:
                trouble = _("{name} cannot be opened: {error}").format(
                    name=request.target.name, error=error
                )
                channel.send(error=_masked(trouble, request), line=None)
                return
            run: ScriptRun | ErrandRun
            if isinstance(request.work, Script):
                run, timeout = ScriptRun(driver, self._turns, request.work, channel), None
            else:
                call = Call(driver, self._turns, request.work, bodies[0], self._staging)
                run, timeout = ErrandRun(request.work.name, call, channel), request.work.timeout
            start = partial(self._start, self._run, driver, run, request, channel)
            _supervise(start, run, channel, lease, time.monotonic() + (timeout or math.inf))

    def _run(
        self, driver: Driver, run: ScriptRun | ErrandRun, request: Request, channel: Channel
    ) -> None:
        end: dict[str, Any]
        try:
            end = run.run()
        except ConnectionError:
            message = _("The connection to {name} was lost.")
            end = {"error": message.format(name=request.target.name), "line": None}
        except Exception as error:
            traceback.print_tb(error.__traceback__)
            cause = f"{type(error).__name__}: {error}"
            message = _("The request to {name} failed. {cause}")
            end = {"error": message.format(name=request.target.name, cause=cause), "line": None}
        if "error" in end:
            end["error"] = _masked(end["error"], request)
            if request.target.file and driver.broken():
                self._broken = True
        with suppress(OSError):
            channel.send(**end)


def _supervise(
    start: Callable[[], Future[None]],
    run: ScriptRun | ErrandRun,
    channel: Channel,
    lease: int,
    deadline: float,
) -> None:
    # After its request a worker sends nothing, so input means that it hung up.
    hang_up = [channel.socket.fileno()]
    if seconds_left(lease) <= 0 or readable(hang_up, 0):
        return
    work = start()
    while not readable(hang_up, LOOK_SECONDS) and not work.done():
        if seconds_left(lease) <= 0 or time.monotonic() > deadline:
            # A frozen caller reads nothing, and a blocked send would keep the write turn.
            run.cancel()
            with suppress(OSError):
                channel.socket.shutdown(socket.SHUT_RDWR)
            break
    patience = time.monotonic() + run.grace
    pause = 0.01
    while not work.done():
        if time.monotonic() > patience and not run.ended:
            _abandon("a query ignored its cancellation")
        # Again and again, because an interrupt between two statements is lost.
        run.cancel()
        if run.connecting and not run.ended:
            # A host that does not answer need not hold up the stop.
            with suppress(OSError):
                channel.socket.shutdown(socket.SHUT_RDWR)
            patience = time.monotonic() + run.grace
        wait([work], pause)
        pause = min(2 * pause, LOOK_SECONDS)


def _masked(error: str, request: Request) -> str:
    """A password is masked only in errors: a short one would spoil ordinary cells."""
    work = request.work
    secrets = work.secrets if isinstance(work, Script) else work.arguments.get("secrets", [])
    return Masker([*request.target.secrets, *secrets]).shorten(error, ERROR_CHARACTERS - 1)


def _memory_bytes() -> int:
    if sys.platform == "linux":
        # Linux's ru_maxrss would count the worker that started us.
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _abandon(reason: str) -> None:
    with suppress(OSError):
        print(f"A data source's process is ending because {reason}.", file=sys.stderr, flush=True)
    os._exit(1)


def main() -> None:
    folder, data, files, memory_mb, listener = sys.argv[1:]
    server = Server(Path(folder), Location(Path(data), Path(files), int(memory_mb)))
    server.serve(socket.socket(fileno=int(listener)))
