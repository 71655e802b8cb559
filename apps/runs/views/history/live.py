"""Revisions let a poll learn cheaply that nothing changed."""

import time

from django.db.models import Count, Max, Sum
from django.http import HttpRequest

from apps.documents import digest_of
from apps.runs.models import ENDED, Instance, Run

# Why something waits can change while its own rows don't.
STALE_SECONDS = 10


def revision_of(run: Run) -> str:
    """Take it before reading what is shown, so that a change in between is never missed."""
    groups = run.instances.values_list("state", "held_by").order_by("state", "held_by")
    totals = groups.annotate(Count("pk"), Sum("tries"), Count("acted_by"), Max("finished_at"))
    return _revision(run.state, list(totals))


def instance_revision(instance: Instance) -> str:
    facts = (instance.held_by, instance.tries, instance.acted_by_id, instance.finished_at)
    return _revision(instance.state, facts)


def _revision(state: str, facts: object) -> str:
    age = 0 if state in ENDED else time.time() // STALE_SECONDS
    return digest_of([state, age, repr(facts)])


def is_poll(request: HttpRequest) -> bool:
    return "X-Revision" in request.headers


def is_unchanged(request: HttpRequest, revision: str) -> bool:
    return request.headers.get("X-Revision") == revision
