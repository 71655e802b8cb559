"""Deleting a global parameter, and choosing the workflows that may use a secret."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from apps.params.parameter import Source
from apps.projects.access import load_project, signed_in
from apps.projects.models import GlobalParameter, Role
from apps.projects.views.responses import (
    close_modal,
    posted,
    refusals_in,
    render_form,
    render_modal,
    toast,
)
from apps.studio import shared


class AudienceForm(forms.Form):
    audience = forms.ChoiceField(choices=[("all", "all"), ("chosen", "chosen")])
    workflows = forms.TypedMultipleChoiceField(coerce=int, required=False)


def _load(request: HttpRequest, project: str) -> GlobalParameter:
    found = load_project(request.user, project, Role.ADMIN)
    return get_object_or_404(found.parameters, name=request.GET.get("name", ""))


def _done(message: str) -> HttpResponse:
    return trigger_client_event(toast(close_modal(), message), "draft-changed")


def delete_global(request: HttpRequest, project: str) -> HttpResponse:
    row = _load(request, project)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            shared.delete_global(user=signed_in(request), project=row.project, name=row.name)
            return _done(_("Deleted {name}.").format(name=row.name))
    intro = _("This takes effect at once. Past runs keep the value that they used.")
    title = _("Delete {name}?").format(name=row.name)
    return render_modal(request, form, title=title, intro=intro, submit=_("Delete"), danger=True)


def secret_audience(request: HttpRequest, project: str) -> HttpResponse:
    row = _load(request, project)
    workflows = list(
        row.project.workflows.filter(deleted_at=None).order_by("name").only("name", "project")
    )
    form = AudienceForm(posted(request))
    form.fields["workflows"].choices = [(w.pk, w.name) for w in workflows]  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_in(form):
            chosen = form.cleaned_data["workflows"]
            shared.limit_secret(
                user=signed_in(request),
                project=row.project,
                name=row.name,
                workflow_ids=None if form.cleaned_data["audience"] == "all" else chosen,
            )
            return _done(_("Saved who may use {name}.").format(name=row.name))
    using = {
        production.workflow.pk
        for production in shared.in_production(row.project)
        if production.usage(Source.GLOBAL, row.name).readers
    }
    return render_form(
        request,
        "parameters/_audience.html",
        form,
        row=row,
        workflows=sorted(workflows, key=lambda workflow: workflow.pk not in using),
        using=using,
        ticked=using if row.workflow_ids is None else set(row.workflow_ids),
    )
