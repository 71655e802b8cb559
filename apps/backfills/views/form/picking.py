"""The choice of what to backfill, in a dialog or as a page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.backfills.views.form.subject import submitted_named
from apps.projects.access import load_project
from apps.projects.models import Role
from apps.runs.views.operations.pages import search_text

OFFERED = 20


@require_GET
def pick_for_backfill(request: HttpRequest, project: str) -> HttpResponse:
    found, text = load_project(request.user, project, Role.OPERATOR), search_text(request)
    workflows = found.workflows.filter(deleted_at=None, version__isnull=False, solo=False)
    tasks = submitted_named(text).filter(project=found)
    offered = {
        "workflows": workflows.filter(name__icontains=text).order_by("name").values("pk", "name"),
        "tasks": tasks.values("pk", "name", "submitted_in__name"),
    }
    shown = {kind: list(rows[: OFFERED + 1]) for kind, rows in offered.items()}
    context = {
        "project": found,
        "text": text,
        "has_more": any(len(rows) > OFFERED for rows in shown.values()),
        **{kind: rows[:OFFERED] for kind, rows in shown.items()},
    }
    template = "_pick_dialog" if "HX-Request" in request.headers else "pick"
    return render(request, f"backfills/form/{template}.html", context)
