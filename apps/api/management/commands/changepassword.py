import getpass
from typing import Any

from apps.api.first_start import require_migrations
from apps.api.management.base import LocalCommand
from apps.errors import Refused
from apps.projects.accounts import active_user, set_password


class Command(LocalCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        require_migrations()
        user = active_user(options["user"])
        try:
            password = getpass.getpass(f"New password for {user}: ")
            again = getpass.getpass("Once more: ")
        except EOFError:
            raise Refused("No password was typed. `reset_link` needs no terminal.") from None
        if password != again:
            raise Refused("The two passwords differ, so nothing was changed.")
        set_password(actor=None, user=user, password=password)
        self.say(f"The password of {user} is changed.")
