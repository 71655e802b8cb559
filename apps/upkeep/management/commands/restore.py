from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.upkeep.management.base import UpkeepCommand, contents, counted
from apps.upkeep.restore import restore


class Command(UpkeepCommand):
    help = "Fill an empty install, on either database, from an archive that `backup` wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--schedules-off", action="store_true", help="switch every schedule off, for a trial"
        )
        parser.add_argument(
            "--lost-key", action="store_true", help="go ahead even if secrets cannot be read"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        done = restore(
            options["file"].expanduser(),
            schedules_off=options["schedules_off"],
            lost_key=options["lost_key"],
        )
        made_at = f"{done.manifest.made_at:%Y-%m-%d %H:%M:%S} UTC"
        self.stdout.write(f"Restored {contents(done.manifest)}, as of {made_at}.")
        if done.lost_attempts:
            self.stdout.write(f"Failed as lost: {counted(done.lost_attempts, 'running attempt')}.")
        if done.unreadable_secrets:
            self.stdout.write(f"To be set again: {counted(done.unreadable_secrets, 'secret')}.")
        if not options["schedules_off"]:
            self.stdout.write("Once started, schedules run the slots that fell due since then.")
