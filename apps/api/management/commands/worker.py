from typing import Any

from apps.api import first_start, serving
from apps.api.management.base import RoleCommand
from apps.upkeep.presence import announced


class Command(RoleCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        from apps.runs.worker import Worker

        self.require_redis()
        first_start.require_migrations()
        with serving.until_signalled() as signalled, announced("worker", options["queues"]):
            worker = Worker(options["workers"], options["queues"])
            worker.start()
            self.warn_if_unconfined()
            self.say(f"The worker is running, {worker.capacity} tasks at once.")
            signalled.wait()
            signalled.clear()
            if not worker.drain(0):
                self.say("Waiting for running tasks to end. Signal again to end them now.")
            while not worker.drain(0.2) and not signalled.is_set():
                continue
            worker.close()
