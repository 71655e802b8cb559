"""Runs a command that works alike on the local install and on a server."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from apps.api.terminal.client import Client
from apps.api.terminal.exits import Exit, NotRunning
from apps.api.terminal.options import parser_of
from apps.api.terminal.screen import remark
from apps.errors import Refused

MOST_PROBLEMS = 50


def main(command: str, arguments: Sequence[str]) -> Exit:
    return perform(command, parser_of(command).parse_intermixed_args(arguments))


def perform(command: str, options: Namespace) -> Exit:
    from apps.api.terminal import backfills, projects, runs

    actions = {
        "export": projects.export,
        "apply": projects.apply,
        "run": runs.run,
        "logs": runs.logs,
        "backfill": backfills.backfill,
        "eval": runs.evaluate,
    }
    try:
        return actions[command](_connect(options), options)
    except Refused as refusal:
        for problem in refusal.problems[:MOST_PROBLEMS]:
            remark(problem.message)
        if len(refusal.problems) > MOST_PROBLEMS:
            remark(f"And {len(refusal.problems) - MOST_PROBLEMS:,} more.")
        return Exit.REFUSED
    except NotRunning as absence:
        remark(str(absence))
        return Exit.NOT_RUNNING
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would flush once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.INTERRUPTED


def _connect(options: Namespace) -> Client:
    if options.server is not None:
        from apps.api.terminal.remote import Remote

        if options.user:
            raise Refused("On a server, the token says who you are. Leave out --user.")
        return Remote(options.server, os.environ.get("DATELOOM_TOKEN", ""))

    import django
    from django.apps import apps

    from config.loading import load_settings

    if not apps.ready:
        load_settings()
        django.setup()
    from apps.api.terminal.local import Local

    return Local(options.user)
