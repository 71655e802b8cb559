"""The Data sources tab of a project's settings."""

from collections import Counter
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.projects.access import load_project, signed_in
from apps.projects.models import Project
from apps.projects.views.responses import go_to, posted, refusals_in, render_modal
from apps.runs.models import Gate, Hold
from apps.sources.caps import CAP_RULE, set_cap
from apps.sources.kinds import KINDS, MYSQL_DIALECTS
from apps.sources.models import DataSource, Share
from apps.sources.views.editing import own_source


class CapForm(forms.Form):
    cap = forms.IntegerField(
        label=gettext_lazy("Most instances at once"),
        required=False,
        widget=forms.TextInput({"inputmode": "numeric", "placeholder": gettext_lazy("No limit")}),
        help_text=gettext_lazy(
            "Others wait in the queue, and hold no worker. Empty means no limit."
        ),
        error_messages={"invalid": CAP_RULE},
    )


def sources(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    usable = DataSource.objects.usable_in(found.pk).select_related("project")
    listed = {Hold.SOURCE.on(source.pk): source for source in usable}
    holders = dict(Gate.objects.filter(key__in=listed).values_list("key", "holders"))
    received = dict(Share.objects.filter(project=found).values_list("source", "pk"))
    given = Counter(Share.objects.filter(source__project=found).values_list("source", flat=True))
    readable = set(Project.objects.open_to(request.user).values_list("pk", flat=True))
    rows = [
        {
            "source": source,
            "kind": _kind(source),
            "address": _address(source.connection),
            "holders": holders.get(key, 0),
            "share_id": received.get(source.pk),
            "shares": given[source.pk],
            "owner": source.project.name if source.project_id in readable else "",
        }
        for key, source in listed.items()
    ]
    context = {"project": found, "rows": rows, "kinds": KINDS}
    return render(request, "settings/sources.html", context)


def _kind(source: DataSource) -> str:
    if source.kind == "generic":
        return source.dialect
    return MYSQL_DIALECTS[source.dialect] if source.kind == "mysql" else str(KINDS[source.kind])


def _address(connection: dict[str, Any]) -> str:
    if "host" in connection:
        return "{host}:{port}/{database}".format_map({"database": ""} | connection).rstrip("/")
    return str(connection.get("url") or connection.get("path", ""))


def source_cap(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source = own_source(request, project, pk)
    form = CapForm(posted(request), initial={"cap": source.concurrency_cap})
    if form.is_valid():
        with refusals_in(form):
            set_cap(user=signed_in(request), source=source, cap=form.cleaned_data["cap"])
            return go_to(request, reverse("sources", args=[project]), _("Saved."))
    return render_modal(request, form, title=_("Cap for {name}").format(name=source.name))
