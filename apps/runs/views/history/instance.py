"""An instance, as a page and as a side panel."""

from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.projects.models import Project
from apps.runs.models import ENDED, Attempt
from apps.runs.repair import APPLIES_TO
from apps.runs.views.history.live import (
    instance_revision,
    is_poll,
    is_unchanged,
    paced,
    revised,
    unchanged,
)
from apps.runs.views.history.loading import chosen_attempt, load_instance
from apps.runs.views.history.record import Record

LISTED_UPSTREAM = 50


def _upstream(request: HttpRequest, attempt: Attempt) -> dict[str, Any]:
    ids = attempt.upstream_attempt_ids
    readable = Attempt.objects.filter(
        pk__in=ids[:LISTED_UPSTREAM], instance__project__in=Project.objects.open_to(request.user)
    )
    listed = readable.order_by("pk").values(
        "instance",
        "number",
        "state",
        "dry_run",
        task=F("instance__name"),
        project=F("instance__project__name"),
        workflow=F("instance__run__workflow__name"),
        plan_time=F("instance__run__plan_time"),
    )
    return {"upstream": listed, "unlisted": len(ids) - len(listed)}


@require_GET
@paced
def instance_page(request: HttpRequest, project: str, pk: int, panel: bool = False) -> HttpResponse:
    instance = load_instance(request, project, pk)
    revision = instance_revision(instance)
    if is_unchanged(request, revision):
        return unchanged()
    attempt = chosen_attempt(request, instance)
    context: dict[str, Any] = {
        "project": instance.project,
        "run": instance.run,
        "instance": instance,
        "revision": revision,
        "panel": panel,
        "attempts": instance.attempts.order_by("number").values("number", "state", "dry_run"),
        "actions": [action for action, states in APPLIES_TO.items() if instance.state in states],
        "may_rerun": instance.state in ENDED,
    }
    if attempt:
        context |= {"record": Record(attempt, instance.task_id), **_upstream(request, attempt)}
    whole_page = not panel and not is_poll(request)
    template = f"history/{'instance' if whole_page else '_instance'}.html"
    return revised(request, render(request, template, context), revision)
