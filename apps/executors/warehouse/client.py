"""Reaches a warehouse's process, and starts one if no worker on this host has."""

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
from apps.executors.halt import Halt
from apps.executors.interpreter import describe, user_packages
from apps.executors.sandbox import start_confined
from apps.executors.waiting import readable
from apps.executors.warehouse.wire import Channel, Request, pid_namespace

LONGEST_SOCKET_PATH = 100
START_TRIES = 3
PATIENCE_SECONDS = 60


def submit(kind: str, project_id: int, request: Request, halt: Halt) -> tuple[Channel, int | None]:
    """Return a channel on which the request was accepted, and the id of the process behind it."""
    folder = folders.warehouse(project_id)
    patience = time.monotonic() + PATIENCE_SECONDS
    starts = 0
    while True:
        halt.check()
        # Nothing runs before it is accepted, so it is safe to offer a request again.
        with suppress(ConnectionError, FileNotFoundError, BlockingIOError, TimeoutError):
            return _offer(folder, request, halt)
        if starts == START_TRIES or time.monotonic() > patience:
            raise Failure("The warehouse's process does not start. The worker's log says why.")
        if _start_owner(kind, project_id, folder):
            starts += 1
        else:
            halt.wait([], 0.01)


def _offer(folder: Path, request: Request, halt: Halt) -> tuple[Channel, int | None]:
    with ExitStack() as unless_accepted:
        channel = Channel(unless_accepted.enter_context(socket.socket(socket.AF_UNIX)))
        channel.socket.settimeout(PATIENCE_SECONDS)
        with _socket_path(folder) as path:
            channel.socket.connect(path)
        channel.socket.sendall((folder / "token").read_bytes())
        channel.send(**vars(request))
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


def _start_owner(kind: str, project_id: int, folder: Path) -> bool:
    """Return False if a process has the warehouse already, or is just opening or closing it."""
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
        files = folders.project_files(project_id)
        arguments = [kind, folder, files, settings.DATELOOM_WAREHOUSE_MEMORY_MB, listener.fileno()]
        owner = start_confined(
            lifecycle.helper_command("apps.executors.warehouse.server", *arguments, packages=True),
            describe(sys.executable),
            read=[lifecycle.APPS, folders.leases()],
            write=[folder, files],
            cwd=files,
            env={"HOME": str(folder), "TZ": "UTC", "PYTHONUTF8": "1", **user_packages()},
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
