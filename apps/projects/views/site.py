"""The site admins' pages."""

from django.contrib.auth import update_session_auth_hash
from django.db.models import Count
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from apps.projects.access import require_site_admin
from apps.projects.accounts import change_user, create_user, set_password
from apps.projects.forms import NewPasswordForm, NewUserForm, ProjectForm, UserForm
from apps.projects.models import Project, User
from apps.projects.resets import issue_reset
from apps.projects.services import create_project, host_timezone
from apps.projects.views.entering import public_url
from apps.projects.views.paging import people_page
from apps.projects.views.responses import go_to, posted, refusals_in, render_modal


def users(request: HttpRequest) -> HttpResponse:
    require_site_admin(request.user)
    people = User.objects.annotate(projects=Count("memberships")).order_by("-is_active", "username")
    return render(request, "projects/users.html", people_page(request, people, "username"))


def new_user(request: HttpRequest) -> HttpResponse:
    actor = require_site_admin(request.user)
    form = NewUserForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            user = create_user(actor=actor, **form.cleaned_data)
            if not user.has_usable_password():
                return trigger_client_event(_show_link(request, actor, user), "users-changed")
            return go_to(request, reverse("users"), _("Created {user}.").format(user=user))
    return render_modal(request, form, title=_("New user"), submit=_("Create user"))


def edit_user(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    user = get_object_or_404(User, pk=pk)
    initial = {"active": user.is_active, "site_admin": user.is_superuser, "email": user.email}
    form = UserForm(posted(request), initial=initial)
    if form.is_valid():
        with refusals_in(form):
            change_user(actor=actor, user=user, **form.cleaned_data)
            stepped_down = user == actor and not (user.is_active and user.is_superuser)
            return go_to(
                request,
                reverse("home" if stepped_down else "users"),
                _("Saved {user}.").format(user=user),
            )
    return render_modal(request, form, title=_("Edit {user}").format(user=user))


def user_password(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    user = get_object_or_404(User, pk=pk)
    form = NewPasswordForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            set_password(actor=actor, user=user, password=form.cleaned_data["password"])
            if user == actor:
                update_session_auth_hash(request, user)
            return go_to(request, reverse("users"), _("Password set for {user}.").format(user=user))
    return render_modal(
        request,
        form,
        title=_("Set a password for {user}").format(user=user),
        intro=_("This signs them out everywhere. Their API tokens keep working."),
        submit=_("Set password"),
    )


def reset_link(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    user = get_object_or_404(User, pk=pk)
    form = Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            return _show_link(request, actor, user)
    return render_modal(
        request,
        form,
        title=_("Make a reset link for {user}?").format(user=user),
        intro=_("With it they choose a new password. Until then, the old one keeps working."),
        submit=_("Make link"),
    )


def _show_link(request: HttpRequest, actor: User, user: User) -> HttpResponse:
    link = public_url(request, issue_reset(actor=actor, user=user))
    return render(request, "projects/_reset_link.html", {"person": user, "link": link})


def projects(request: HttpRequest) -> HttpResponse:
    require_site_admin(request.user)
    listed = Project.objects.annotate(member_count=Count("members")).order_by("name")
    return render(request, "projects/projects.html", {"projects": listed})


def new_project(request: HttpRequest) -> HttpResponse:
    actor = require_site_admin(request.user)
    form = ProjectForm(posted(request), initial={"timezone": host_timezone()})
    if form.is_valid():
        with refusals_in(form):
            project = create_project(actor=actor, **form.cleaned_data)
            return go_to(
                request, project.get_absolute_url(), _("Created {project}.").format(project=project)
            )
    return render_modal(request, form, title=_("New project"), submit=_("Create project"))
