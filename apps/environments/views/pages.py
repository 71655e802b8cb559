"""The site admins' pages for Python environments."""

from django import forms
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.environments import services
from apps.environments.models import Build, Environment
from apps.environments.views.forms import EnvironmentForm
from apps.environments.views.usage import tasks_using
from apps.projects.access import require_site_admin
from apps.projects.views.responses import go_to, posted, refusals_in, render_modal

MOST_TASKS_LISTED = 50


def environments(request: HttpRequest) -> HttpResponse:
    require_site_admin(request.user)
    builds = Prefetch("builds", Build.objects.defer("log"))
    listed = Environment.objects.defer("text").prefetch_related(builds)
    return render(request, "environments/list.html", {"environments": listed})


def environment(request: HttpRequest, pk: int) -> HttpResponse:
    require_site_admin(request.user)
    shown = get_object_or_404(Environment.objects.prefetch_related("builds"), pk=pk)
    context = {
        "environment": shown,
        "is_live": _is_unsettled(shown),
        "tasks": tasks_using(shown)[:MOST_TASKS_LISTED],
        "task_count": tasks_using(shown).count,
    }
    page = "environments/_builds.html" if "poll" in request.GET else "environments/builds.html"
    return render(request, page, context)


def _is_unsettled(environment: Environment) -> bool:
    states = {build.state for build in environment.builds.all()}
    return not states or Build.State.BUILDING in states


def new_environment(request: HttpRequest) -> HttpResponse:
    actor = require_site_admin(request.user)
    form = EnvironmentForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            made = services.create_environment(actor=actor, **form.cleaned_data)
            return go_to(request, reverse("environment", args=[made.pk]))
    return render_modal(request, form, title=_("New Python environment"), submit=_("Build"))


def edit_environment(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    edited = get_object_or_404(Environment, pk=pk)
    form = EnvironmentForm(posted(request), initial={"text": edited.text})
    del form.fields["name"]
    if form.is_valid():
        with refusals_in(form):
            services.change_environment(actor=actor, environment=edited, **form.cleaned_data)
            return go_to(request, reverse("environment", args=[pk]))
    return render_modal(
        request,
        form,
        title=_("Packages of {name}").format(name=edited),
        intro=_("Running tasks keep the packages they have. Later ones wait for the new build."),
        submit=_("Save and build"),
    )


def rebuild(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    rebuilt = get_object_or_404(Environment, pk=pk)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.rebuild_environment(actor=actor, environment=rebuilt)
            return go_to(request, reverse("environment", args=[pk]))
    return render_modal(
        request,
        form,
        title=_("Build {name} again?").format(name=rebuilt),
        intro=_("Packages that are not pinned move to their newest versions, on every worker."),
        submit=_("Build again"),
    )


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actor = require_site_admin(request.user)
    deleted = get_object_or_404(Environment, pk=pk)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            services.delete_environment(actor=actor, environment=deleted)
            return go_to(
                request, reverse("environments"), _("Deleted {name}.").format(name=deleted)
            )
    intro = _("No draft uses it. A submitted version that still does will fail.")
    if count := tasks_using(deleted).count():
        intro = ngettext(
            "{count} task uses it, and will fail until it picks another.",
            "{count} tasks use it, and will fail until they pick another.",
            count,
        ).format(count=count)
    title = _("Delete {name}?").format(name=deleted)
    return render_modal(request, form, title=title, intro=intro, submit=_("Delete"), danger=True)
