from typing import Any

from apps.api import serving


class Command(serving.ServerCommand):
    help = "Make due runs, start delayed work and sweep leases. Several may run."

    def handle(self, *args: Any, **options: Any) -> None:
        from apps.runs.scheduler import Scheduler

        self.require_redis()
        self.require_migrations()
        with serving.until_signalled() as signalled:
            scheduler = Scheduler()
            scheduler.start()
            self.say("The scheduler is running.")
            signalled.wait()
            scheduler.close()
