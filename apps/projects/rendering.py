"""What every template is given."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from apps.projects.access import role_in
from apps.projects.models import Project, Role


class FormRenderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


@dataclass(frozen=True, slots=True)
class Can:
    operate: bool
    develop: bool
    admin: bool


def project_in_path(request: HttpRequest) -> str | None:
    return request.resolver_match.kwargs.get("project") if request.resolver_match else None


def shell(request: HttpRequest) -> dict[str, Any]:
    """Lazy, so a fragment pays only for what it shows."""

    @cache
    def my_projects() -> list[Project]:
        return list(Project.objects.open_to(request.user))

    def can() -> Can:
        name = project_in_path(request)
        project = next((project for project in my_projects() if project.name == name), None)
        role = (role_in(request.user, project.pk) if project else None) or Role.VIEWER
        return Can(role >= Role.OPERATOR, role >= Role.DEVELOPER, role >= Role.ADMIN)

    return {"my_projects": SimpleLazyObject(my_projects), "can": SimpleLazyObject(can)}
