import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from apps.projects.audit import record
from apps.transactions import writes


class Command(changepassword.Command):
    """Django's, with an audit event."""

    def handle(self, *args: Any, **options: Any) -> str:
        said = super().handle(*args, **options)
        name = options["username"] or getpass.getuser()
        writes(record)(None, "user.password_set", f"user:{name}", project_id=None)
        return str(said)
