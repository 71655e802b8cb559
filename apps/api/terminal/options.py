"""What each command takes. It imports little, so that --help answers at once."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from apps.api import backfill_options
from apps.api.terminal import install_options

ENDINGS = (
    "It exits with 0 if the run succeeded, 1 if it failed or is blocked, 2 if refused, 3 if the "
    "run was stopped, 4 if Dateloom is not running, 5 after --timeout and 130 on Ctrl-C. The run "
    "goes on after those two."
)
# These speak only the API, to a server or in their own process.
CLIENT = {
    "export": "Write what is submitted in a project as YAML and script files, with no secret.",
    "apply": "Make a project match its files, and submit it: all or nothing.",
    "run": f"Start a run of a submitted workflow, and print its id. With --wait: {ENDINGS}",
    "logs": f"Print the logs of a run's tasks. With --follow: {ENDINGS}",
    "backfill": "Run submitted tasks for past dates, and follow them. It exits as `run --wait` "
    "does, and after Ctrl-C the backfill goes on.",
    "eval": "Print what a parameter's value would be at a plan time.",
}
GROUPS = {
    "Running Dateloom": install_options.RUNNING,
    "Working on projects, here or with --server": CLIENT,
    "Accounts": install_options.ACCOUNTS,
    "Upkeep": install_options.UPKEEP,
}
DESCRIPTIONS = {name: text for group in GROUPS.values() for name, text in group.items()}


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError(f"{text} is not a number of seconds")
    return float(text)


def parser_of(command: str) -> ArgumentParser:
    program = f"{os.path.basename(sys.argv[0])} {command}"
    parser = ArgumentParser(program, description=DESCRIPTIONS[command], allow_abbrev=False)
    add_options(command, parser)
    return parser


def add_options(command: str, parser: ArgumentParser) -> None:
    (_add_client_options if command in CLIENT else install_options.add_options)(command, parser)


def _add_client_options(command: str, parser: ArgumentParser) -> None:
    add = parser.add_argument

    def switch(*flags: str, does: str) -> None:
        add(*flags, action="store_true", help=does)

    match command:
        case "export":
            add("project")
            add("folder", nargs="?", type=Path, help="the default is the project's name")
            switch("--drafts", does="the drafts, instead of what is submitted")
            switch("--force", does="also replace exported files that were edited since")
        case "apply":
            add("path", nargs="?", type=Path, default=Path(), help="a folder or one file (.)")
            switch("--dry-run", does="check it and show the difference, but change nothing")
            switch("--exit-code", does="with --dry-run, exit with 1 if there is a difference")
            switch("--prune", does="delete the workflows that the files leave out")
            switch("--overwrite-drafts", does="give up edits that were never submitted")
            switch("--confirm-table-changes", does="let logical tables drop or convert columns")
            add("--project", help="apply to this project, instead of the one in the files")
            add("--secrets", type=Path, metavar="FILE", help="YAML with lines of NAME: VALUE")
        case "run":
            add("project")
            add("workflow")
            add("--plan-time", metavar="TIME", help="in the workflow's time zone (now)")
            add(
                "--param",
                action="append",
                default=[],
                metavar="NAME=VALUE",
                help="a workflow parameter",
            )
            switch("--wait", does="until it ends, naming each task as that ends")
            switch("--follow", "-f", does="wait, and print the logs as they come")
        case "logs":
            add("run", type=int, help="the run's id")
            add("task", nargs="?", help="only this task")
            switch("--follow", "-f", does="go on until it ends")
        case "backfill":
            backfill_options.add_options(parser)
        case "eval":
            add("value", help="such as '$[yyyy-MM-dd-1]' or sys_biz_day")
            add("--plan-time", metavar="TIME", help="ISO 8601 (now)")
            add("--timezone", default="UTC", metavar="ZONE", help="such as Asia/Shanghai (UTC)")
    if command in ("run", "logs"):
        add("--timeout", type=_seconds, metavar="SECONDS", help="the longest to wait")
    add(
        "--server",
        metavar="URL",
        default=os.environ.get("DATELOOM_SERVER") or None,
        help="a server instead of the local install (DATELOOM_SERVER); needs DATELOOM_TOKEN",
    )
    add("--user", help="on the local install, whose roles and name it has (admin)")
