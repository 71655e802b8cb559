from typing import Any

from django.core.management.base import CommandError

from apps.upkeep.doctor import Verdict, examine
from apps.upkeep.management.base import UpkeepCommand, counted


class Command(UpkeepCommand):
    help = "Check this install, and say how to mend what is wrong. Exits with 1 if a check fails."

    def handle(self, *args: Any, **options: Any) -> None:
        failed = 0
        for name, finding in examine():
            self.stdout.write(f"{finding.verdict:<8}{name:<13}{finding.text}")
            if finding.next_step:
                self.stdout.write(f"{'':<21}{finding.next_step}")
            failed += finding.verdict is Verdict.FAILED
        if failed:
            raise CommandError(f"{counted(failed, 'check')} failed.")
