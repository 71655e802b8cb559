"""Audit events as people read them: names in place of ids, and links."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.urls import reverse

from apps.projects.models import AuditEvent, Project
from apps.sources.models import DataSource
from apps.studio.models import Task, Workflow

NAMED: dict[str, type[Workflow | Task | DataSource]] = {
    "workflow": Workflow,
    "task": Task,
    "source": DataSource,
}
# Kinds of subject whose page's route has the same name.
LINKED = ("run", "backfill")
MOST_NAMES_SEARCHED = 1_000


@dataclass(frozen=True, slots=True)
class Row:
    event: AuditEvent
    name: str
    url: str

    @property
    def details(self) -> list[tuple[str, str]]:
        return [
            (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for key, value in self.event.detail.items()
            if value not in (None, "", [])
        ]


def rows_of(events: Sequence[AuditEvent]) -> list[Row]:
    subjects = [_parts(event) for event in events]
    ids = defaultdict(set)
    for kind, pk in subjects:
        ids[kind].add(pk)
    names = {
        (kind, pk): name
        for kind, model in NAMED.items()
        for pk, name in model.objects.filter(pk__in=ids[kind]).values_list("pk", "name")
    }
    return [
        Row(event, names.get(subject, ""), _url(event, *subject))
        for event, subject in zip(events, subjects, strict=True)
    ]


def subjects_named(text: str, project: Project | None) -> list[str]:
    within = {"project": project} if project else {}
    return [
        f"{kind}:{pk}"
        for kind, model in NAMED.items()
        for pk in model.objects.filter(name__icontains=text, **within).values_list("pk", flat=True)[
            :MOST_NAMES_SEARCHED
        ]
    ]


def _parts(event: AuditEvent) -> tuple[str, int]:
    kind, number, *_ = [*event.subject.split(":"), ""]
    return (kind, int(number)) if number.isdecimal() and len(number) < 19 else ("", 0)


def _url(event: AuditEvent, kind: str, pk: int) -> str:
    return reverse(kind, args=[event.project.name, pk]) if event.project and kind in LINKED else ""
