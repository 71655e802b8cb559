"""Requests for approval, on the pages of other subjects."""

from typing import Any

from django import template

from apps.projects.models import Project
from apps.studio.approval_requests import pending_in
from apps.studio.models import Workflow
from apps.studio.views.approvals.listing import listed, marked_request

register = template.Library()

MOST_SHOWN = 5


@register.inclusion_tag("approvals/_mark.html")
def approval_mark(workflow: Workflow) -> dict[str, Any]:
    return {"workflow": workflow, "marked": marked_request(workflow)}


@register.inclusion_tag("approvals/_waiting.html")
def waiting_requests(project: Project) -> dict[str, Any]:
    return {"project": project, "requests": list(listed(pending_in(project.pk))[:MOST_SHOWN])}
