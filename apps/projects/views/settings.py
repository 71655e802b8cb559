"""A project's General and Members tabs."""

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.projects import services
from apps.projects.access import load_project, role_in, signed_in
from apps.projects.forms import ROLE_MEANINGS, MemberForm, ProjectForm, RoleForm
from apps.projects.models import Member, Project, Role
from apps.projects.views.paging import people_page
from apps.projects.views.responses import go_to, posted, refusals_in, render_form, render_modal


def general(request: HttpRequest, project: str) -> HttpResponse:
    needed = Role.ADMIN if request.method == "POST" else Role.VIEWER
    found = load_project(request.user, project, needed)
    form = ProjectForm(posted(request), initial={"name": found.name, "timezone": found.timezone})
    if form.is_valid():
        with refusals_in(form):
            services.change_project(actor=signed_in(request), project=found, **form.cleaned_data)
            return go_to(request, reverse("project_settings", args=[found.name]), _("Saved."))
    return render_form(request, "projects/general.html", form, project=found)


def members(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    listed = found.members.select_related("user").order_by("user__username")
    context = {"project": found, "roles": ROLE_MEANINGS} | people_page(
        request, listed, "user__username"
    )
    return render(request, "projects/members.html", context)


def add_member(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.ADMIN)
    form = MemberForm(found, posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.add_member(actor=signed_in(request), project=found, **form.cleaned_data)
            message = _("Added {user}.").format(user=form.cleaned_data["user"])
            return _back_to_members(request, found, message)
    return _role_modal(request, form, title=_("Add a member"), submit=_("Add member"))


def change_role(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    member = _load_member(request, project, pk)
    form = RoleForm(posted(request), initial={"role": member.role})
    if form.is_valid():
        role = form.cleaned_data["role"]
        services.change_role(actor=signed_in(request), member=member, role=role)
        message = _("{user} now has the {role} role.").format(
            user=member.user, role=role.label.lower()
        )
        return _back_to_members(request, member.project, message)
    return _role_modal(request, form, title=_("Change the role of {user}").format(user=member.user))


def remove_member(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    member = _load_member(request, project, pk)
    form = Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.remove_member(actor=signed_in(request), member=member)
            return _back_to_members(
                request, member.project, _("Removed {user}.").format(user=member.user)
            )
    return render_modal(
        request,
        form,
        title=_("Remove {user} from {project}?").format(user=member.user, project=member.project),
        intro=_("Their tasks are reassigned, and every schedule keeps running."),
        submit=_("Remove member"),
        danger=True,
    )


def _load_member(request: HttpRequest, project: str, pk: int) -> Member:
    found = load_project(request.user, project, Role.ADMIN)
    return get_object_or_404(found.members.select_related("user"), pk=pk)


def _role_modal(request: HttpRequest, form: Form, **context: object) -> HttpResponse:
    return render_form(request, "projects/_member.html", form, roles=ROLE_MEANINGS, **context)


def _back_to_members(request: HttpRequest, project: Project, message: str) -> HttpResponse:
    still_in = role_in(request.user, project.pk)
    return go_to(request, reverse("members", args=[project.name]) if still_in else "/", message)
