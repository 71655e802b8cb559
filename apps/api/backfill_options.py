"""The options of `manage.py backfill`, which become the body of the API's call."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from apps.errors import Refused

BULK = ("projects", "outputs", "children", "ends")


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("project")
    parser.add_argument("task", nargs="?", help="workflow.task")
    parser.add_argument("--workflow", help="a whole workflow, instead of a task")

    add = parser.add_argument_group("dates").add_argument
    add("--from", metavar="DATE", help="the first, like 2024-03-01")
    add("--to", metavar="DATE", help="the last, which is included")
    add("--weekdays", help="within the range, like mon-fri or 1,5")
    add("--month-days", help="within the range, like 1,10-15,last")
    add("--dates", dest="list", metavar="TEXT", help="a list, instead of a range")
    add("--dates-file", metavar="FILE", help="a list in UTF-8; - is standard input")
    add("--basis", choices=("business", "plan"), help="what those dates are (business)")
    add("--time-from", metavar="HH:MM", help="for hourly and minutely tasks")
    add("--time-to", metavar="HH:MM", help="where those times end")
    add("--window-for-all", action="store_true", help="hold slower tasks to those times too")

    tasks = parser.add_argument_group("tasks")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    add = tasks.add_mutually_exclusive_group().add_argument
    add("--downstream", type=str.lower, metavar="LEVELS", help="1 to 10, or all")
    add("--projects", **many, help="downstream within these projects")
    add("--outputs", **many, help="downstream with these output names")
    add("--children", **many, help="these direct children, with their downstream")
    add("--ends", **many, help="every task on a path to these")
    add = tasks.add_argument
    add("--exclude", **many, help="output names to leave out")
    add("--add", **many, help="more tasks, such as the producer of a variable")
    add("--leave-out-paused", action=BooleanOptionalAction, help="with their downstream (yes)")
    add("--dry-run-start", action="store_true", help="run only the task's downstream")
    add("--paused-tasks", type=_choice, choices=("stay", "dry_run", "run"), help="what they do")
    add("--dry-run-tasks", type=_choice, choices=("dry_run", "run"), help="what they do")
    add("--repeat-all", action="store_true", help="also run tasks that are not repeatable")

    add = parser.add_argument_group("logical tables").add_argument
    add(
        "--fields",
        nargs="*",
        action="extend",
        metavar="NAME",
        help="only these, and those that must go with them",
    )
    add("--one-instance", action="store_true", help="for all the dates of an event fact table")
    add("--overwrite-history", action="store_true", help="let past partitions get today's rows")

    add = parser.add_argument_group("running").add_argument
    add("--name", help="how lists show it")
    add("--start-at", metavar="TIME", help="in the project's time zone (now)")
    add("--groups", metavar="N", help="1 to 12, which run side by side (1)")
    add("--order", choices=("asc", "desc"), help="of the dates (asc)")
    add(
        "--on-failure",
        type=_choice,
        choices=("hold", "go_on"),
        help="what the dates after a failed one do",
    )
    add("--only-missing-or-failed", action="store_true", help="leave out the slots that succeeded")
    add("--param", action="append", metavar="NAME=VALUE", help="a workflow parameter")
    add("--add-stale-slots", action=BooleanOptionalAction, help="outside the dates (yes)")
    add("--add-upstream-slots", action="store_true", help="outside the dates")
    add(
        "--ignore-unfinished-upstream",
        action="store_true",
        help="do not wait for other upstream slots",
    )
    add("--key", help="given again, it follows the same backfill and makes no second one")

    add = parser.add_mutually_exclusive_group().add_argument
    add("--preview", action="store_true", help="say what would run, and start nothing")
    add("--scripts", action="store_true", help="preview, with each task's first script (local)")
    add("--csv", action="store_true", help="print the chosen tasks, and start nothing (local)")
    add("--no-wait", action="store_true", help="start it, and return at once")


def fields_from(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The body, unchecked. `names` are the fields that the call takes."""
    given = {name: value for name, value in options.items() if value is not None}
    if "dates_file" in given:
        given["list"] = f"{_read(given['dates_file'])}\n{given.get('list', '')}"
    dates = {k: given[k] for k in ("from", "to", "weekdays", "month_days", "list") if k in given}
    if not (dates or given["csv"]):
        raise Refused("Give the dates: --from and --to, --dates, or --dates-file.")
    body = {name: given[name] for name in names if name in given}
    if bulk := {way: given[way] for way in BULK if way in given}:
        body["downstream"] = bulk
    params = params_from(given.get("param", ()))
    return body | {"dates": dates or {"list": ""}, "params": params}


def _read(path: str) -> str:
    try:
        return (sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()).decode()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not text in UTF-8. Save it as CSV UTF-8.") from None


def params_from(assignments: Iterable[str]) -> dict[str, str]:
    params = {}
    for text in assignments:
        name, equals, value = text.partition("=")
        if not equals:
            raise Refused(f"--param {text} has no value. Write NAME=VALUE.")
        params[name.strip()] = value
    return params


def _choice(text: str) -> str:
    return text.lower().replace("-", "_")
