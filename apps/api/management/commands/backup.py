from typing import Any

from django.template.defaultfilters import filesizeformat

from apps.api.management.base import UpkeepCommand, contents
from apps.projects.secrets import key_file
from apps.upkeep.backup import back_up


class Command(UpkeepCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"]
        made = back_up(
            path, with_key=not options["without_key"], with_folders=not options["database_only"]
        )
        for warning in made.warnings:
            self.stderr.write(warning)
        size = filesizeformat(path.stat().st_size)
        self.stdout.write(f"Wrote {contents(made.manifest)} to {path} ({size}).")
        if made.manifest.keys:
            self.stdout.write("It holds the encryption key: whoever reads it can read the secrets.")
        else:
            source = key_file() or "DATELOOM_ENCRYPTION_KEY"
            self.stdout.write(f"It holds no key. Keep a copy of {source}: a restore needs it.")
