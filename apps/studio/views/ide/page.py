from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.projects.access import load_project


def studio(request: HttpRequest, project: str) -> HttpResponse:
    return render(request, "ide/studio.html", {"project": load_project(request.user, project)})
