from typing import Any

from apps.api.management.base import UpkeepCommand, contents
from apps.api.terminal.screen import counted
from apps.upkeep.restore import restore


class Command(UpkeepCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        done = restore(
            options["file"],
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
