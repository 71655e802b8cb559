"""Finding, adding and removing what a task depends on."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.errors import Refused
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.studio.drafts import add_edge, remove_edge
from apps.studio.specs import Edge
from apps.studio.views.ide.loading import load_task
from apps.studio.views.settings import upstreams
from apps.studio.views.settings.saving import answer
from apps.studio.views.settings.task import saved

MOST_MATCHES = 12


def find_upstreams(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task, text = load_task(request, project, pk, Role.DEVELOPER), request.GET.get("q", "")
    found = list(upstreams.search(signed_in(request), task, text)[: MOST_MATCHES + 1])
    itself = _("{name} its own previous period itself").format(name=task.name).lower()
    context = {
        "task": task,
        "matches": [(t, upstreams.place_of(t, task.workflow)) for t in found[:MOST_MATCHES]],
        "has_more": len(found) > MOST_MATCHES,
        "offers_itself": all(word in itself for word in text.lower().split())
        and all(edge.task_id != task.pk for edge in task.settings.after),
    }
    return render(request, "settings/_matches.html", context)


@require_POST
def add_upstream(request: HttpRequest, project: str, pk: int, upstream: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    edge = Edge(task_id=upstream, previous=upstream == task.pk)
    try:
        add_edge(user=signed_in(request), task=task, edge=edge)
    except Refused as refusal:
        return answer(refusal.problems)
    return saved(request, task)


@require_POST
def remove_upstream(request: HttpRequest, project: str, pk: int, upstream: int) -> HttpResponse:
    task, previous = load_task(request, project, pk, Role.DEVELOPER), "previous" in request.GET
    remove_edge(user=signed_in(request), task=task, upstream_id=upstream, previous=previous)
    return saved(request, task)
