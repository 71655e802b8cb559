from typing import Any

from django.conf import settings

from apps.api import first_start, serving
from apps.api.management.base import LocalCommand
from apps.projects.accounts import active_user
from apps.projects.resets import issue_reset


class Command(LocalCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        first_start.require_migrations()
        path = issue_reset(actor=None, user=active_user(options["user"]))
        self.say(serving.site_address() + path)
        if not settings.DATELOOM_URL:
            self.stderr.write("If Dateloom runs on another port, change that in the link.", str)
