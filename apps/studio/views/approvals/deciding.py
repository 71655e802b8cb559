"""One request: what it would change, and its decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from apps.errors import Problem, Refused
from apps.projects.access import load_project, signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import go_to
from apps.studio import approvals
from apps.studio.approval_requests import State
from apps.studio.changes import SETTINGS
from apps.studio.models import RequestPart, SubmitRequest
from apps.studio.plans import load_plan, load_plans
from apps.studio.views.settings.differences import Difference, difference_between
from apps.studio.views.versions.page import MOST_UNFOLDED
from apps.studio.views.versions.sides import Changed, Side, changes_between, empty_side

PAGE_SIZE = 20
# The other changes are compared as they come into view, or are unfolded.
COMPARED_AT_ONCE = 2


@dataclass
class Section:
    part: RequestPart
    # Each with whether it starts unfolded, and its difference if that is known already.
    changes: list[tuple[Changed, bool, Difference | None]]


def approval(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    if request.method != "POST":
        return _page(request, _load(request, project, pk))
    asked = _load(request, project, pk, Role.DEVELOPER)
    try:
        message = _decide(request, asked)
    except Refused as refusal:
        return _page(request, _load(request, project, pk), refusal.problems)
    return go_to(request, asked.get_absolute_url(), message)


@require_GET
def approval_difference(
    request: HttpRequest, project: str, pk: int, part_id: int, key: str
) -> HttpResponse:
    before, after = _sides(get_object_or_404(_load(request, project, pk).parts, pk=part_id))
    if key != SETTINGS and key not in before.entries() | after.entries():
        raise Http404
    found = difference_between(signed_in(request), before, after, key)
    return render(request, "settings/_difference.html", {"difference": found})


def _load(request: HttpRequest, project: str, pk: int, role: Role = Role.VIEWER) -> SubmitRequest:
    requests = load_project(request.user, project, role).requests
    return get_object_or_404(requests.select_related("author", "closed_by"), pk=pk)


def _decide(request: HttpRequest, asked: SubmitRequest) -> str:
    user, reason = signed_in(request), request.POST.get("reason", "")
    match request.POST.get("decision"):
        case "approve":
            approvals.approve(user=user, request=asked, reason=reason)
            return _("Approved. Production has changed.")
        case "reject":
            approvals.reject(user=user, request=asked, reason=reason)
            return _("Rejected. The drafts are kept.")
        case "withdraw":
            approvals.withdraw(user=user, request=asked)
            return _("Withdrawn. The drafts are kept.")
    raise Refused(_("Choose Approve, Reject or Withdraw."))


def _page(
    request: HttpRequest, asked: SubmitRequest, problems: Sequence[Problem] = ()
) -> HttpResponse:
    user = signed_in(request)
    parts = asked.parts.select_related("workflow__project").order_by("pk")
    page = Paginator(parts, PAGE_SIZE).get_page(request.GET.get("page"))
    involved = {asked.author_id, *asked.editor_ids}
    is_overtaken = asked.state == State.OVERTAKEN and not problems
    context = {
        "project": asked.project,
        "asked": asked,
        "page": page,
        "sections": _sections(user, page),
        "editors": User.objects.filter(pk__in=involved - {asked.author_id}).order_by("username"),
        "has_approver": approvals.approvers(asked.project_id).exclude(pk__in=involved).exists(),
        "bar": approvals.bar_to_approving(user, asked),
        "overtaking": list(approvals.overtaking(asked)) if is_overtaken else [],
        "problems": problems,
        "reason": request.POST.get("reason", ""),
        "longest_reason": approvals.LONGEST_REASON,
    }
    return render(request, "approvals/request.html", context, status=422 if problems else 200)


def _sections(user: User, parts: Sequence[RequestPart]) -> list[Section]:
    sections, shown = [], count()
    load_plans(pk for part in parts for pk in (part.base_id, part.proposed_id) if pk)
    for part in parts:
        before, after = _sides(part)
        differ = before.settings != after.settings
        changes = []
        for change in changes_between(before.entries(), after.entries(), differ):
            place = next(shown)
            is_first = place < COMPARED_AT_ONCE
            found = difference_between(user, before, after, change.key) if is_first else None
            changes.append((change, place < MOST_UNFOLDED, found))
        sections.append(Section(part, changes))
    return sections


def _sides(part: RequestPart) -> list[Side]:
    labelled = ((_("Production"), part.base_id), (_("Proposed"), part.proposed_id))
    return [
        Side(part.workflow, label, load_plan(pk)) if pk else empty_side(part.workflow, label)
        for label, pk in labelled
    ]
