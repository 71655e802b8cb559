"""The `dateloom` command. Old Pythons must be able to parse this file, to be told they are old."""

import gc
import os
import sys

HELP = {"-h", "--help"}


def require_python() -> None:
    found = sys.version_info[:2]
    if found < (3, 11):
        sys.exit(f"Dateloom needs Python 3.11 or later, and this is Python {found[0]}.{found[1]}.")


def is_client(command: str, arguments: "list[str]") -> bool:
    """These load Django, and so make a data folder, only to work on the local install."""
    from apps.api.terminal.options import CLIENT

    if command != "backfill":
        return command in CLIENT
    # On the local install it can show more than the API gives.
    named = any(given.partition("=")[0] == "--server" for given in arguments)
    return named or bool(os.environ.get("DATELOOM_SERVER"))


def explanation(command: str, arguments: "list[str]") -> str:
    """The answer to a call for help, which loads no Django. Empty for any other call."""
    from apps.api.terminal.options import DESCRIPTIONS, parser_of
    from apps.api.terminal.overview import overview, version

    if command in HELP:
        return overview(os.path.basename(sys.argv[0]))
    if command in ("version", "--version"):
        return version()
    if command == "help" and arguments:
        command, arguments = arguments[0], ["--help"]
    is_asked = command in DESCRIPTIONS and HELP.intersection(arguments)
    return parser_of(command).format_help() if is_asked else ""


def main() -> None:
    require_python()
    from apps.api.terminal.options import DESCRIPTIONS, parser_of

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # At the default of 700, compiling a long script spends a sixth of its time collecting.
    gc.set_threshold(50_000)
    command, *arguments = sys.argv[1:] or ["--help"]
    text = explanation(command, arguments)
    if text:
        sys.stdout.write(text)
        return
    if is_client(command, arguments):
        from apps.api.terminal.main import main as run_client

        sys.exit(run_client(command, arguments))
    if command in DESCRIPTIONS:
        # A mistake is told at once, and without Django's own options in the usage.
        parser_of(command).parse_known_args(arguments)
    os.umask(0o077)
    from django.core.management import execute_from_command_line

    from config.loading import load_settings

    load_settings()
    execute_from_command_line()
