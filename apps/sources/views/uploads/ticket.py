"""An upload under way. The browser holds it, signed for one user in one project."""

import secrets
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from django.core import signing
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.executors.asking import run_errand
from apps.executors.uploads.options import (
    MAX_BYTES,
    MAX_NAME_BYTES,
    MAX_WHOLE_BYTES,
    PIECE_BYTES,
    format_of,
)
from apps.projects import audit
from apps.projects.models import Project, User
from apps.sources.models import DataSource
from apps.sources.views.uploads.requests import Begin, Choices

STEP_SECONDS = 300
FRAME_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Upload:
    user: User
    project: Project
    source: DataSource
    development: bool
    id: str
    name: str
    size: int

    @staticmethod
    def begin(user: User, project: Project, wanted: Begin) -> str:
        source = get_object_or_404(DataSource.objects.usable_in(project.pk), pk=wanted.source)
        if not format_of(wanted.name):
            message = _(
                "{name} is not a CSV, TSV, Excel, JSON Lines or Parquet file. "
                "Choose one that is, with its extension."
            )
            raise Refused(message.format(name=wanted.name))
        if not wanted.size:
            raise Refused(
                _("{name} is empty. Choose a file that has rows.").format(name=wanted.name)
            )
        if wanted.size > MAX_BYTES:
            message = _("{name} is larger than {limit} GB. Split it, and append the parts.")
            raise Refused(message.format(name=wanted.name, limit=MAX_BYTES >> 30))
        if wanted.size > MAX_WHOLE_BYTES and format_of(wanted.name) == "workbook":
            message = _("{name} is larger than {limit} MB. Save its sheet as CSV, and upload that.")
            raise Refused(message.format(name=wanted.name, limit=MAX_WHOLE_BYTES >> 20))
        fields = [source.pk, wanted.development, secrets.token_hex(16), wanted.name, wanted.size]
        return signing.dumps(fields, salt=_salt(user, project))

    @classmethod
    def resume(cls, user: User, project: Project, ticket: str) -> "Upload":
        try:
            source_id, development, *fields = signing.loads(ticket, salt=_salt(user, project))
        except signing.BadSignature:
            raise Http404 from None
        source = get_object_or_404(DataSource.objects.usable_in(project.pk), pk=source_id)
        if development and not source.has_development:
            message = _("{source} has no development connection. Open this dialog again.")
            raise Refused(message.format(source=source.name))
        return cls(user, project, source, development, *fields)

    def add_piece(self, offset: int, length: int, read: Callable[[int], bytes]) -> dict[str, Any]:
        if not 0 < length <= PIECE_BYTES or not 0 <= offset <= self.size - length:
            raise Refused(_("That piece is no part of the file. Choose the file again."))
        body = iter(lambda: read(FRAME_BYTES), b"")
        return self._answer("upload_piece", {"offset": offset}, body)

    def preview(self, choices: Choices) -> dict[str, Any]:
        return self._answer("upload_preview", self._arguments(choices))

    def load(self, choices: Choices) -> Generator[dict[str, Any], None, None]:
        """Closing it cancels the load."""
        with closing(self._ask("upload_load", self._arguments(choices), timeout=None)) as steps:
            for step in steps:
                if loaded := step.get("loaded"):
                    audit.record(
                        self.user,
                        "table.upload",
                        ".".join(filter(None, [loaded["schema"], loaded["table"]])),
                        project_id=self.project.pk,
                        source=self.source.name,
                        development=self.development,
                        mode=choices.destination.mode,
                        file=self.name,
                        rows=loaded["rows"],
                    )
                yield step

    def discard(self) -> None:
        self._answer("upload_discard", {})

    def _arguments(self, choices: Choices) -> dict[str, Any]:
        to = choices.destination
        if not to.table:
            raise Refused(_("Give the table a name."))
        if max(len(to.table.encode()), len(to.schema_.encode())) > MAX_NAME_BYTES:
            raise Refused(
                _("A name may be at most {limit} bytes long. Shorten it.").format(
                    limit=MAX_NAME_BYTES
                )
            )
        if "." in to.table and to.mode == "create":
            raise Refused(_("The table's name has a dot. Give the schema in its own field."))
        arguments = choices.model_dump(mode="json", by_alias=True)
        arguments["options"]["format"] = format_of(self.name)
        return arguments

    def _answer(
        self, errand: str, arguments: dict[str, Any], body: Iterable[bytes] = ()
    ) -> dict[str, Any]:
        [answer] = self._ask(errand, arguments, body, timeout=STEP_SECONDS)
        return answer

    def _ask(
        self,
        errand: str,
        arguments: dict[str, Any],
        body: Iterable[bytes] = (),
        *,
        timeout: float | None,
    ) -> Generator[dict[str, Any], None, None]:
        items = run_errand(
            self.source,
            errand,
            arguments | {"id": self.id, "size": self.size},
            development=self.development,
            timezone=self.project.timezone,
            body=body,
            timeout=timeout,
        )
        with closing(items):
            yield from (item for item in items if isinstance(item, dict))


def _salt(user: User, project: Project) -> str:
    return f"upload/{user.pk}/{project.pk}"
