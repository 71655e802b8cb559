"""This host's copies of the named Python environments.

Each list of packages has a folder of its own, so a changed list disturbs no running task. A build
holds the folder's lock alone, and tasks share it; a folder is removed only when nobody holds it.
"""

import fcntl
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from django.db import connections

from apps.environments import services
from apps.environments.models import Build
from apps.environments.recipe import Recipe
from apps.executors import folders
from apps.executors.environment_build import base_identity, build
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.interpreter import Interpreter, task_interpreter
from apps.executors.log import Log
from apps.executors.removal import remove_tree

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
WAIT_SECONDS = 0.05
# For this long after a build has failed, tasks fail at once. Then one tries again.
RETRY_SECONDS = 60


@dataclass
class Effort:
    """One try of this process at a build."""

    ended: float | None = None
    error: str = ""


_lock = threading.Lock()
_efforts: dict[Path, Effort] = {}
# Two at a time, so that a new worker with many environments stays responsive.
_builders = threading.Semaphore(2)


def folder_of(recipe: Recipe) -> Path:
    return folders.environments() / recipe.digest(base_identity())


@contextmanager
def interpreter_for(recipe: Recipe | None, log: Log, halt: Halt) -> Iterator[Interpreter]:
    base = task_interpreter()
    if recipe is None:
        yield base
        return
    folder, effort = folder_of(recipe), None
    while True:
        with _locked(folder, fcntl.LOCK_SH) as is_held:
            if is_held and (folder / "ready").exists():
                venv = folder / "venv"
                yield replace(base, executable=str(venv / "bin/python"), environment=venv)
                return
        if effort is None:
            log.write(f"Waiting for the Python environment {recipe.name} to be built.\n".encode())
        elif effort.error:
            raise Failure(
                f"The Python environment {recipe.name} could not be built. A site admin can see "
                f"why, and change it, under Python environments. {effort.error}"
            )
        effort = _begin(recipe, folder)
        halt.wait([], WAIT_SECONDS)
        halt.check()


def build_ahead() -> None:
    """Start the builds that this host lacks, and remove the folders of lists that are gone."""
    wanted = {folder_of(recipe): recipe for recipe in services.recipes()}
    for folder, recipe in wanted.items():
        if folder not in _efforts:
            _begin(recipe, folder)
    for lock in folders.environments().glob("*.lock"):
        if (folder := lock.with_suffix("")) not in wanted:
            with _locked(folder, fcntl.LOCK_EX) as is_held:
                if is_held:
                    (folder / "ready").unlink(missing_ok=True)
                    remove_tree(folder)
                    lock.unlink()
                    _efforts.pop(folder, None)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[bool]:
    path = folder.with_suffix(".lock")
    with path.open("a") as file:
        is_held = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(file, how | fcntl.LOCK_NB)
            # It may have been removed, with its folder, since we opened it.
            is_held = os.path.samestat(path.stat(), os.fstat(file.fileno()))
        yield is_held


def _begin(recipe: Recipe, folder: Path) -> Effort:
    """A build has a thread of its own, and so outlives the stop of a task that waits for it."""
    with _lock:
        effort = _efforts.get(folder)
        pause = RETRY_SECONDS if effort and effort.error else WAIT_SECONDS
        if effort is None or (effort.ended and time.monotonic() - effort.ended > pause):
            effort = _efforts[folder] = Effort()
            arguments = [recipe, folder, effort]
            threading.Thread(target=_try, args=arguments, name="build", daemon=True).start()
        return effort


def _try(recipe: Recipe, folder: Path, effort: Effort) -> None:
    try:
        effort.error = _build_once(recipe, folder)
    except Exception as error:
        logger.exception("Could not build the Python environment %s", recipe.name)
        effort.error = str(error) or type(error).__name__
    finally:
        connections.close_all()
        effort.ended = time.monotonic()


def _build_once(recipe: Recipe, folder: Path) -> str:
    """Return why it failed, if it did."""
    report = partial(services.report_build, recipe, folders.home_id())
    if (folder / "ready").exists():
        # The database may have been restored without this host's record.
        report(Build.State.READY, (folder / "ready").read_text("utf-8"))
    # Another worker of this host may be building it.
    while not (folder / "ready").exists():
        with _builders, _locked(folder, fcntl.LOCK_EX) as is_held:
            if is_held and not (folder / "ready").exists():
                remove_tree(folder)
                error, log = build(recipe, folder / "venv", partial(report, Build.State.BUILDING))
                report(Build.State.FAILED if error else Build.State.READY, log)
                if error:
                    remove_tree(folder)
                else:
                    (folder / "log").write_text(log, "utf-8")
                    (folder / "log").rename(folder / "ready")
                return error
        time.sleep(WAIT_SECONDS)
    return ""
