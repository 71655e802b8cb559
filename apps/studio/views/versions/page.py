"""The versions of a workflow, and the difference between any two or one and the draft."""

from itertools import zip_longest

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from apps.projects.access import signed_in
from apps.runs.views.history.loading import number_in
from apps.studio.changes import SETTINGS, list_changes
from apps.studio.models import Task, Workflow
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.settings.differences import difference_between
from apps.studio.views.versions.history import listed_versions, submitted_versions, version_numbers
from apps.studio.views.versions.sides import (
    Entries,
    Side,
    changes_between,
    draft_side,
    empty_side,
    version_side,
)

DRAFT = "draft"
PAGE_SIZE = 20
# The rest are compared when they are unfolded.
MOST_UNFOLDED = 5
MOST_LISTED = 50


def chosen_task(request: HttpRequest, workflow: Workflow) -> Task | None:
    """It may have been deleted, or have moved to another workflow."""
    if "task" not in request.GET:
        return None
    return get_object_or_404(workflow.project.tasks.defer("script"), pk=number_in(request, "task"))


def in_studio(workflow: Workflow, task_id: int | None) -> str:
    if workflow.solo:
        task_id = workflow.tasks.filter(deleted_at=None).values_list("pk", flat=True).first()
    query = f"task={task_id}" if task_id else f"workflow={workflow.pk}"
    return f"{reverse('studio', args=[workflow.project.name])}?{query}"


def _side(request: HttpRequest, workflow: Workflow, name: str, default: int | None) -> Side:
    """A number, 0 for the time before the first version, or None for the draft."""
    number = number_in(request, name) if name in request.GET else default
    if number is None:
        if request.GET.get(name, DRAFT) != DRAFT:
            raise Http404
        return draft_side(workflow)
    if number == 0:
        return empty_side(workflow, _("Nothing yet"))
    return version_side(workflow, get_object_or_404(submitted_versions(workflow), number=number))


def _restorable(key: str, drafts: Entries, compared: list[tuple[Side, Entries]]) -> list[int]:
    """The numbers of the compared versions that hold this task, and not as the draft does."""
    return [
        side.number
        for side, entries in compared
        if side.number and entries.get(key) not in (None, drafts.get(key))
    ]


@require_GET
def workflow_versions(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow, user = load_workflow(request, project, pk), signed_in(request)
    task = chosen_task(request, workflow)
    # A script on its own is its workflow, schedule included.
    task = None if workflow.solo else task
    numbers = version_numbers(workflow, task.pk if task else None)
    page = Paginator(numbers, PAGE_SIZE).get_page(request.GET.get("page"))
    edits = [c for c in list_changes(workflow) if task is None or c.key == str(task.pk)]
    latest = numbers[0] if numbers else 0
    after = _side(request, workflow, "to", None if edits or not latest else latest)
    before = _side(request, workflow, "from", after.number - 1 if after.number else latest)
    old, new = before.entries(), after.entries()
    changes = changes_between(old, new, before.settings != after.settings)
    changes = [c for c in changes if task is None or c.key == str(task.pk)]
    shown = changes if "all" in request.GET else changes[:MOST_LISTED]
    unfolded = [difference_between(user, before, after, c.key) for c in shown[:MOST_UNFOLDED]]
    drafts = new if after.is_draft else draft_side(workflow).entries()
    context = {
        "project": workflow.project,
        "workflow": workflow,
        "task": task,
        "back_url": in_studio(workflow, task.pk if task and not task.deleted_at else None),
        "page": page,
        "listed": listed_versions(workflow, list(page)),
        "numbers": sorted({*numbers, before.number or 0, after.number or 0} - {0}, reverse=True),
        "edits": edits,
        "before": before,
        "after": after,
        "sides": [("from", _("From"), before), ("to", _("To"), after)],
        "changes": [
            (change, difference, _restorable(change.key, drafts, [(before, old), (after, new)]))
            for change, difference in zip_longest(shown, unfolded)
        ],
        "unlisted": len(changes) - len(shown),
    }
    return render(request, "versions/page.html", context)


@require_GET
def version_difference(request: HttpRequest, project: str, pk: int, key: str) -> HttpResponse:
    workflow = load_workflow(request, project, pk)
    before, after = _side(request, workflow, "from", 0), _side(request, workflow, "to", None)
    if key != SETTINGS and key not in before.entries() | after.entries():
        raise Http404
    found = difference_between(signed_in(request), before, after, key)
    return render(request, "settings/_difference.html", {"difference": found})
