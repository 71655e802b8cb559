"""The graph of a backfill's tasks, in the form that `<run-graph>` reads."""

from collections import Counter, defaultdict
from itertools import islice

from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_GET

from apps.backfills.feeding import has_more
from apps.backfills.progress import unsuccessful
from apps.backfills.request import MAX_TASKS
from apps.backfills.views.progress.loading import load_backfill, visible_tasks
from apps.backfills.views.progress.standing import telling_state
from apps.backfills.views.shape import shape_of
from apps.projects.templatetags.ui import STATE_ICONS
from apps.runs.models import State
from apps.runs.views.history.live import paced
from apps.runs.views.operations.links import Links
from apps.studio.models import Workflow

POLL_EVERY = 2_000


@require_GET
def backfill_shape(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    backfill = load_backfill(request, project, pk)
    names = visible_tasks(backfill, Links(request.user).readable)
    blueprint = backfill.blueprint
    others = Workflow.objects.filter(pk__in=blueprint.parts, solo=False).exclude(
        pk=backfill.workflow_id
    )
    prefixes = {pk: f"{name}." for pk, name in others.values_list("pk", "name")}
    names = {pk: prefixes.get(blueprint.selected[pk], "") + name for pk, name in names.items()}
    return JsonResponse(shape_of(blueprint, names) | {"version": backfill.pk})


@require_GET
@paced
def backfill_states(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    backfill = load_backfill(request, project, pk)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for task_id, state, count in (
        unsuccessful(backfill).values_list("task", "state").annotate(Count("pk"))
    ):
        counts[task_id][state] = count
    at_rest = State.WAITING if has_more(backfill) else State.SUCCEEDED
    at_rest = State.STOPPED if backfill.stopped else at_rest
    tasks = {}
    for task_id in islice(visible_tasks(backfill, Links(request.user).readable), MAX_TASKS):
        own = counts[task_id]
        state = telling_state(own) if own else at_rest
        detail = f"×{own[state]:,}" if own[state] > 1 else ""
        # What a click on it opens is the list of the task's instances.
        tasks[task_id] = {"instance": task_id, "state": state, "detail": detail}
    poll = None if backfill.state == State.SUCCEEDED else POLL_EVERY
    return JsonResponse(
        {"version": backfill.pk, "poll": poll, "icons": STATE_ICONS, "tasks": tasks}
    )
