"""Polls. A revision lets one learn cheaply that nothing changed, and pacing bounds the rest."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.db.models import Count, Max, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers

from apps import statements
from apps.documents import digest_of
from apps.projects.models import AuditEvent, Project
from apps.runs.models import ENDED, Attempt, Instance, Nudge, Run, State
from apps.runs.views.operations.production import aggregate_of

View = Callable[..., HttpResponse]

# Why something waits, and how long ago something was, change while no row does.
STALE_SECONDS = 15
# All the paced polls of a process share this much of one core, which its worker needs too.
SHARE = 0.25
LONGEST_PAUSE = 15
# A poll that costs less waits that much less.
COSTLY = 0.025
POLLS_AT_ONCE = 3


class Pace:
    def __init__(self) -> None:
        self._paid_off_at = 0.0

    def pause_after(self, cost: float, now: float) -> float:
        """The seconds until a poll that took `cost` seconds of CPU may come again."""
        debt = min(max(self._paid_off_at - now, 0) + cost / SHARE, LONGEST_PAUSE)
        self._paid_off_at = now + debt
        return debt * min(cost / COSTLY, 1)


_pace = Pace()
# Polls that come in a crowd are put off, or they would keep every thread from other requests.
answering = threading.BoundedSemaphore(POLLS_AT_ONCE)


def paced(view: View) -> View:
    """Tells each poll of the view how many milliseconds to wait before the next."""

    @wraps(view)
    def respond(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        began = time.thread_time()
        # One that sends a revision is showing something, and asks again by itself.
        if request.headers.get("X-Revision", "none") == "none":
            response = view(request, *args, **kwargs)
        elif answering.acquire(blocking=False):
            try:
                response = view(request, *args, **kwargs)
            finally:
                answering.release()
        else:
            response = unchanged()
        if is_poll(request):
            pause = _pace.pause_after(time.thread_time() - began, time.monotonic())
            response["X-Poll-After"] = round(1000 * pause)
        return response

    return respond


def is_poll(request: HttpRequest) -> bool:
    return "X-Revision" in request.headers


def is_unchanged(request: HttpRequest, revision: str) -> bool:
    """Take the revision before reading what is shown, so that no change is missed."""
    return request.headers.get("X-Revision") == revision


def unchanged() -> HttpResponse:
    return HttpResponse(status=204)


def revised(request: HttpRequest, response: HttpResponse, revision: str) -> HttpResponse:
    response["X-Revision"] = revision
    if is_poll(request):
        # Else Back may show the fragment in place of its page.
        add_never_cache_headers(response)
    return response


@statements.built_once
def _groups(run_id: int) -> QuerySet[Any, Any]:
    groups = Instance.objects.filter(run=run_id).values_list("state", "held_by")
    totals = groups.annotate(Count("pk"), Sum("tries"), Count("acted_by"), Max("finished_at"))
    return totals.order_by("state", "held_by")


def revision_of(run: Run) -> str:
    # A success can only be rerun, which moves its end.
    facts = run.finished_at if run.state == State.SUCCEEDED else _groups(run.pk)
    return _revision(run.state, facts)


def instance_revision(instance: Instance) -> str:
    facts = (instance.held_by, instance.tries, instance.acted_by_id, instance.finished_at)
    return _revision(instance.state, facts)


@statements.built_once
def _pulse() -> QuerySet[Any, Any]:
    return Project.objects.values_list(
        aggregate_of(AuditEvent.objects.all(), "MAX"),
        aggregate_of(Run.objects.all(), "MAX"),
        aggregate_of(Attempt.objects.all(), "MAX"),
        aggregate_of(Instance.objects.filter(state=State.RUNNING), "COUNT"),
        aggregate_of(Nudge.objects.all(), "COUNT"),
    )[:1]


def site_revision() -> str:
    """It moves when anybody does anything, a run is made, or an attempt starts or ends."""
    return _revision("", _pulse())


def revision_of_runs(runs: Sequence[Run]) -> str:
    """While all of them have ended, what other runs do leaves it as it is."""
    [[last_action, *activity]] = _pulse()
    moving = any(run.state not in ENDED for run in runs)
    shown = [(run.pk, run.state, run.finished_at) for run in runs]
    return _revision("", (last_action, moving and activity, shown))


def _revision(state: str, facts: object) -> str:
    age = 0 if state in ENDED else time.time() // STALE_SECONDS
    return digest_of([state, age, repr(facts)])
