"""Finding runs by number, workflow and date. Every query is answered by an index."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.params.limits import MAX_YEAR, MIN_YEAR
from apps.projects.models import Project
from apps.runs.models import Run
from apps.studio.views.finding.index import Contents
from apps.studio.views.finding.matching import Hit, best

# Year first only: 01/02/2024 could be either of two days.
DATE = re.compile(r"(\d{4})(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))")
NUMBER = re.compile(r"#?([0-9]{1,18})")
# The latest runs are shown of this many of the workflows that match best.
MOST_WORKFLOWS = 3
MOST_WORKFLOWS_ON_A_DAY = 500
DAY = timedelta(days=1)


def find_runs(project: Project, contents: Contents, words: Sequence[str], limit: int) -> list[Hit]:
    day = next(filter(None, map(_date_in, words)), None)
    names = [word for word in words if not _date_in(word)]
    named = [(home.folded_name, home.folded_path, home.pk) for home in contents.homes]
    numbers = [int(match[1]) for word in words if (match := NUMBER.fullmatch(word))]
    ids = list(project.runs.filter(pk__in=numbers).values_list("pk", flat=True))
    if day and names:
        workflows = best(names, named, MOST_WORKFLOWS_ON_A_DAY)
        ids += _on_day(Run.objects.filter(workflow__in=workflows), day, limit)
    elif day:
        ids += _on_day(project.runs.all(), day, limit)
    elif names:
        for workflow in best(names, named, MOST_WORKFLOWS):
            ids += _latest(Run.objects.filter(workflow=workflow), limit)
    else:
        ids += project.runs.order_by("-pk").values_list("pk", flat=True)[:limit]
    ids = list(dict.fromkeys(ids))[:limit]
    runs = Run.objects.select_related("workflow").in_bulk(ids)
    return [_hit(project, runs[pk]) for pk in ids if pk in runs]


def _date_in(word: str) -> date | None:
    if (match := DATE.fullmatch(word)) and MIN_YEAR <= int(match[1]) <= MAX_YEAR:
        with suppress(ValueError):
            return date(*(int(part) for part in match.groups() if part))
    return None


def _latest(runs: QuerySet[Run], limit: int) -> list[int]:
    return list(runs.order_by("-plan_time", "-pk").values_list("pk", flat=True)[:limit])


def _on_day(runs: QuerySet[Run], day: date, limit: int) -> list[int]:
    """Those with this business date, then those planned for it, each in its own zone."""
    midnight = datetime.combine(day, time(), UTC)
    near = runs.filter(plan_time__range=(midnight - DAY, midnight + 3 * DAY))
    within = Q(pk__in=())
    for zone in near.values_list("timezone", flat=True).distinct():
        start = datetime.combine(day, time(), ZoneInfo(zone))
        within |= Q(timezone=zone, plan_time__gte=start, plan_time__lt=start + 2 * DAY)
    return _latest(near.filter(within), limit)


def _hit(project: Project, run: Run) -> Hit:
    planned = run.plan_time.astimezone(ZoneInfo(run.timezone))
    detail = _("Business date {date}, planned for {time}").format(
        date=run.business_date, time=f"{planned:%Y-%m-%d %H:%M}"
    )
    url = reverse("run", args=[project.name, run.pk])
    return Hit("list-checks", f"#{run.pk} {run.workflow.name}", url, detail, state=run.state)
