"""Fills the empty install in DATELOOM_HOME, on SQLite or in the database at DATABASE_URL.

Nearly all of it is in the project `big`. Its history ends now, in a time zone where the night's
runs are just over, so for 15 hours a server has only a few hourly runs to make.
"""

import argparse
import os
import sys
from dataclasses import fields

import django

from benchmarks.install import PASSWORD, Size


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.install", description=__doc__)
    for field in fields(Size):
        option = f"--{field.name.replace('_', '-')}"
        parser.add_argument(option, type=int, default=field.default, help="default: %(default)s")
    size = Size(**vars(parser.parse_args()))
    if not os.environ.get("DATELOOM_HOME"):
        sys.exit("Set DATELOOM_HOME to a new folder.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    from apps.api.first_start import migrate
    from apps.projects.models import User
    from benchmarks.install.filling import fill, rest

    migrate()
    if User.objects.exists():
        sys.exit("This install is in use. Set DATELOOM_HOME and DATABASE_URL to empty ones.")
    fill(size, say=lambda text: print(text, flush=True))
    rest()
    print(f"Sign in as admin, developer, operator or viewer, with the password {PASSWORD}")


main()
