from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from apps.api import serving
from apps.errors import Refused
from apps.projects.accounts import active_user
from apps.projects.resets import issue_reset


class Command(serving.ServerCommand):
    help = "Print a link with which a user chooses a new password and is signed in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")

    def handle(self, *args: Any, **options: Any) -> None:
        self.require_migrations()
        try:
            path = issue_reset(actor=None, user=active_user(options["user"]))
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        self.say(serving.site_address() + path)
