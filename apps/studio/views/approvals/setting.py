"""The project's switch."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from apps.projects.access import load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import go_to
from apps.studio.approval_requests import needs_approval
from apps.studio.approvals import approvers, require_approval


def approval_setting(request: HttpRequest, project: str) -> HttpResponse:
    if request.method == "POST":
        found = load_project(request.user, project, Role.ADMIN)
        require_approval(user=signed_in(request), project=found, on="on" in request.POST)
        return go_to(request, request.get_full_path(), _("Saved."))
    found = load_project(request.user, project)
    context = {
        "project": found,
        "on": needs_approval(found.pk),
        "is_alone": approvers(found.pk).count() < 2,
    }
    return render(request, "approvals/setting.html", context)
