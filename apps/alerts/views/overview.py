"""The Alerts tab, and one alert's events."""

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from apps.alerts.models import Alert
from apps.alerts.wording import path_of
from apps.projects.access import load_project
from apps.projects.models import Project

RECENT = 30
EVENTS_A_PAGE = 100


def _alerts_of(project: Project) -> QuerySet[Alert]:
    return Alert.objects.filter(channel__project=project).select_related("channel").order_by("-pk")


def alerts(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    names = dict(found.workflows.values_list("pk", "name"))
    rules = [
        (rule, sorted(names[pk] for pk in rule.workflow_ids if pk in names))
        for rule in found.alert_rules.select_related("channel").order_by("channel__name", "pk")
    ]
    context = {
        "project": found,
        "channels": found.channels.all(),
        "used_ids": {rule.channel_id for rule, _ in rules},
        "rules": rules,
        "alerts": _alerts_of(found)[:RECENT],
    }
    return render(request, "alerts/alerts.html", context)


def recent_alerts(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    context = {"project": found, "alerts": _alerts_of(found)[:RECENT]}
    return render(request, "alerts/_recent.html", context)


def alert(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    found = load_project(request.user, project)
    shown = get_object_or_404(_alerts_of(found), pk=pk)
    page = Paginator(shown.events.order_by("pk"), EVENTS_A_PAGE).get_page(request.GET.get("page"))
    events = [(event, path_of(event, found)) for event in page]
    context = {"project": found, "alert": shown, "page": page, "events": events}
    return render(request, "alerts/alert.html", context)
