"""A shared parameter's audit events, in words."""

from collections.abc import Mapping
from typing import Any

from apps.params.parameter import MASK
from apps.projects.models import AuditEvent
from apps.studio.views.parameters.reading import shortened


def describe_event(event: AuditEvent, *, masked: bool) -> dict[str, object]:
    """`masked` covers a value that is being made secret and is not in production as one yet."""
    detail = event.detail
    line: dict[str, object] = {"at": event.at, "by": event.actor.username if event.actor else ""}
    if event.action == "parameter.access":
        names = detail["workflows"]
        allowed = "all workflows" if names is None else ", ".join(names) or "no workflow"
        return line | {"did": f"allowed it in {shortened(allowed)}"}
    before, after = (_summary(detail.get(side), masked) for side in ("before", "after"))
    did = "changed" if before and after else "added" if after else "deleted"
    return line | {"did": did, "before": before, "after": after}


def _summary(row: Mapping[str, Any] | None, masked: bool) -> str:
    if row is None:
        return ""
    value = MASK if masked else shortened(row.get("value") or "(empty)")
    marks = [row["type"]] if "type" in row else []
    flags = ("raw",) if "secret_id" in row else ("constant", "raw")
    marks += [flag for flag in flags if row.get(flag)]
    return f"{value} ({', '.join(marks)})" if marks else value
