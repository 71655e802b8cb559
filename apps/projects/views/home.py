from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.projects.access import load_project
from apps.projects.middleware import LAST_PROJECT_COOKIE
from apps.projects.models import Project


def home(request: HttpRequest) -> HttpResponse:
    projects = list(Project.objects.open_to(request.user))
    if not projects:
        return render(request, "projects/welcome.html")
    last = unquote(request.COOKIES.get(LAST_PROJECT_COOKIE, ""))
    return _to_studio(next((project for project in projects if project.name == last), projects[0]))


def project_home(request: HttpRequest, project: str) -> HttpResponse:
    return _to_studio(load_project(request.user, project))


def _to_studio(project: Project) -> HttpResponse:
    return redirect(f"{project.get_absolute_url()}studio/")
