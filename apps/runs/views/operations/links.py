"""Links to things in any project, which name them only to those who may read it."""

import re
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.models import AnonymousUser
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.params.context import business_date
from apps.projects.models import Project, Role, User
from apps.studio.models import Task, Workflow

# The start of a failed statement, which would push the cause out of sight.
_STATEMENT = re.compile(r"^(Line \d+), statement \d+ \(.*?\): ")


@lru_cache(maxsize=1024)
def address_around(view: str, project: str, *within: int) -> tuple[str, str]:
    """The escaped address before and after its id: `reverse` is slow for every row of a list."""
    start, _id, end = escape(reverse(view, args=[project, *within, 0])).rpartition("0")
    return start, end


def address(view: str, project: str, pk: int) -> SafeString:
    return SafeString(f"{pk:d}".join(address_around(view, project)))


def first_line(text: str | None) -> str:
    """Of an error. An exit code says little, so the script's last output joins it."""
    joined = (text or "").strip().replace("\nLast output:", " Last output:", 1)
    return _STATEMENT.sub(r"\1: ", joined.partition("\n")[0])[:300]


def backfill_url(
    project: str, workflow: Workflow, first: datetime, last: datetime, task_id: int | None = None
) -> str:
    """The backfill form, for what is missing or failed on these plan times' business dates."""
    query: dict[str, object] = {"task": task_id} if task_id else {"workflow": workflow.pk}
    for name, plan_time in (("from", first), ("to", last)):
        era = workflow.timeline.era_for(plan_time)
        query[name] = business_date(plan_time, era.timezone if era else "UTC")
    query["slots"] = "open"
    return f"{reverse('new_backfill', args=[project])}?{urlencode(query)}"


class Links:
    def __init__(self, user: User | AnonymousUser) -> None:
        self.user = user

    @cached_property
    def readable(self) -> dict[int, str]:
        return dict(Project.objects.open_to(self.user).values_list("pk", "name"))

    @cached_property
    def operable(self) -> set[int]:
        return set(Project.objects.open_to(self.user, Role.OPERATOR).values_list("pk", flat=True))

    def to(self, view: str, project_id: int, pk: int, label: str) -> SafeString:
        if project_id not in self.readable:
            return SafeString(_("a task of another project"))
        url = address(view, self.readable[project_id], pk)
        return format_html('<a href="{}">{}</a>', url, label)

    def backfill(self, task: Task, first: datetime, last: datetime) -> SafeString:
        """A button for operators."""
        if task.project_id not in self.operable or task.submitted_in is None:
            return SafeString("")
        url = backfill_url(self.readable[task.project_id], task.submitted_in, first, last, task.pk)
        return format_html(' <a class="button small" href="{}">{}</a>', url, _("Backfill"))

    def dialog(self, view: str, project_id: int, pk: int, label: str, **query: Any) -> SafeString:
        """A button for operators. It inherits nothing from the fragment that it lands in."""
        if project_id not in self.operable:
            return SafeString("")
        query = {k: v.isoformat() if isinstance(v, datetime) else v for k, v in query.items()}
        return format_html(
            ' <button type="button" class="button small" hx-get="{}?{}" hx-target="#modal" '
            'hx-swap="innerHTML" hx-select="unset" hx-push-url="false">{}</button>',
            reverse(view, args=[self.readable[project_id], pk]),
            urlencode(query),
            label,
        )
