"""Reaches a source's gateway, and starts one if no worker on this host has."""

import fcntl
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings

from apps.executors import folders, lifecycle
from apps.executors.failure import Failure
from apps.executors.gateway.wire import Channel, Errand, Request, Script, pid_namespace
from apps.executors.halt import Halt
from apps.executors.interpreter import describe, user_packages
from apps.executors.own_servers import refuse_own_database
from apps.executors.sandbox import start_confined
from apps.executors.waiting import readable
from apps.sources.session import Target
from apps.texts import CATALOGS
from apps.texts import gettext as _

LONGEST_SOCKET_PATH = 100
START_TRIES = 3
PATIENCE_SECONDS = 60


def submit(
    target: Target, work: Script | Errand, halt: Halt, *, body: socket.socket | None = None
) -> tuple[Channel, int | None]:
    """Return a channel on which the request was accepted, and the id of the process behind it."""
    refuse_own_database(target)
    folder = folders.gateway(target)
    request = Request(target, work, str(lifecycle.worker().lease))
    patience = time.monotonic() + PATIENCE_SECONDS
    starts = 0
    while True:
        halt.check()
        # Nothing runs before it is accepted, so it is safe to offer a request again.
        with suppress(ConnectionError, FileNotFoundError, BlockingIOError, TimeoutError):
            return _offer(folder, request, body, halt)
        if starts == START_TRIES or time.monotonic() > patience:
            raise Failure(
                _(
                    "The process that serves {name} does not start. The worker's log says why."
                ).format(name=target.name)
            )
        if _start_owner(target, folder):
            starts += 1
        else:
            halt.wait([], 0.01)


def _offer(
    folder: Path, request: Request, body: socket.socket | None, halt: Halt
) -> tuple[Channel, int | None]:
    with ExitStack() as unless_accepted:
        channel = Channel(unless_accepted.enter_context(socket.socket(socket.AF_UNIX)))
        channel.socket.settimeout(PATIENCE_SECONDS)
        with _socket_path(folder) as path:
            channel.socket.connect(path)
        token = (folder / "token").read_bytes()
        socket.send_fds(channel.socket, [token], [body.fileno()] if body else [])
        channel.send(**request.as_message())
        descriptor = channel.socket.fileno()
        while (answer := channel.take()) is None:
            halt.wait([descriptor])
            if reason := halt.due():
                # The process looks for this after it accepts: with no answer yet, nothing runs.
                channel.socket.shutdown(socket.SHUT_WR)
            if not readable([descriptor], 0):
                if reason:
                    raise reason
            elif not channel.fill():
                raise ConnectionResetError
        unless_accepted.pop_all()
    pid, namespace = answer["accepted"]
    return channel, pid if namespace == pid_namespace() else None


def _start_owner(target: Target, folder: Path) -> bool:
    """Return False if a process serves it already, or is just opening or closing it."""
    with (folder / "lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        # Older kernels let a confined script connect to any socket, but not read this file.
        (folder / "token").write_text(secrets.token_hex())
        (folder / "socket").unlink(missing_ok=True)
        with _socket_path(folder) as path:
            listener.bind(path)
        listener.listen(1024)
        files = folders.project_files(target.project_id)
        data = folders.warehouse(target.project_id) if target.file else folder
        arguments = [folder, data, files, settings.DATELOOM_WAREHOUSE_MEMORY_MB, listener.fileno()]
        owner = start_confined(
            lifecycle.helper_command("apps.executors.gateway.server", *arguments, packages=True),
            describe(sys.executable),
            read=[lifecycle.APPS, *CATALOGS.glob("*"), folders.leases()],
            write=[folder, data, files],
            cwd=files,
            env={
                "HOME": str(folder),
                "TMPDIR": str(data / "staging"),
                "TZ": "UTC",
                "PYTHONUTF8": "1",
                **user_packages(),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            # It inherits the lock, which is therefore free again exactly when it is gone.
            pass_fds=[lock.fileno(), listener.fileno()],
        )
    lifecycle.worker().adopt(owner)
    return True


@contextmanager
def _socket_path(folder: Path) -> Iterator[str]:
    path = str(folder / "socket")
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        yield path
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        os.symlink(folder, f"{short}/to")
        yield f"{short}/to/socket"
