"""The form's page, its live preview, and what its buttons do."""

from datetime import date
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from apps.backfills.preview import Preview
from apps.backfills.selection_csv import selection_csv
from apps.backfills.services import create_backfill
from apps.backfills.views.form.fields import BackfillForm
from apps.backfills.views.form.filled import Filled
from apps.backfills.views.form.findings import findings
from apps.backfills.views.form.picking import pick_for_backfill
from apps.backfills.views.form.portion import as_word
from apps.backfills.views.form.subject import load_subject
from apps.backfills.views.form.tabs import tab_context
from apps.backfills.views.older_logic import outdated_partitions
from apps.documents import digest_of
from apps.projects.access import signed_in
from apps.studio.schedules.clock import DAY, local_day

PAGE, BODY = "backfills/form/page.html", "backfills/form/_body.html"


# A copy kept by the browser would bring back the key of a backfill that is already made.
@never_cache
@require_http_methods(["GET", "POST"])
def new_backfill(request: HttpRequest, project: str) -> HttpResponse:
    if "stale" in request.GET:
        return _for_stale(request, project)
    if request.method == "POST":
        return _start(request, _posted(request, project))
    if not (request.GET.get("task") or request.GET.get("workflow")):
        return pick_for_backfill(request, project)
    subject = load_subject(request, project)
    first, last = request.GET.get("from", ""), request.GET.get("to", "")
    slots = {"slots": "open"} if request.GET.get("slots") == "open" else {}
    form = BackfillForm.untouched(
        subject.zone, key=uuid4().hex, first=first, last=last or first, **slots
    )
    filled = Filled(signed_in(request), subject, form)
    return render(request, PAGE, _context(request, filled, filled.preview()))


@require_POST
def preview_backfill(request: HttpRequest, project: str) -> HttpResponse:
    filled = _posted(request, project)
    return render(request, BODY, _context(request, filled, filled.preview()))


@require_POST
def export_selection(request: HttpRequest, project: str) -> HttpResponse:
    filled = _posted(request, project)
    if not filled.selected:
        return render(request, PAGE, _context(request, filled, None), status=422)
    headers = {"Content-Disposition": 'attachment; filename="backfill-tasks.csv"'}
    return HttpResponse(selection_csv(filled.selected), "text/csv; charset=utf-8", headers=headers)


def _for_stale(request: HttpRequest, project: str) -> HttpResponse:
    """The form for partitions that older logic wrote. A POST starts it as it is."""
    subject = load_subject(request, project)
    every = outdated_partitions(subject.workflow, subject.task_id)
    outdated = next((each for each in every if each.key == request.GET["stale"]), None)
    if outdated is None:
        # They have changed since the calendar was drawn.
        return redirect(f"{reverse('slot_calendar', args=[project])}?{subject.query}")
    form = BackfillForm.untouched(
        subject.zone,
        # The rows of one calendar share a key.
        key=digest_of([request.POST.get("key") or uuid4().hex, outdated.key]),
        kind="list",
        text="\n".join(map(str, outdated.dates)),
        portion="whole" if outdated.stale.whole_only else "fields",
        field_names=" ".join(map(as_word, outdated.stale.fields)),
    )
    filled = Filled(signed_in(request), subject, form)
    if request.method == "POST":
        return _start(request, filled)
    return render(request, PAGE, _context(request, filled, filled.preview()))


def _start(request: HttpRequest, filled: Filled) -> HttpResponse:
    is_script = "X-Requested-With" in request.headers
    filled.check_name()
    if not filled.is_refused:
        with filled.refusals():
            key = filled.form.cleaned_data["key"]
            made = create_backfill(user=signed_in(request), request=filled.request(), key=key)
            url = reverse("backfill", args=[made.project.name, made.pk])
            return JsonResponse({"url": url}) if is_script else redirect(url)
    context = _context(request, filled, filled.to_confirm())
    if is_script:
        return JsonResponse({"html": render_to_string(BODY, context, request)}, status=422)
    return render(request, PAGE, context, status=422)


def _posted(request: HttpRequest, project: str) -> Filled:
    subject = load_subject(request, project)
    return Filled(signed_in(request), subject, BackfillForm(request.POST, subject.zone))


def _context(request: HttpRequest, filled: Filled, preview: Preview | None) -> dict[str, Any]:
    subject = filled.subject
    context = filled.context(preview) | {
        "project": subject.workflow.project,
        "shortcuts": _shortcuts(local_day(timezone.now(), subject.zone)),
    }
    if preview:
        context |= findings(preview, request.POST) | tab_context(preview, request.POST)
    return context


def _shortcuts(today: date) -> dict[str, str]:
    month_end = today.replace(day=1) - DAY
    ranges = {
        _("Last 7 days"): (today - 7 * DAY, today - DAY),
        _("Last 30 days"): (today - 30 * DAY, today - DAY),
        _("Last month"): (month_end.replace(day=1), month_end),
    }
    return {words: urlencode({"first": a, "last": b}) for words, (a, b) in ranges.items()}
