from typing import Any

from apps.api.management.base import UpkeepCommand
from apps.api.terminal.screen import counted
from apps.errors import Refused
from apps.projects.secrets import encryption_keys, key_file
from apps.upkeep import keys
from apps.upkeep.archive import schema

STEPS = """DATELOOM_ENCRYPTION_KEY holds one key, so there is none to move to. To rotate it:
1. Make a key with `rotate_key --print-new`.
2. Set the variable to OLD,NEW and restart every process.
3. Set it to NEW,OLD and restart every process.
4. Run `rotate_key`. Then OLD can go."""


class Command(UpkeepCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        if options["print_new"]:
            self.stdout.write(keys.new_key())
            return
        file = key_file()
        if not file and len(encryption_keys()) == 1:
            raise Refused(STEPS)
        if schema.applied() != schema.known():
            raise Refused("The database is not up to date. Run `start` or `migrate` first.")
        done = keys.rotate()
        source = file or "DATELOOM_ENCRYPTION_KEY"
        self.stdout.write(f"Moved {counted(done.changed, 'secret')} to the first key in {source}.")
        if done.unreadable:
            raise Refused(
                f"No key opens {counted(len(done.unreadable), 'other secret')}. Add the missing "
                "key and run this again, or set those secrets again."
            )
        self.stdout.write("The keys after it are now needed only for older backups with no key.")
