"""Builds a Python environment with uv. Packages run code as they install, so it is confined."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import distribution
from pathlib import Path

from django.conf import settings

from apps.environments.recipe import Recipe
from apps.executors import shell
from apps.executors.failure import Failure
from apps.executors.interpreter import Interpreter, task_interpreter
from apps.executors.job import Job, StopSignal
from apps.executors.limits import BUILD_LOG_CHARACTERS, BUILD_SECONDS
from apps.executors.process import NO_PROJECT, Exit, Language, Launch, write_script
from apps.executors.supervision import supervise

# How to reach a package index. Nothing else of the server's environment is passed on.
PASSED_PREFIXES = ("UV_INDEX", "UV_EXTRA_INDEX", "UV_HTTP_", "SSL_CERT_")
PASSED = (
    *("UV_DEFAULT_INDEX", "UV_FIND_LINKS", "UV_OFFLINE", "UV_INSECURE_HOST", "UV_NO_BUILD"),
    *("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
)
# A path file comes after the environment's own packages, so a listed pyarrow wins.
SCRIPT = """
"$BUILD_UV" venv --quiet --no-project --allow-existing --python "$BUILD_PYTHON" "$VIRTUAL_ENV"
if [[ -s ../requirements.txt ]]; then
  "$BUILD_UV" pip install --compile-bytecode --requirements ../requirements.txt
fi
if [[ -n $BUILD_PYARROW ]]; then
  mkdir "$VIRTUAL_ENV/lent"
  while read -r part; do ln -s "$part" "$VIRTUAL_ENV/lent/"; done <<< "$BUILD_PYARROW"
  for packages in "$VIRTUAL_ENV"/lib/*/site-packages; do
    echo "$VIRTUAL_ENV/lent" > "$packages/lent.pth"
  done
fi
"""


def base_identity() -> str:
    """What an environment is built on. When it changes, they are all built again."""
    executable = os.path.realpath(task_interpreter().executable)
    return f"{executable} {sys.version} {_lent_pyarrow()} {settings.DATELOOM_HOME}"


def _lent_pyarrow() -> str:
    """Dateloom's own pyarrow, a path a line, if the interpreter can use it: that saves 150 MB."""
    return "" if settings.DATELOOM_PYTHON else _own_pyarrow()


@cache
def _own_pyarrow() -> str:
    found = distribution("pyarrow")
    names = ("pyarrow", f"pyarrow-{found.version}.dist-info")
    return "\n".join(str(found.locate_file(name)) for name in names)


def build(recipe: Recipe, venv: Path, show_log: Callable[[str], None]) -> tuple[str, str]:
    """Return why it failed, if it did, and the log. `show_log` is given the log so far."""
    log = ""

    def write_log(text: str) -> None:
        nonlocal log
        show_log(longer := (log + text)[-BUILD_LOG_CHARACTERS:])
        log = longer

    show_log(log)
    venv.mkdir(parents=True)
    passed = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in PASSED or name.startswith(PASSED_PREFIXES)
    }
    language = Language(partial(_prepare, recipe, venv, passed), _explain)
    job = Job(
        "shell",
        SCRIPT,
        NO_PROJECT,
        "UTC",
        timeout=BUILD_SECONDS,
        secrets=_passwords(passed),
    )
    runner = partial(language.run, interpreter=task_interpreter())
    outcome = supervise(runner, job, write_log, StopSignal())
    return outcome.error, (log + outcome.log + outcome.error)[-BUILD_LOG_CHARACTERS:]


def _prepare(
    recipe: Recipe,
    venv: Path,
    passed: dict[str, str],
    job: Job,
    folder: Path,
    interpreter: Interpreter,
) -> Launch:
    from uv import find_uv_bin

    wanted = [*recipe.requirements, *([] if _lent_pyarrow() else ["pyarrow"])]
    write_script(folder / "requirements.txt", "\n".join(wanted))
    launch = shell.prepare(job, folder, interpreter)
    environment = {
        "BUILD_UV": find_uv_bin(),
        "BUILD_PYTHON": interpreter.executable,
        "BUILD_PYARROW": _lent_pyarrow(),
        "VIRTUAL_ENV": str(venv),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_LINK_MODE": "copy",
        # It would look for settings in the folders above, which are closed to it.
        "UV_NO_CONFIG": "1",
    }
    return replace(
        launch,
        environment=passed | environment | launch.environment,
        read=[Path(find_uv_bin())],
        write=(venv,),
    )


def _explain(job: Job, ended: Exit) -> Failure:
    return Failure(f"uv ended with exit code {ended.code}.")


def _passwords(passed: dict[str, str]) -> list[str]:
    found = [value for name, value in passed.items() if name.endswith("_PASSWORD")]
    for word in " ".join(passed.values()).replace(",", " ").split():
        if credentials := re.search(r"://(?:[^/:@]*:)?([^/@]+)@", word):
            found.append(credentials[1])
    return found
