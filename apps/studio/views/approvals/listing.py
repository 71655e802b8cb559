"""Where requests show: the list, and the mark in the editor."""

from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from django_htmx.http import trigger_client_event

from apps.projects.access import load_project
from apps.projects.views.responses import toast
from apps.studio.approval_requests import State, needs_approval, pending_in
from apps.studio.models import RequestPart, SubmitRequest, Workflow
from apps.studio.views.ide.loading import load_workflow

PAGE_SIZE = 50
MOST_NAMED = 3


def listed(requests: QuerySet[SubmitRequest]) -> QuerySet[SubmitRequest]:
    """Newest first, each with its `first_parts` and the number of `more_parts`."""
    parts = RequestPart.objects.select_related("workflow").order_by("pk")[:MOST_NAMED]
    return (
        requests.select_related("project", "author", "closed_by")
        .annotate(more_parts=Count("parts") - MOST_NAMED)
        .prefetch_related(Prefetch("parts", parts, to_attr="first_parts"))
        .order_by("-pk")
    )


def marked_request(workflow: Workflow) -> SubmitRequest | None:
    """One that waits, or else the last one if it failed and was not followed by a Submit."""
    parts = RequestPart.objects.filter(workflow=workflow).select_related("request__project")
    latest = list(parts.order_by("-pk")[:PAGE_SIZE])
    for part in latest:
        if part.request.is_pending:
            return part.request
    if latest and latest[0].request.state == State.REJECTED:
        return latest[0].request if latest[0].base_id == workflow.version_id else None
    return None


def waits(response: HttpResponse, message: str) -> HttpResponse:
    """The answer to a change that became a request."""
    return trigger_client_event(toast(response, message, kind="info"), "approval-asked")


def deletion_waits(name: str) -> HttpResponse:
    message = _("{name} stays until a second person approves deleting it.")
    return waits(HttpResponse(status=204), message.format(name=name))


@require_GET
def approvals(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    is_closed = request.GET.get("show") == "closed"
    shown = found.requests.exclude(state=State.PENDING) if is_closed else pending_in(found.pk)
    context = {
        "project": found,
        "is_closed": is_closed,
        "on": needs_approval(found.pk),
        "page": Paginator(listed(shown), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "approvals/list.html", context)


@require_GET
def approval_mark(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, deleted=True)
    marked = marked_request(workflow)
    response = render(request, "approvals/_mark.html", {"workflow": workflow, "marked": marked})
    was_decided = "waiting" in request.GET and not (marked and marked.is_pending)
    return trigger_client_event(response, "draft-changed") if was_decided else response
