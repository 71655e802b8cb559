from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy

from apps.projects.access import load_project
from apps.runs.models import ENDED
from apps.runs.views.history.live import is_unchanged, paced, site_revision, unchanged
from apps.runs.views.operations.night import Night
from apps.runs.views.operations.pages import render_live
from apps.runs.views.operations.reasons import reasons_for

PERIODS = {"1": gettext_lazy("24 hours"), "3": gettext_lazy("3 days"), "7": gettext_lazy("7 days")}


@paced
def overview(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    if is_unchanged(request, revision := site_revision()):
        return unchanged()
    days = request.GET.get("days", "")
    days = days if days in PERIODS else "1"
    reasons = reasons_for(request)
    night = Night(found, timezone.now(), timedelta(days=int(days)), reasons.health)
    explained = [*night.stuck.runs, *night.waiting.runs, *night.unstarted.runs]
    entries = (*night.failed.entries, *night.failed_earlier.entries)
    explained += [entry.run for entry in entries if entry.run.state not in ENDED]
    reasons.facts.load_runs(explained)
    in_children = [(e.run.pk, f) for e in entries for f in e.failures if f.has_child]
    reasons.facts.load(run_id for run_id, _ in in_children)
    for run_id, failure in in_children:
        failure.reason = reasons.of_instance(run_id, failure.instance_id)
    submitted = found.workflows.filter(deleted_at=None, version__isnull=False)
    context = {
        "project": found,
        "night": night,
        "days": days,
        "periods": PERIODS,
        "period": PERIODS[days],
        "in_production": bool(night.upcoming) or submitted.exists(),
    }
    return render_live(request, "overview", context, revision=revision)
