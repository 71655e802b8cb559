"""What the commands that run or look after an install take. It loads no Django."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

DEFAULT_PORT = 8765
DEFAULT_WORKERS = 8
SCOPES = ("read", "operate", "develop", "all")

RUNNING = {
    "start": "Run all of Dateloom in one process, until Ctrl-C. It migrates first.",
    "web": "Serve the pages and the API, in a deployment. Run `migrate` first.",
    "worker": "Execute tasks, in a deployment. A signal lets those that are running end; a second "
    "one ends them.",
    "scheduler": "Make due runs and send alerts, in a deployment. Several may run.",
}
ACCOUNTS = {
    "token": "Print a new API token for a user.",
    "changepassword": "Set a user's password. It asks for the new one.",
    "reset_link": "Print a link with which a user chooses a new password and is signed in.",
}
UPKEEP = {
    "doctor": "Check this install, and say how to mend what is wrong. It exits with 1 if a check "
    "fails.",
    "backup": "Write the database, warehouses and files to one archive, even while running.",
    "restore": "Fill an empty install, on either database, from an archive that `backup` wrote.",
    "rotate_key": "Encrypt every secret with a new key. It is safe while running, and to repeat.",
}


def _whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise ArgumentTypeError(f"{text} is not a whole number from {low} to {high}")
        return int(text)

    return parse


def _path(text: str) -> Path:
    return Path(text).expanduser()


def add_options(command: str, parser: ArgumentParser) -> None:
    add = parser.add_argument

    def switch(flag: str, does: str) -> None:
        add(flag, action="store_true", help=does)

    def number(flag: str, low: int, high: int, default: int, means: str) -> None:
        parse = _whole_number(low, high)
        add(flag, type=parse, default=default, metavar="N", help=f"{means} ({default})")

    if command in ("start", "web"):
        number("--port", 0, 65_535, DEFAULT_PORT, "the port to listen on")
        add("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    if command in ("start", "worker"):
        means = "how many tasks run at once; a few more places keep Run and schedules prompt"
        number("--workers", 1, 256, DEFAULT_WORKERS, means)
        add(
            "--queues",
            type=lambda text: text.replace(",", " ").split(),
            default=["default"],
            metavar="NAMES",
            help="the queues to take tasks from, separated by commas (default)",
        )
    if command in ACCOUNTS:
        add("user", help="a user's name, such as admin")
    match command:
        case "start":
            switch("--demo", "make a demo project on first start")
        case "token":
            add("--name", default="command line", help="what will use it")
            add("--scope", choices=SCOPES, default="all", help="the most it may do (all)")
            add("--project", action="append", default=[], help="only this one; may be repeated")
            number("--days", 0, 3_650, 365, "until it expires; 0 is never")
        case "backup":
            add("file", type=_path, help="a new file, such as dateloom-monday.zip")
            switch("--without-key", "leave the key file out of the archive")
            switch("--database-only", "leave warehouses and files out")
        case "restore":
            add("file", type=_path, help="the archive")
            switch("--schedules-off", "switch every schedule off, for a trial")
            switch("--lost-key", "go ahead even if secrets cannot be read")
        case "rotate_key":
            switch("--print-new", "only print a key for DATELOOM_ENCRYPTION_KEY")
