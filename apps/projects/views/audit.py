"""The audit log of a project, for its admins, and of the whole site, for site admins."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest, HttpResponseBase, QueryDict, StreamingHttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.projects.access import load_project, require_site_admin
from apps.projects.audit_search import (
    Found,
    Search,
    actors_in,
    find_events,
    in_batches,
    known_actions,
)
from apps.projects.models import AuditEvent, Project, Role
from apps.projects.views.audit_rows import action_words, rows_of, subjects_named
from apps.spreadsheets import as_text

EVENTS_A_PAGE = 50
HEADINGS = ("Time", "Project", "User", "Action", "Subject", "Name", "Details")


def _date_field(label: Any) -> forms.DateField:
    limits = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]
    widget = forms.DateInput({"type": "date"})
    return forms.DateField(label=label, required=False, widget=widget, validators=limits)


class FilterForm(forms.Form):
    q = forms.CharField(
        label=gettext_lazy("Search"),
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": gettext_lazy("Search")}),
    )
    first = _date_field(gettext_lazy("From"))
    last = _date_field(gettext_lazy("To"))
    after = forms.IntegerField(required=False, min_value=1)
    # A search fills its page in steps: the event that it has reached, and the rows so far.
    reached = forms.IntegerField(required=False, min_value=1)
    shown = forms.IntegerField(required=False, min_value=0, max_value=EVENTS_A_PAGE - 1)

    def __init__(self, data: QueryDict, project: Project | None) -> None:
        super().__init__(data)
        self.project, self.zone = project, project.timezone if project else "UTC"
        self.actions = {action: action_words(action) for action in known_actions()}
        self.fields["action"] = forms.ChoiceField(
            label=_("Action"),
            required=False,
            choices=[("", _("Any action")), *self.actions.items()],
        )
        self.fields["user"] = forms.ModelChoiceField(
            actors_in(project),
            label=_("User"),
            required=False,
            to_field_name="username",
            empty_label=_("Anyone"),
        )
        if project is None:
            self.fields["project"] = forms.ModelChoiceField(
                Project.objects.all(),
                label=_("Project"),
                required=False,
                to_field_name="name",
                empty_label=_("The whole site"),
            )

    def search(self) -> Search:
        given = self.cleaned_data
        project, text = self.project or given["project"], given["q"]
        return Search(
            project=project,
            actor=given["user"],
            action=given["action"],
            since=given["first"] and self._midnight(given["first"]),
            before=given["last"] and self._midnight(given["last"] + timedelta(days=1)),
            text=text,
            named=subjects_named(text, project) if text else (),
            worded=[
                action
                for action, words in self.actions.items()
                if text.casefold() in f"{action}\n{words}".casefold()
            ],
        )

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.zone))


def project_log(request: HttpRequest, project: str) -> HttpResponseBase:
    return _log(request, load_project(request.user, project, Role.ADMIN))


def site_log(request: HttpRequest) -> HttpResponseBase:
    require_site_admin(request.user)
    return _log(request, None)


def _log(request: HttpRequest, project: Project | None) -> HttpResponseBase:
    form, found, shown = FilterForm(request.GET, project), Found([], None), 0
    if form.is_valid():
        if request.GET.get("format") == "csv":
            return StreamingHttpResponse(
                _csv(form.search(), ZoneInfo(form.zone)),
                content_type="text/csv; charset=utf-8",
                headers={"Content-Disposition": 'attachment; filename="audit.csv"'},
            )
        within = project.events if project else AuditEvent.objects
        given = form.cleaned_data
        after = within.filter(pk=given["reached"] or given["after"] or 0).first()
        shown = given["shown"] or 0
        found = find_events(form.search(), after, EVENTS_A_PAGE - shown)
    shown += len(found.events)
    context = {
        "project": project,
        "form": form,
        "rows": rows_of(found.events),
        "shown": shown,
        "last": found.last,
        "is_searching": found.last is not None and shown < EVENTS_A_PAGE,
    }
    template = "projects/audit.html" if project else "projects/site_audit.html"
    return render(request, template, context)


def _csv(search: Search, zone: ZoneInfo) -> Iterator[str]:
    # Without a byte order mark, Excel misreads all that is not ASCII.
    yield f"\ufeff{_lines([HEADINGS])}"
    for events in in_batches(search):
        lines = []
        for row in rows_of(events):
            event = row.event
            details = "; ".join(f"{key}: {value}" for key, value in row.stored_details)
            cells = (event.project, event.actor, event.action, event.subject, row.name, details)
            at = event.at.astimezone(zone).isoformat(timespec="seconds")
            lines.append([at, *(as_text(str(cell or "")) for cell in cells)])
        yield _lines(lines)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return file.getvalue()
