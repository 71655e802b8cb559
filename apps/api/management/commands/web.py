from typing import Any

from apps.api import first_start, serving
from apps.api.management.base import RoleCommand
from apps.upkeep.presence import announced


class Command(RoleCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        self.require_redis()
        listener = serving.listen(options["host"], options["port"])
        first_start.require_migrations()
        with serving.until_signalled() as signalled, announced("web"):
            if welcome := first_start.make_admin():
                self.say(welcome)
            self.say(f"Dateloom is running at {serving.serve_web(listener)}")
            signalled.wait()
