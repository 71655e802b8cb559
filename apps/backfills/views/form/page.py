from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.projects.access import load_project
from apps.projects.models import Role


def new_backfill(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.OPERATOR)
    return render(request, "base.html", {"project": found})
