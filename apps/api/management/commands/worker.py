from argparse import ArgumentParser
from typing import Any

from apps.api import serving
from apps.upkeep.presence import announced


class Command(serving.ServerCommand):
    help = "Execute tasks. A signal lets those that are running end; a second one ends them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        serving.add_worker_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from apps.runs.worker import Worker

        self.require_redis()
        self.require_migrations()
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
