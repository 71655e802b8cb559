import gc
import sys
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.api import first_start, serving
from apps.api.management.base import RoleCommand
from apps.upkeep.home_lock import sole_use_of_home
from apps.upkeep.presence import announced


class Command(RoleCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        from apps.runs.worker import Worker

        listener = serving.listen(options["host"], options["port"])
        home = settings.DATELOOM_HOME
        with sole_use_of_home(), serving.until_signalled() as signalled:
            first_start.require_database()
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
