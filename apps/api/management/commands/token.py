from typing import Any

from apps.api import first_start
from apps.api.management.base import LocalCommand
from apps.errors import Refused
from apps.projects.accounts import active_user
from apps.projects.models import Project, Scope, User
from apps.projects.tokens import issue_token


class Command(LocalCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        first_start.require_migrations()
        user = active_user(options["user"])
        token = issue_token(
            user,
            options["name"],
            scope=Scope[options["scope"].upper()],
            projects=[_project(user, name) for name in options["project"]],
            days=options["days"],
        )
        self.say(token)
        if days := options["days"]:
            self.stderr.write(f"It expires in {days} days. One made with --days 0 never does.", str)


def _project(user: User, name: str) -> Project:
    project = Project.objects.open_to(user).filter(name=name).first()
    if project is None:
        raise Refused(f"{user} is in no project named {name}.")
    return project
