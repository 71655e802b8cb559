"""One task over its recent instances."""

from dataclasses import dataclass
from statistics import median

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from apps.projects.access import load
from apps.runs.models import Instance, State
from apps.runs.views.history.live import is_unchanged, paced, site_revision, unchanged
from apps.runs.views.operations import production
from apps.runs.views.operations.links import first_line
from apps.runs.views.operations.pages import render_live, whole_number
from apps.studio.models import Task

PAGE = 60
# The chart's scale ends at the first of these that holds its longest bar.
SCALES = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4, 10, 20, 40, 60, 120, 240, 600, 1200, 2400, 3600)
# A few bars keep a sensible width, and one with no duration can still be seen.
FEWEST_PLACES, STUB = 24, 1.5


@dataclass
class Bar:
    instance: Instance
    seconds: float | None
    error: str
    # In percent of the chart.
    x: float = 0
    y: float = 0
    height: float = 0


def _bar(instance: Instance) -> Bar:
    end = timezone.now() if instance.state == State.RUNNING else instance.finished_at
    seconds = None if instance.marked else production.seconds_between(instance.started_at, end)
    attempt = instance.attempt if instance.state == State.FAILED else None
    return Bar(instance, seconds, first_line(attempt.error) if attempt else "")


def _chart(bars: list[Bar]) -> dict[str, object]:
    longest = max((bar.seconds or 0 for bar in bars), default=0)
    top = next((scale for scale in SCALES if scale >= longest), 3600 * (longest // 3600 + 1))
    place = 100 / max(len(bars), FEWEST_PLACES)
    for index, bar in enumerate(bars):
        bar.x, bar.height = place * (index + 0.15), max(100 * (bar.seconds or 0) / top, STUB)
        bar.y = 100 - bar.height
    real = (b for b in bars if b.instance.state == State.SUCCEEDED and not b.instance.dry_run)
    lengths = [bar.seconds for bar in real if bar.seconds is not None]
    usual = median(lengths) if lengths else None
    return {
        "bars": bars,
        "width": place * 0.7,
        "used": place * len(bars),
        "marks": [(0, top), (50, top / 2), (100, 0)],
        "median": usual,
        "median_y": 100 - 100 * (usual or 0) / top,
        "longest": max(lengths, default=None),
        "failures": sum(bar.instance.state == State.FAILED for bar in bars),
    }


@paced
def task_history(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    tasks = Task.objects.filter(project__name=project).defer("script")
    task = load(
        request.user, tasks.select_related("project", "owner", "workflow", "submitted_in"), pk=pk
    )
    if is_unchanged(request, revision := site_revision()):
        return unchanged()
    instances = production.newest_first(production.instances(), task.pk)
    if before := request.GET.get("before"):
        instances = instances.filter(pk__lt=whole_number(before))
    heavy = ("attempt__script", "attempt__params", "attempt__outputs")
    found = list(instances.select_related("run", "attempt").defer(*heavy)[: PAGE + 1])
    shown = sorted(found[:PAGE], key=lambda instance: (instance.run.plan_time, instance.pk))
    context = {
        "project": task.project,
        "task": task,
        "workflow": task.submitted_in or task.workflow,
        "instances": shown,
        "older": found[PAGE - 1].pk if len(found) > PAGE else None,
        **_chart([_bar(instance) for instance in shown]),
    }
    return render_live(request, "task", context, revision=revision)
