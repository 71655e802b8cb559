import os
import signal
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError
from django.template.defaultfilters import pluralize

from apps.errors import Refused
from apps.upkeep.archive.manifest import Manifest


class UpkeepCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        home = settings.DATELOOM_HOME
        if os.geteuid() == 0 and home.stat().st_uid != 0:
            raise CommandError(
                f"Run this as the owner of {home}. Dateloom could not read what root writes there."
            )
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        except OperationalError as error:
            raise CommandError(f"The database failed: {str(error).splitlines()[0]}") from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}.") from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def run_from_argv(self, argv: list[str]) -> None:
        # As Ctrl-C does, so that what is half made is removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        super().run_from_argv(argv)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def contents(manifest: Manifest) -> str:
    projects, runs = (manifest.tables[name].rows for name in ("projects_project", "runs_run"))
    files = sum(entry.kind == "file" for entry in manifest.entries)
    return f"{counted(projects, 'project')}, {counted(runs, 'run')} and {counted(files, 'file')}"
