"""The calendar of a task's or a workflow's slots."""

from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any
from uuid import uuid4

from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET

from apps.backfills.views.older_logic import EVERY, Outdated, outdated_partitions
from apps.backfills.views.progress.days import Day, SlotBook
from apps.backfills.views.progress.standing import MOST_TELLING_FIRST, TELLING
from apps.projects.access import load
from apps.projects.templatetags.ui import STATE_ICONS, STATE_WORDS
from apps.projects.views.responses import go_to
from apps.runs.views.history.live import is_unchanged, paced, site_revision, unchanged
from apps.runs.views.operations.pages import render_live, whole_number
from apps.runs.views.operations.production import current_era
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan
from apps.studio.schedules.clock import DAY, local_day

MONTHS = 6
# With more slots a day than this, half as many months are counted.
CROWDED = 200
YEARS = range(1972, 2200)
LISTED = 300
OUTDATED_LISTED = 6
ICONS = STATE_ICONS | {"missing": "circle-alert", "partial": "", "unrun": "minus"}
LEGEND = {
    "succeeded": gettext_lazy("Succeeded"),
    "partial": gettext_lazy("Partly done"),
    "failed": gettext_lazy("Failed"),
    "running": gettext_lazy("Running"),
    "missing": gettext_lazy("Missing"),
    "unrun": gettext_lazy("Never scheduled"),
    "coming": gettext_lazy("Not due"),
}


@dataclass
class Subject:
    workflow: Workflow
    task: Task | None

    @property
    def name(self) -> str:
        return (self.task or self.workflow).name

    @property
    def query(self) -> str:
        return f"task={self.task.pk}" if self.task else f"workflow={self.workflow.pk}"

    @property
    def in_production(self) -> bool:
        if self.task and not self.task.submitted_in_id:
            return False
        return bool(self.workflow.version_id and not self.workflow.deleted_at)

    @property
    def book(self) -> SlotBook:
        if self.task:
            return SlotBook([self.task.pk], self.workflow.timeline)
        version_id = self.workflow.version_id
        return SlotBook(load_plan(version_id).order if version_id else (), self.workflow.timeline)

    def outdated(self) -> list[Outdated]:
        return outdated_partitions(self.workflow, self.task.pk if self.task else None)


def _subject(request: HttpRequest, project: str) -> Subject:
    if "task" in request.GET:
        tasks = Task.objects.filter(project__name=project).defer("script")
        tasks = tasks.select_related("workflow__project", "submitted_in__project")
        task = load(request.user, tasks, pk=whole_number(request.GET["task"]))
        return Subject(task.submitted_in or task.workflow, task)
    workflows = Workflow.objects.filter(project__name=project).select_related("project")
    pk = whole_number(request.GET.get("workflow", ""))
    return Subject(load(request.user, workflows, pk=pk), None)


def date_in(text: str) -> date:
    try:
        found = date.fromisoformat(text)
    except ValueError:
        raise Http404 from None
    if found.year not in YEARS:
        raise Http404
    return found


def _months_after(month: date, count: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + count, 12)
    return date(year, index + 1, 1)


def _months(request: HttpRequest, book: SlotBook, outdated: list[Outdated]) -> dict[str, Any]:
    now, by_plan = timezone.now(), request.GET.get("basis") == "plan"
    shift = DAY * (not by_plan)
    latest = local_day(now, book.zone) - shift
    until = request.GET.get("until")
    last = date_in(f"{until}-01") if until else latest.replace(day=1)
    count = MONTHS // 2 if book.slots_a_day > CROWDED else MONTHS
    first = _months_after(last, 1 - count)
    days = book.days(first + shift, _months_after(last, 1) - DAY + shift, now)
    stale = {day: each for each in outdated if each.key != EVERY for day in each.dates}
    cells: list[tuple[date, Day, str, Outdated | None]] = [
        (day.plan_date - shift, day, ICONS.get(day.state, ""), stale.get(day.business_date))
        for day in days
    ]
    by_month = groupby(cells, lambda cell: cell[0].replace(day=1))
    states = (cell[1].state for cell in cells)
    others = {state: _(STATE_WORDS[state]) for state in states if state in TELLING}
    older, newer = _months_after(last, -count), _months_after(last, count)
    return {
        "months": [(month, list(inside)) for month, inside in by_month],
        "legend": [(key, word, ICONS.get(key)) for key, word in (LEGEND | others).items()],
        "outdated": outdated
        if len(outdated) <= OUTDATED_LISTED
        else [*outdated[: OUTDATED_LISTED - 1], outdated[-1]],
        # Translators: one letter for each day of the week, Monday first.
        "weekdays": _("M T W T F S S").split(),
        "by_plan": by_plan,
        "latest": latest,
        "older": f"{older:%Y-%m}" if older.year in YEARS else None,
        "newer": f"{newer:%Y-%m}" if last < latest.replace(day=1) else None,
    }


@require_GET
@paced
def slot_calendar(request: HttpRequest, project: str) -> HttpResponse:
    subject = _subject(request, project)
    if is_unchanged(request, revision := site_revision()):
        return unchanged()
    context = {
        "project": subject.workflow.project,
        "subject": subject,
        # Sent with a click on a stale row, so that a second click makes no second backfill.
        "key": uuid4().hex,
        "era": current_era(subject.workflow),
        **(_months(request, subject.book, subject.outdated()) if subject.in_production else {}),
    }
    return render_live(request, "calendar", context, "backfills/progress", revision)


@require_GET
def slot_day(request: HttpRequest, project: str) -> HttpResponse:
    """One plan day, for the side panel: its only instance or run, or else a list."""
    subject, plan_date = _subject(request, project), date_in(request.GET.get("day", ""))
    book = subject.book
    [day] = book.days(plan_date, plan_date, timezone.now())
    slots = book.slots(plan_date)
    if not day.missing and not day.coming:
        ids = [pk for pk, _ in slots.values_list(_opened(subject)).annotate(Count("pk"))[:2]]
        if len(ids) == 1 and ids[0] and subject.task:
            return redirect("instance_panel", project, ids[0])
        if len(ids) == 1 and ids[0]:
            return go_to(request, reverse("run", args=[project, ids[0]]))
    rows = slots.order_by(MOST_TELLING_FIRST, "period", "task").values(
        "state", "plan_time", "instance", "instance__run", "task__name"
    )
    context = {
        "project": subject.workflow.project,
        "subject": subject,
        "day": day,
        "zone": book.zone,
        "rows": rows[:LISTED],
        "unlisted": max(day.states.total() - LISTED, 0),
    }
    return render(request, "backfills/progress/_day.html", context)


def _opened(subject: Subject) -> str:
    return "instance" if subject.task else "instance__run"
