"""A run's page."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, F
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET

from apps.runs.models import ENDED, ORDER_IN_RUN, Run, State
from apps.runs.views.history.live import is_unchanged, paced, revision_of, unchanged
from apps.runs.views.history.loading import load_run, number_in
from apps.runs.views.history.parameters import RunParameters
from apps.runs.views.operations.pages import render_live, search_text

PAGE = 100
TABS = ("instances", "graph", "gantt", "parameters")


def _instances(request: HttpRequest, run: Run) -> dict[str, Any]:
    instances = run.instances.annotate(
        child_id=F("child_run"), error=Left("attempt__error", 400)
    ).order_by(ORDER_IN_RUN)
    if (state := request.GET.get("state")) in State.values:
        instances = instances.filter(state=state)
    if words := search_text(request):
        instances = instances.filter(name__icontains=words)
    page = Paginator(instances, PAGE).get_page(request.GET.get("page"))
    return {"page": page, "chosen_state": state, "words": words}


@require_GET
@paced
def run_page(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    run = load_run(request, project, pk)
    revision = revision_of(run)
    if is_unchanged(request, revision):
        return unchanged()
    tab = request.GET["tab"] if request.GET.get("tab") in TABS else TABS[0]
    counts = dict(run.instances.values_list("state").annotate(Count("pk")))
    context: dict[str, Any] = {
        "project": run.project,
        "run": run,
        "revision": revision,
        "tab": tab,
        "counts": {state: counts[state] for state in State.values if state in counts},
        "total": sum(counts.values()),
        "may_stop": run.state not in ENDED,
        "may_rerun": any(state in counts for state in ENDED),
        "open_instance": run.instances.filter(pk=number_in(request, "instance") or 0).first(),
    }
    if tab == "instances":
        context |= _instances(request, run)
    elif tab == "parameters":
        context["parameters"] = RunParameters(run)
    return render_live(request, "run", context, "history", revision)
