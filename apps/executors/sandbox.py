"""Starts a process that can use the system's programs and its own folders, and nothing else."""

import _thread
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from glob import glob
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from django.conf import settings

from apps.executors import landlock
from apps.executors.interpreter import Interpreter

SYSTEM_FOLDERS = (
    *("/bin", "/sbin", "/usr", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/proc", "/sys"),
    # Other package managers.
    *("/nix", "/gnu", "/snap", "/home/linuxbrew", "/run/current-system"),
    # Looking up hosts, users, certificates and fonts.
    *("/run/systemd/resolve", "/run/systemd/userdb", "/run/resolvconf", "/run/NetworkManager"),
    *("/run/nscd", "/var/lib/sss", "/etc/resolv.conf", "/var/lib/ca-certificates"),
    "/var/cache/fontconfig",
)
SETTINGS_FILES = "/etc/dateloom*"
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm")


def program_folders() -> list[str]:
    return [folder for folder in os.get_exec_path() if os.path.isabs(folder)]


def start_confined(
    command: Sequence[str],
    interpreter: Interpreter,
    *,
    read: Iterable[Path],
    write: Iterable[Path],
    **options: Any,
) -> subprocess.Popen[bytes]:
    """Start a process in a session of its own, confined if this platform can do that."""

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, start_new_session=True, **options)

    if not landlock.abi_version():
        return start()
    rules = list(
        _shared_rules(
            (*interpreter.folders, *settings.DATELOOM_TASK_READ),
            tuple(settings.DATELOOM_TASK_WRITE),
            _private_paths(),
            settings.BASE_DIR,
        )
    )
    started: SimpleQueue[tuple[int, subprocess.Popen[bytes] | Exception]] = SimpleQueue()

    def confine_and_start() -> None:
        result: subprocess.Popen[bytes] | Exception
        try:
            landlock.restrict_this_thread(rules)
            result = start()
        except Exception as error:
            result = error
        started.put((threading.get_native_id(), result))

    with ExitStack() as opened:
        for paths, rights in (read, landlock.READ), (write, landlock.WRITE):
            for path in paths:
                rules.append(landlock.open_rule(path, rights))
                opened.callback(os.close, rules[-1].descriptor)
        # A thread that is thrown away spares us preexec_fn, which would copy the whole server.
        # A threading.Thread would wait twice more for it.
        _thread.start_new_thread(confine_and_start, ())
        thread_id, process = started.get()
    # Until the kernel has let go of it, the thread is a way from the sandbox into our memory.
    while os.path.exists(f"/proc/self/task/{thread_id}"):
        time.sleep(0)
    if isinstance(process, Exception):
        raise process
    return process


def _private_paths() -> tuple[str, ...]:
    """What stays hidden, wherever the admin has put it."""
    paths = [str(settings.DATELOOM_HOME), settings.DATELOOM_MOUNTED_FILES]
    database = settings.DATABASES["default"]
    if "sqlite" in database["ENGINE"]:
        paths += [f"{database['NAME']}{ending}" for ending in ("", "-wal", "-shm", "-journal")]
    return tuple(filter(None, paths))


@cache
def _shared_rules(
    read: tuple[str, ...], write: tuple[str, ...], private: tuple[str, ...], code: Path
) -> list[landlock.Rule]:
    hidden = _resolved([*private, Path.cwd() / ".env", *glob(SETTINGS_FILES)])
    # Installed from a wheel, the code is in site-packages, which scripts need to read.
    if (code / "manage.py").exists():
        hidden |= _resolved([code])
    # Whatever the server imports or runs.
    read_only = _resolved([code, sys.prefix, sys.base_prefix, *sys.path, *program_folders()])
    rules = []
    for roots, rights, barred in (
        ([*SYSTEM_FOLDERS, *program_folders(), *read, *write], landlock.READ, hidden),
        ([*DEVICES, *write], landlock.WRITE, hidden | read_only),
    ):
        paths = {path for root in _resolved(roots) for path in _around(root, barred)}
        for path in paths:
            if paths.isdisjoint(path.parents):
                with suppress(OSError):
                    rules.append(landlock.open_rule(path, rights))
    return rules


def _resolved(paths: Iterable[str | Path]) -> set[Path]:
    return {Path(os.path.realpath(os.path.expanduser(path))) for path in paths}


def _around(root: Path, barred: set[Path]) -> Iterator[Path]:
    """Landlock only allows, so a folder with something barred inside is allowed part by part."""
    if root in barred:
        return
    if not any(path.is_relative_to(root) for path in barred):
        yield root
        return
    with suppress(OSError):
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _around(child, barred)
