"""Audit events as people read them: words and names in place of codes and ids, and links."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.languages import listed
from apps.projects.models import AuditEvent, Project, Role, Token
from apps.projects.views.audit_words import ACTIONS, DETAILS, METHODS, parameter_words
from apps.sources.models import DataSource
from apps.studio.models import Task, Workflow

NAMED: dict[str, type[Workflow | Task | DataSource]] = {
    "workflow": Workflow,
    "task": Task,
    "source": DataSource,
}
# Kinds of subject whose page's route has the same name.
LINKED = ("run", "backfill", "approval")
NUMBERED = (*NAMED, *LINKED, "folder", "token")
MOST_NAMES_SEARCHED = 1_000
EMPTY: tuple[object, ...] = (None, "", [])


@dataclass(frozen=True, slots=True)
class Row:
    event: AuditEvent
    # Today's name of a numbered subject, and of the token that made the event.
    name: str
    token: str

    @property
    def action(self) -> str:
        return action_words(self.event.action)

    @property
    def subject(self) -> str:
        """Without its kind, which the action's words tell."""
        kind, _colon, rest = self.event.subject.partition(":")
        if pk := _parts(self.event)[1]:
            return " · ".join([self.name or f"#{pk}", *rest.split(":", 1)[1:]])
        return rest or kind

    @property
    def url(self) -> str:
        project, (kind, pk) = self.event.project, _parts(self.event)
        if project and kind in LINKED:
            return reverse(kind, args=[project.name, pk])
        if project and self.name and kind in ("workflow", "task"):
            return f"{reverse('studio', args=[project.name])}?{kind}={pk}"
        return ""

    @property
    def details(self) -> list[tuple[str, str]]:
        detail = self.event.detail | ({"through_token": self.token} if self.token else {})
        # PostgreSQL keeps no order of keys.
        keys = sorted(detail, key=lambda key: key != "before")
        read = READERS.get(self.event.action.partition(".")[0], _plain)
        return [
            (str(DETAILS.get(key, key)), read(detail[key]))
            for key in keys
            if detail[key] not in EMPTY
        ]

    @property
    def stored_details(self) -> list[tuple[str, str]]:
        return [
            (key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for key, value in self.event.detail.items()
            if value not in EMPTY
        ]


def action_words(action: str) -> str:
    return str(ACTIONS.get(action, action))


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
    token_ids = [event.detail.get("through_token", 0) for event in events]
    tokens = dict(Token.objects.filter(pk__in=set(token_ids) - {0}).values_list("pk", "name"))
    return [
        Row(event, names.get(subject, ""), f"{tokens.get(pk, '')} #{pk}".strip() if pk else "")
        for event, subject, pk in zip(events, subjects, token_ids, strict=True)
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
    kind, number, *_rest = [*event.subject.split(":"), ""]
    is_numbered = kind in NUMBERED and number.isdecimal() and len(number) < 19
    return (kind, int(number)) if is_numbered else ("", 0)


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, Mapping):
        return listed(f"{DETAILS.get(key, key)} {_plain(part)}" for key, part in value.items())
    return listed(map(_plain, value)) if isinstance(value, list) else str(value)


def _parameter(value: object) -> str:
    return parameter_words(value) if isinstance(value, Mapping) else _plain(value)


def _role(value: object) -> str:
    role = Role.__members__.get(str(value).upper())
    return str(role.label) if role else _plain(value)


def _method(value: object) -> str:
    return str(METHODS.get(str(value), _plain(value)))


READERS = {"parameter": _parameter, "member": _role, "sign_in": _method}
