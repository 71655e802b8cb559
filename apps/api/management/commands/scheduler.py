from typing import Any

from apps.api import first_start, serving
from apps.api.management.base import RoleCommand
from apps.upkeep.presence import announced


class Command(RoleCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        self.require_redis()
        first_start.require_migrations()
        with (
            serving.until_signalled() as signalled,
            announced("scheduler"),
            serving.scheduling(serving.site_address()),
        ):
            self.say("The scheduler is running.")
            signalled.wait()
