import gc
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.api import first_start, serving
from apps.upkeep.home_lock import sole_use_of_home
from apps.upkeep.presence import announced


class Command(serving.ServerCommand):
    help = "Migrate, then serve web, scheduler and worker until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        serving.add_web_options(parser)
        serving.add_worker_options(parser)
        parser.add_argument(
            "--demo", action="store_true", help="make a demo project on first start"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from apps.runs.worker import Worker

        listener = serving.listen(options["host"], options["port"])
        home = settings.DATELOOM_HOME
        with sole_use_of_home(), serving.until_signalled() as signalled:
            self.require_database()
            first_start.migrate()
            if welcome := first_start.make_admin():
                self.say(welcome)
                if options["demo"]:
                    from apps.api.demo import make_demo

                    make_demo()
            worker = Worker(options["workers"], options["queues"])
            worker.start()
            address = serving.serve_web(listener)
            with announced("start", options["queues"]), serving.scheduling(address):
                # What start-up loaded stays for good, so the collector need not walk it again.
                gc.freeze()
                self.warn_if_unconfined()
                self.say(
                    f"Dateloom is running at {address} with its data in {home}. Ctrl-C stops it."
                )
                if not welcome:
                    program = Path(sys.argv[0]).name
                    self.say(f"A lost password is reset with: {program} changepassword admin")
                signalled.wait()
            worker.close()
