"""The dialogs in which admins add, change, test and delete data sources."""

from dataclasses import replace

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.errors import Refused
from apps.executors import asking
from apps.projects.access import load, load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import (
    go_to,
    posted,
    refusals_in,
    render_form,
    render_modal,
    toast,
)
from apps.sources.connections import read_connection
from apps.sources.editing import delete_source, save_source, set_development
from apps.sources.kinds import KINDS
from apps.sources.models import DataSource
from apps.sources.views.connection_form import ConnectionForm
from apps.sources.views.usage import tasks_using


def own_source(request: HttpRequest, project: str, pk: int) -> DataSource:
    return load(request.user, DataSource.objects.all(), Role.ADMIN, pk=pk, project__name=project)


def back_to_sources(request: HttpRequest, project: str, message: str) -> HttpResponse:
    return go_to(request, reverse("sources", args=[project]), message)


@sensitive_post_parameters()
def source_add(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.ADMIN)
    if (kind := request.GET.get("kind", "postgresql")) not in KINDS:
        raise Http404
    title = _("Add a source: {kind}").format(kind=KINDS[kind])
    return _dialog(request, DataSource(project=found, kind=kind), False, title)


@sensitive_post_parameters()
def source_edit(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = own_source(request, project, pk)
    return _dialog(request, source, False, _("Edit {name}").format(name=source.name))


@sensitive_post_parameters()
def source_development(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = own_source(request, project, pk)
    if request.POST.get("action") == "remove":
        set_development(user=signed_in(request), source=source, connection=None)
        return back_to_sources(request, project, _("Temporary runs now use production."))
    title = _("Development connection of {name}").format(name=source.name)
    return _dialog(request, source, True, title)


def _dialog(
    request: HttpRequest, source: DataSource, development: bool, title: str
) -> HttpResponse:
    form = ConnectionForm(posted(request), source, development)
    if request.POST.get("action") == "test":
        return render(request, "sources/_verdict.html", _verdict(form, source, development))
    if form.is_valid():
        with refusals_in(form):
            user, typed = signed_in(request), form.cleaned_data
            connection = read_connection(source, development, typed)
            if development:
                set_development(user=user, source=source, connection=connection)
            else:
                save_source(user=user, source=source, name=typed["name"], connection=connection)
            return back_to_sources(request, source.project.name, _("Saved."))
    form.withhold_secrets()
    return render_form(
        request,
        "sources/connection.html",
        form,
        title=title,
        source=source,
        development=development,
        shows_certificates=any(
            name in form.errors or form.initial.get(name) for name in ("ca", "certificate", "key")
        ),
    )


def _verdict(form: ConnectionForm, source: DataSource, development: bool) -> dict[str, object]:
    if not form.is_valid():
        return {"problems": [f"{form[name].label}: {form.errors[name][0]}" for name in form.errors]}
    try:
        connection = read_connection(source, development, form.cleaned_data)
        target = source.target_with(connection.shown, connection.hidden, development)
        # Under no id, so that the process that serves the saved source is left alone.
        unsaved = replace(target, source_id=0, name=source.name or str(KINDS[source.kind]))
        return {"version": asking.check(unsaved)}
    except Refused as refusal:
        return {
            "problems": [
                f"{form[each.name].label}: {each.message}"
                if each.name in form.fields
                else each.message
                for each in refusal.problems
            ]
        }


@require_POST
def source_test(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = own_source(request, project, pk)
    try:
        version = asking.check(source.target(development=False))
    except Refused as refusal:
        return toast(HttpResponse(status=204), str(refusal), kind="error")
    return toast(HttpResponse(status=204), _("Connected to {version}.").format(version=version))


def source_delete(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = own_source(request, project, pk)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            delete_source(user=signed_in(request), source=source, find_users=tasks_using)
            return back_to_sources(request, project, _("Deleted."))
    if source.is_embedded and not source.connection:
        intro = _("Its tables can no longer be reached from Dateloom. Export what you need first.")
    else:
        intro = _("Its connections and passwords are removed. The database itself is not touched.")
    title = _("Delete {name}?").format(name=source.name)
    return render_modal(request, form, title=title, intro=intro, submit=_("Delete"), danger=True)
