from typing import Any

from apps.api import serving
from apps.upkeep.presence import announced


class Command(serving.ServerCommand):
    help = "Make due runs, start delayed work, sweep leases and send alerts. Several may run."

    def handle(self, *args: Any, **options: Any) -> None:
        self.require_redis()
        self.require_migrations()
        with (
            serving.until_signalled() as signalled,
            announced("scheduler"),
            serving.scheduling(serving.site_address()),
        ):
            self.say("The scheduler is running.")
            signalled.wait()
