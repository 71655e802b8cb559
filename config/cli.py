"""The `dateloom` command. Old Pythons must be able to parse this file, to be told they are old."""

import gc
import os
import sys

# These load Django, and so make a data folder, only to work on the local install.
CLIENT_COMMANDS = ("export", "apply", "run", "logs", "eval")


def require_python() -> None:
    found = sys.version_info[:2]
    if found < (3, 11):
        sys.exit(f"Dateloom needs Python 3.11 or later, and this is Python {found[0]}.{found[1]}.")


def is_client(command: str, arguments: "list[str]") -> bool:
    if command != "backfill":
        return command in CLIENT_COMMANDS
    # On the local install it can show more than the API gives.
    named = any(given.partition("=")[0] == "--server" for given in arguments)
    return named or bool(os.environ.get("DATELOOM_SERVER"))


def main() -> None:
    require_python()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # At the default of 700, compiling a long script spends a sixth of its time collecting.
    gc.set_threshold(50_000)
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        from apps.api.terminal.overview import overview

        sys.stdout.write(overview(os.path.basename(sys.argv[0])))
        return
    if is_client(sys.argv[1], sys.argv[2:]):
        from apps.api.terminal.main import main as run_client

        sys.exit(run_client(sys.argv[1], sys.argv[2:]))
    os.umask(0o077)
    from django.core.management import execute_from_command_line

    execute_from_command_line()
