"""A workflow's tasks down, and its runs across, newest first."""

from dataclasses import dataclass
from functools import cache

from django.core.paginator import Paginator
from django.db.models import Max, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.languages import cached_by_language
from apps.projects.access import load
from apps.projects.templatetags.ui import state_badge
from apps.runs.models import STUCK, Instance, Run, State
from apps.runs.views.history.live import is_unchanged, paced, revision_of_runs, unchanged
from apps.runs.views.operations import production
from apps.runs.views.operations.links import address_around
from apps.runs.views.operations.pages import render_live, search_text, whole_number
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan

RUNS = 25
TASKS = 100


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


def _names(runs: list[Run], current: dict[int, str]) -> dict[int, str]:
    """Of the latest version's tasks, and then of those that only these runs have."""
    ran = Instance.objects.filter(run__in=runs).values_list("task", flat=True).distinct()
    retired = Instance.objects.filter(run__in=runs, task__in=set(ran) - current.keys())
    return current | dict(retired.order_by("pk").values_list("task", "name"))


def _cells(project: str, runs: list[Run], task_ids: list[int]) -> dict[tuple[int, int], str]:
    """By task and run. They are written here, because a template is slow over thousands."""
    start, end = address_around("instance", project)
    instances = Instance.objects.filter(run__in=runs, task__in=task_ids)
    fields = ("pk", "task", "run", "state", "dry_run", "marked")
    # Asking for the language takes longer than the rest of a cell.
    ending = cache(cell_end)
    return {
        (task_id, run_id): f'<td><a href="{start}{pk}{end}" data-instance="{pk}" tabindex="-1"'
        + ending(*look)
        for pk, task_id, run_id, *look in instances.values_list(*fields)
    }


def _lines(request: HttpRequest, workflow: Workflow, runs: list[Run]) -> dict[str, object]:
    plan = load_plan(workflow.version_id) if workflow.version_id else None
    current = {pk: plan.nodes[pk].name for pk in plan.order} if plan else {}
    names, text = _names(runs, current), search_text(request).casefold()
    stuck = Instance.objects.filter(run__in=runs, state__in=STUCK).values_list("task", flat=True)
    wanted = set(stuck.distinct()) if "troubled" in request.GET else names
    matching = [pk for pk, name in names.items() if pk in wanted and text in name.casefold()]
    page = Paginator(matching, TASKS).get_page(request.GET.get("page"))
    cells = _cells(workflow.project.name, runs, list(page))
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


@paced
def workflow_grid(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflows = Workflow.objects.filter(project__name=project).select_related("project")
    workflow = load(request.user, workflows, pk=pk)
    runs, has_newer, has_older = _window(request, workflow)
    if is_unchanged(request, revision := revision_of_runs(runs)):
        return unchanged()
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
    return render_live(request, "grid", context, revision=revision)
