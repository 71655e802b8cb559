"""A shared parameter's audit events, in words."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from apps.languages import listed
from apps.params.parameter import MASK
from apps.projects.models import AuditEvent
from apps.projects.views.audit_words import parameter_words
from apps.studio.views.parameters.reading import shortened


def describe_event(event: AuditEvent, *, masked: bool) -> dict[str, object]:
    """`masked` covers a value that is being made secret and is not in production as one yet."""
    detail = event.detail
    line: dict[str, object] = {"at": event.at, "by": event.actor.username if event.actor else ""}
    if event.action == "parameter.access":
        names = detail["workflows"]
        workflows = shortened(
            _("all workflows") if names is None else listed(names) or _("no workflow")
        )
        return line | {"did": _("allowed it in {workflows}").format(workflows=workflows)}
    before, after = (_summary(detail.get(side), masked) for side in ("before", "after"))
    did = (
        pgettext("did to a value", "changed")
        if before and after
        else pgettext("did to a value", "added")
        if after
        else pgettext("did to a value", "deleted")
    )
    return line | {"did": did, "before": before, "after": after}


def _summary(row: Mapping[str, Any] | None, masked: bool) -> str:
    if row is None:
        return ""
    return shortened(parameter_words({**row, "value": MASK} if masked else row))
