"""Puts a command in Django's list, for `help` and `call_command`."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from django.core.management.base import BaseCommand

from apps.api.terminal.main import perform
from apps.api.terminal.options import DESCRIPTIONS, add_options


class ListedCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def __init__(self) -> None:
        super().__init__()
        self.name = self.__module__.rpartition(".")[2]
        self.help = DESCRIPTIONS[self.name]

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_options(self.name, parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if ending := perform(self.name, Namespace(**options)):
            sys.exit(ending)
