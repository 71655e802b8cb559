"""Our commands as Django runs them. Their help and options are in apps.api.terminal.options."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from apps.api.terminal.exits import Exit
from apps.api.terminal.main import perform
from apps.api.terminal.options import DESCRIPTIONS, add_options
from apps.api.terminal.screen import counted
from apps.errors import Refused
from apps.upkeep.archive.manifest import Manifest


class LocalCommand(BaseCommand):
    # Django's checks are for developers, and cost a tenth of the start.
    requires_system_checks: list[str] = []

    def __init__(self) -> None:
        super().__init__()
        self.name = self.__module__.rpartition(".")[2]
        self.help = DESCRIPTIONS[self.name]

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_options(self.name, parser)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        except OperationalError as error:
            raise CommandError(f"The database failed: {str(error).splitlines()[0]}") from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=Exit.INTERRUPTED) from None

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


class ClientCommand(LocalCommand):
    """config.cli runs these without Django. This is for `help` and `call_command`."""

    def handle(self, *args: Any, **options: Any) -> None:
        if ending := perform(self.name, Namespace(**options)):
            sys.exit(ending)


class RoleCommand(LocalCommand):
    def require_redis(self) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL to run one role alone, or use `start` to run all.")

    def warn_if_unconfined(self) -> None:
        from apps.executors.lifecycle import confined

        if not confined():
            self.say(
                "This system cannot confine tasks (that needs Linux with Landlock), so any "
                "developer's script can read all that Dateloom stores."
            )


class UpkeepCommand(LocalCommand):
    def execute(self, *args: Any, **options: Any) -> Any:
        home = settings.DATELOOM_HOME
        if os.geteuid() == 0 and home.stat().st_uid != 0:
            raise CommandError(
                f"Run this as the owner of {home}. Dateloom could not read what root writes there."
            )
        try:
            return super().execute(*args, **options)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}.") from None

    def run_from_argv(self, argv: list[str]) -> None:
        # As Ctrl-C does, so that what is half made is removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        super().run_from_argv(argv)


def contents(manifest: Manifest) -> str:
    projects, runs = (manifest.tables[name].rows for name in ("projects_project", "runs_run"))
    files = sum(entry.kind == "file" for entry in manifest.entries)
    return f"{counted(projects, 'project')}, {counted(runs, 'run')} and {counted(files, 'file')}"
