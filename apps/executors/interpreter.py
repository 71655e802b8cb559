"""The Python that runs tasks, and the folders that it needs."""

import os
import site
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings

from apps.executors.failure import Failure

DESCRIBE = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, *sys.path, sep='\\n')"


@dataclass(frozen=True, slots=True)
class Interpreter:
    executable: str
    folders: tuple[str, ...]
    # A named environment's folder, which only the tasks that use it may read.
    environment: Path | None = None


def task_interpreter() -> Interpreter:
    return describe(settings.DATELOOM_PYTHON or sys.executable)


@cache
def describe(command: str) -> Interpreter:
    try:
        answer = subprocess.run(
            [os.path.expanduser(command), "-E", "-c", DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=30,
            start_new_session=True,
        )
        executable, *folders = answer.stdout.splitlines()
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise Failure(
            f"The Python interpreter {command} does not start. "
            "Ask an admin to check DATELOOM_PYTHON."
        ) from error
    return Interpreter(executable, tuple(filter(os.path.isabs, folders)))


def user_packages() -> dict[str, str]:
    """A child has another HOME, so it must be told where `pip install --user` puts packages."""
    return {"PYTHONUSERBASE": site.getuserbase()} if site.ENABLE_USER_SITE else {}
