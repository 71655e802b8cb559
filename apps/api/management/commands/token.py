from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from apps.api import serving
from apps.errors import Refused
from apps.projects.accounts import active_user
from apps.projects.models import Project, Scope, User
from apps.projects.tokens import issue_token


class Command(serving.ServerCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--name", default="command line", help="what will use it")
        scopes = [scope.name.lower() for scope in Scope]
        parser.add_argument("--scope", choices=scopes, default="all", help="the most it may do")
        parser.add_argument(
            "--project", action="append", default=[], help="only for this project; may be repeated"
        )
        parser.add_argument(
            "--days",
            type=serving.whole_number(0, 3_650),
            default=365,
            help="until it expires (365); 0 is never",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.require_migrations()
        try:
            user = active_user(options["user"])
            token = issue_token(
                user,
                options["name"],
                scope=Scope[options["scope"].upper()],
                projects=[_project(user, name) for name in options["project"]],
                days=options["days"],
            )
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        self.say(token)
        if days := options["days"]:
            self.stderr.write(f"It expires in {days} days. One made with --days 0 never does.", str)


def _project(user: User, name: str) -> Project:
    project = Project.objects.open_to(user).filter(name=name).first()
    if project is None:
        raise Refused(f"{user} is in no project named {name}.")
    return project
