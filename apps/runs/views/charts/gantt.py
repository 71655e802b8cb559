"""A run's Gantt chart: a row for each instance, with bars for its attempts and its time queued."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from apps.projects.templatetags.ui import duration, state_badge, state_word
from apps.runs.models import Attempt, Instance, Run, State
from apps.runs.views.charts.axis import CUT_PERCENT, Axis
from apps.runs.views.charts.polling import POLL_EVERY
from apps.runs.views.history.live import paced
from apps.runs.views.history.loading import load_run
from apps.runs.views.operations.links import address

PAGE = 300


@dataclass
class Bar:
    start: float
    end: float
    state: str
    # "queued", "earlier" or "latest".
    part: str
    words: str
    style: str = ""


@dataclass
class Row:
    instance_id: str
    url: str
    name: str
    badge: str
    bars: list[Bar] = field(default_factory=list)

    @property
    def length(self) -> str:
        latest = next((bar for bar in self.bars if bar.part == "latest"), None)
        return duration(latest.end - latest.start if latest else None)

    @property
    def words(self) -> str:
        return "\n".join([self.name, *(bar.words for bar in self.bars)])


def _bar(start: datetime, end: datetime, state: str, part: str, what: str) -> Bar:
    # Two hosts' clocks may disagree.
    end = max(start, end)
    return Bar(start.timestamp(), end.timestamp(), state, part, f"{what} {duration(end - start)}")


def page_of(run: Run, number: str | None = None) -> "Page[int]":
    """The ids of instances, in the order of their tasks."""
    place = {task_id: index for index, task_id in enumerate(run.plan.order)}
    ids = dict(run.instances.values_list("pk", "task"))
    ordered = sorted(ids, key=lambda pk: place.get(ids[pk], len(place)))
    return Paginator(ordered, PAGE).get_page(number)


def chart_rows(run: Run, ids: Sequence[int], now: datetime) -> list[Row]:
    attempts: dict[int, list[tuple[int, str, datetime, datetime | None]]] = {}
    tried = Attempt.objects.filter(instance__in=ids).order_by("number")
    for found in tried.values_list("instance", "number", "state", "started_at", "finished_at"):
        attempts.setdefault(found[0], []).append(found[1:])
    fields = "id", "name", "state", "dry_run", "queued_at"
    instances = Instance.objects.filter(pk__in=ids).values_list(*fields, named=True)
    place = {pk: index for index, pk in enumerate(ids)}
    rows = []
    for instance in sorted(instances, key=lambda instance: place[instance.id]):
        badge = state_badge(instance.state, dry=instance.dry_run, icon_only=True)
        url = address("instance", run.project.name, instance.id)
        row = Row(str(instance.id), url, instance.name, badge)
        own = attempts.get(instance.id, [])
        for number, state, start, end in own:
            part = "latest" if number == own[-1][0] else "earlier"
            what = _("Attempt {number}, {state}:").format(
                number=number, state=state_word(state).lower()
            )
            row.bars.append(_bar(start, end or now, state, part, what))
        if queued_at := instance.queued_at:
            taken_at = now if instance.state == State.QUEUED else own[-1][2] if own else queued_at
            if taken_at > queued_at:
                row.bars.append(_bar(queued_at, taken_at, State.QUEUED, "queued", _("Queued:")))
        row.bars.sort(key=lambda bar: bar.start)
        rows.append(row)
    return rows


def _placed(left: float, width: float = 0) -> str:
    return f"left:{left:.3f}%;width:{width:.3f}%"


@require_GET
@paced
def run_gantt(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk)
    page = page_of(run, request.GET.get("page"))
    rows = chart_rows(run, list(page), timezone.now())
    context: dict[str, object] = {
        "project": run.project,
        "run": run,
        "page": page,
        "rows": rows,
        "poll": POLL_EVERY.get(run.state, 0),
    }
    if bars := [bar for row in rows for bar in row.bars]:
        axis = Axis((bar.start, bar.end) for bar in bars)
        for bar in bars:
            left = axis.percent(bar.start)
            bar.style = _placed(left, axis.percent(bar.end) - left)
        context |= {
            "ticks": [(_placed(left), label) for left, label in axis.ticks(run.timezone)],
            "cuts": [(_placed(left, CUT_PERCENT), seconds) for left, seconds in axis.cuts()],
        }
    return render(request, "canvas/run_gantt.html", context)
