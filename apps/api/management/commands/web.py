from argparse import ArgumentParser
from typing import Any

from apps.api import first_start, serving
from apps.upkeep.presence import announced


class Command(serving.ServerCommand):
    help = "Serve the pages and the API. Run `migrate` first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        serving.add_web_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.require_redis()
        listener = serving.listen(options["host"], options["port"])
        self.require_migrations()
        with serving.until_signalled() as signalled, announced("web"):
            if welcome := first_start.make_admin():
                self.say(welcome)
            self.say(f"Dateloom is running at {serving.serve_web(listener)}")
            signalled.wait()
