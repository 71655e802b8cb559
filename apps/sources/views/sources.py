"""The Data sources tab of a project's settings."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from apps.projects.access import load, load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import go_to, posted, refusals_in, render_modal
from apps.runs.models import Gate, Hold
from apps.sources.caps import CAP_RULE, set_cap
from apps.sources.models import DataSource


class CapForm(forms.Form):
    cap = forms.IntegerField(
        label="Most instances at once",
        required=False,
        widget=forms.TextInput({"inputmode": "numeric", "placeholder": "No limit"}),
        help_text="Others wait in the queue, and hold no worker. Empty means no limit.",
        error_messages={"invalid": CAP_RULE},
    )


def sources(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    listed = {Hold.SOURCE.on(source.pk): source for source in found.sources.all()}
    holders = dict(Gate.objects.filter(key__in=listed).values_list("key", "holders"))
    rows = [(source, holders.get(key, 0)) for key, source in listed.items()]
    return render(request, "settings/sources.html", {"project": found, "rows": rows})


def source_cap(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = load(request.user, DataSource.objects.all(), Role.ADMIN, pk=pk, project__name=project)
    form = CapForm(posted(request), initial={"cap": source.concurrency_cap})
    if form.is_valid():
        with refusals_in(form):
            set_cap(user=signed_in(request), source=source, cap=form.cleaned_data["cap"])
            return go_to(request, reverse("sources", args=[project]), "Saved.")
    return render_modal(request, form, title=f"Cap for {source.name}")
