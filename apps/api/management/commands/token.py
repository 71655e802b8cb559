from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from apps.api import serving
from apps.projects.accounts import find_user
from apps.projects.tokens import issue_token


class Command(serving.ServerCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")

    def handle(self, *args: Any, **options: Any) -> None:
        self.require_migrations()
        user = find_user(options["user"])
        if user is None or not user.is_active:
            raise CommandError(f"There is no active user named {options['user']}.")
        self.say(issue_token(user, "command line"))
