from typing import Any

from django.core.management.base import CommandError

from apps.api.management.base import UpkeepCommand
from apps.api.terminal.screen import counted
from apps.upkeep.doctor import Verdict, examine


class Command(UpkeepCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        failed = 0
        for name, finding in examine():
            self.stdout.write(f"{finding.verdict:<8}{name:<13}{finding.text}")
            if finding.next_step:
                self.stdout.write(f"{'':<21}{finding.next_step}")
            failed += finding.verdict is Verdict.FAILED
        if failed:
            raise CommandError(f"{counted(failed, 'check')} failed.")
