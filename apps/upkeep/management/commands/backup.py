from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from apps.projects.secrets import key_file
from apps.upkeep.backup import back_up
from apps.upkeep.management.base import UpkeepCommand, contents


class Command(UpkeepCommand):
    help = "Write the database, warehouses and projects' files to one archive, even while running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as dateloom-monday.zip")
        parser.add_argument(
            "--without-key", action="store_true", help="leave the key file out of the archive"
        )
        parser.add_argument(
            "--database-only", action="store_true", help="leave warehouses and files out"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"].expanduser()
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
