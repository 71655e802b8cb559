"""A workflow's tasks down, and its runs across, newest first."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import Max, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.languages import cached_by_language
from apps.projects.access import load
from apps.projects.templatetags.ui import state_badge
from apps.runs.models import STUCK, Instance, Run, State
from apps.runs.views.operations import production
from apps.runs.views.operations.pages import render_live, search_text, whole_number
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan

RUNS = 25
TASKS = 500


@dataclass
class Column:
    run: Run
    seconds: float | None
    percent: int = 0


@dataclass
class Line:
    task_id: int
    name: str
    paused: bool
    # No longer in the latest version.
    retired: bool
    cells: SafeString


def _window(request: HttpRequest, workflow: Workflow) -> tuple[list[Run], bool, bool]:
    """The runs to show, and whether there are newer and older ones."""
    runs = production.runs().filter(workflow=workflow)
    if after := request.GET.get("after"):
        edge = get_object_or_404(runs, pk=whole_number(after))
        newer = runs.filter(plan_time__gte=edge.plan_time).exclude(
            plan_time=edge.plan_time, pk__lte=edge.pk
        )
        found = list(newer.order_by("plan_time", "pk")[: RUNS + 1])
        if len(found) > RUNS:
            return found[RUNS - 1 :: -1], True, True
    elif before := request.GET.get("before"):
        edge = get_object_or_404(runs, pk=whole_number(before))
        runs = runs.filter(plan_time__lte=edge.plan_time).exclude(
            plan_time=edge.plan_time, pk__gte=edge.pk
        )
    found = list(runs.order_by("-plan_time", "-pk")[: RUNS + 1])
    return found[:RUNS], not after and bool(request.GET.get("before")), len(found) > RUNS


def _columns(runs: list[Run]) -> list[Column]:
    by_run = Instance.objects.filter(run__in=runs).values_list("run")
    spans = {pk: span for pk, *span in by_run.annotate(Min("started_at"), Max("finished_at"))}
    columns = []
    for run in runs:
        start, end = spans.get(run.pk, (None, None))
        end = timezone.now() if run.state == State.RUNNING else end
        columns.append(Column(run, production.seconds_between(start, end)))
    longest = max((column.seconds or 0 for column in columns), default=0)
    for column in columns:
        column.percent = round(100 * (column.seconds or 0) / (longest or 1))
    return columns


@cached_by_language(256)
def cell_end(state: str, dry: bool, marked: bool) -> str:
    if state == State.SUCCEEDED and not dry:
        # Nearly every cell: drawn by the stylesheet, as thousands of icons are slow to lay out.
        word = _("Marked succeeded") if marked else _("Succeeded")
        return f' class="done{" marked" if marked else ""}" title="{word}"></a></td>'
    return f">{state_badge(state, dry=dry, icon_only=True)}</a></td>"


def _lines(request: HttpRequest, workflow: Workflow, runs: list[Run]) -> dict[str, object]:
    plan = load_plan(workflow.version_id) if workflow.version_id else None
    current = {pk: plan.nodes[pk].name for pk in plan.order} if plan else {}
    names, troubled = dict(current), set()
    cells: dict[tuple[int, int], str] = {}
    # Cells are written here, because a template takes seconds over 12,500 of them.
    start, _, end = escape(reverse("instance", args=[workflow.project.name, 0])).rpartition("0")
    fields = ("pk", "task", "run", "name", "state", "dry_run", "marked")
    instances = Instance.objects.filter(run__in=runs).values_list(*fields)
    for pk, task_id, run_id, name, state, dry, marked in instances:
        names.setdefault(task_id, name)
        link = f'<td><a href="{start}{pk}{end}" data-instance="{pk}" tabindex="-1"'
        cells[task_id, run_id] = link + cell_end(state, dry, marked)
        if state in STUCK:
            troubled.add(task_id)
    text = search_text(request).casefold()
    wanted = troubled if "troubled" in request.GET else names
    matching = [pk for pk, name in names.items() if pk in wanted and text in name.casefold()]
    page = Paginator(matching, TASKS).get_page(request.GET.get("page"))
    paused = set(Task.objects.filter(pk__in=list(page), paused=True).values_list("pk", flat=True))
    lines = [
        Line(
            pk,
            names[pk],
            paused=pk in paused,
            retired=pk not in current,
            cells=SafeString("".join(cells.get((pk, run.pk), "<td></td>") for run in runs)),
        )
        for pk in page
    ]
    return {"page": page, "lines": lines}


def workflow_grid(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflows = Workflow.objects.filter(project__name=project).select_related("project")
    workflow = load(request.user, workflows, pk=pk)
    runs, has_newer, has_older = _window(request, workflow)
    context = {
        "project": workflow.project,
        "workflow": workflow,
        "era": production.current_era(workflow),
        "columns": _columns(runs),
        "newer": runs[0].pk if has_newer and runs else None,
        "older": runs[-1].pk if has_older else None,
        "text": search_text(request),
        **_lines(request, workflow, runs),
    }
    return render_live(request, "grid", context)
