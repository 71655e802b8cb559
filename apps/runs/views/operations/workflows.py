"""The list of workflows, and the live state that operators switch."""

from zoneinfo import ZoneInfo

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from apps.projects.access import load, load_project, signed_in
from apps.projects.models import Role
from apps.projects.templatetags.ui import state_badge
from apps.projects.views.responses import toast
from apps.runs.views.history.live import is_unchanged, paced, site_revision, unchanged
from apps.runs.views.operations import production
from apps.runs.views.operations.links import address_around
from apps.runs.views.operations.pages import render_live, search_text
from apps.studio import live
from apps.studio.models import Task, Workflow

PAGE = 50
STRIP = 12


def _strip(project: str, runs: list[production.Recent]) -> SafeString:
    """Written here, because a template is slow over a page's 600."""
    start, end = address_around("run", project)
    return SafeString(
        "".join(
            f'<a href="{start}{pk}{end}" title="{at.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}">'
            f"{state_badge(state, icon_only=True)}</a>"
            for pk, state, at, zone in runs
        )
    )


@paced
def workflows(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    if is_unchanged(request, revision := site_revision()):
        return unchanged()
    listed, text = found.workflows.filter(deleted_at=None).defer("draft"), search_text(request)
    if text:
        tasks = Task.objects.filter(workflow=OuterRef("pk"), deleted_at=None, name__icontains=text)
        listed = listed.filter(Q(name__icontains=text) | Exists(tasks))
    ordered = listed.alias(unsubmitted=Q(version=None)).order_by("unsubmitted", "name")
    page = Paginator(ordered, PAGE).get_page(request.GET.get("page"))
    strips = production.recent_runs([workflow.pk for workflow in page], STRIP)
    rows = [
        (workflow, production.current_era(workflow), runs, _strip(project, runs))
        for workflow, runs in zip(page, strips.values(), strict=True)
    ]
    context = {"project": found, "page": page, "rows": rows, "text": text}
    return render_live(request, "workflows", context, revision=revision)


def _switched(message: str) -> HttpResponse:
    return trigger_client_event(toast(HttpResponse(status=204), message), "runs-changed")


@require_POST
def switch_schedule(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    kept = Workflow.objects.filter(project__name=project, deleted_at=None)
    workflow, on = load(request.user, kept, Role.OPERATOR, pk=pk), "on" in request.POST
    live.switch_schedule(user=signed_in(request), workflow=workflow, on=on)
    waiters = workflow.dependants.filter(target_task__isnull=False, workflow__deleted_at=None)
    count = 0 if on else waiters.values("task").distinct().count()
    if on:
        said = _("The schedule of {name} is on. Slots that passed meanwhile are not run.")
    elif count:
        said = ngettext(
            "The schedule of {name} is off. Runs under way go on, "
            "and {count:,} task elsewhere will be blocked without its slots.",
            "The schedule of {name} is off. Runs under way go on, "
            "and {count:,} tasks elsewhere will be blocked without its slots.",
            count,
        )
    else:
        said = _("The schedule of {name} is off. Runs under way go on.")
    return _switched(said.format(name=workflow.name, count=count))


@require_POST
def pause_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load(request.user, Task.objects.filter(project__name=project), Role.OPERATOR, pk=pk)
    paused = "paused" in request.POST
    live.pause_task(user=signed_in(request), task=task, paused=paused)
    return _switched(
        _("{name} is paused in runs made from now on.").format(name=task.name)
        if paused
        else _("{name} runs again in new runs. Instances already paused need resuming.").format(
            name=task.name
        )
    )
