import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.management.base import CommandError
from django.http import Http404
from django.urls import reverse

from apps.api import backfill_terminal as terminal
from apps.api import first_start
from apps.api.backfill_options import fields_from, flag
from apps.api.backfill_requests import request_from
from apps.api.backfill_schemas import BackfillIn
from apps.api.backfill_warnings import warnings_of
from apps.api.management.base import LocalCommand
from apps.api.terminal.exits import Exit
from apps.api.terminal.local import acting_user
from apps.backfills.models import Backfill
from apps.backfills.preview import preview
from apps.backfills.selection import select_tasks
from apps.backfills.selection_csv import selection_csv
from apps.backfills.services import create_backfill
from apps.errors import Refused
from apps.projects.access import load_project
from apps.projects.models import Project, Role, User


class Command(LocalCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        try:
            first_start.require_migrations()
        except CommandError as error:
            raise CommandError(str(error), returncode=Exit.NOT_RUNNING) from None
        try:
            user = acting_user(options["user"])
            backfill = self._start(user, options)
        except (Refused, PermissionDenied) as refusal:
            raise CommandError(str(refusal), returncode=Exit.REFUSED) from None
        if backfill:
            sys.exit(self._follow(backfill, user, wait=not options["no_wait"]))

    def _start(self, user: User, options: dict[str, Any]) -> Backfill | None:
        given = options | {"preview": options["preview"] or options["scripts"]}
        body = BackfillIn.checked(fields_from(given, BackfillIn.model_fields))
        request = request_from(user, self._project(user, options["project"]), body)
        if options["csv"]:
            self.stdout.write(selection_csv(select_tasks(user, request.selection)))
            return None
        ahead = preview(user, request)
        self.say(terminal.summary(ahead))
        for line in terminal.details(ahead) if body.preview else ():
            self.say(line)
        for warning in warnings_of(ahead, flag):
            self.say(f"Note: {warning}")
        for line in terminal.scripts(ahead) if options["scripts"] else ():
            self.say(line)
        if body.preview:
            return None
        if role := terminal.absent_role():
            cause = f"No {role} is running on the data in {settings.DATELOOM_HOME}"
            if not options["no_wait"]:
                advice = "Run `manage.py start` first, or add --no-wait to leave it for then."
                message = f"{cause}, so nothing was started. {advice}"
                raise CommandError(message, returncode=Exit.NOT_RUNNING)
            self.say(f"Note: {cause}. The backfill waits for one.")
        return create_backfill(user=user, request=request, key=body.key)

    def _project(self, user: User, name: str) -> Project:
        try:
            return load_project(user, name, Role.OPERATOR)
        except Http404:
            raise Refused(f"{user.username} is in no project named {name}.") from None

    def _follow(self, backfill: Backfill, user: User, *, wait: bool) -> Exit:
        page = reverse("backfill", args=[backfill.project.name, backfill.pk])
        try:
            self.say(f"Backfill {backfill.pk}, {backfill.name}: {settings.DATELOOM_URL}{page}")
            if not wait:
                return Exit.SUCCEEDED
            outcome = terminal.follow(backfill, self.stdout)
        except KeyboardInterrupt:
            self.say(f"The backfill goes on. Follow or stop it at {settings.DATELOOM_URL}{page}")
            return Exit.INTERRUPTED
        for line in terminal.ending(backfill, user):
            self.say(line)
        return outcome
