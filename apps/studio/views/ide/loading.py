"""What the IDE's views share: objects loaded through the user's role, and JSON in and out."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from apps.errors import Problem, Refused
from apps.projects.access import load
from apps.projects.models import Role
from apps.studio.models import Task, Workflow

Body = TypeVar("Body", bound=BaseModel)
View = Callable[..., HttpResponse]


def load_task(
    request: HttpRequest, project: str, pk: int, role: Role = Role.VIEWER, *, deleted: bool = False
) -> Task:
    tasks = Task.objects.select_related("project", "workflow__project", "owner")
    if not deleted:
        tasks = tasks.filter(deleted_at=None, workflow__deleted_at=None)
    return load(request.user, tasks, role, pk=pk, project__name=project)


def load_workflow(
    request: HttpRequest, project: str, pk: int, role: Role = Role.VIEWER, *, deleted: bool = False
) -> Workflow:
    workflows = Workflow.objects.select_related("project")
    if not deleted:
        workflows = workflows.filter(deleted_at=None)
    return load(request.user, workflows, role, pk=pk, project__name=project)


def body_of(request: HttpRequest, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(request.body)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise Refused(_("The request could not be read: {cause}.").format(cause=cause)) from None


def listed(problems: Iterable[Problem]) -> list[dict[str, Any]]:
    return [
        {"message": p.message, "name": p.name, "line": p.line, "warning": p.warning}
        for p in problems
    ]


def refusing(view: View) -> View:
    """Answer a refusal with its message and problems. htmx shows the message as a toast."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except Refused as refusal:
            problems = listed(refusal.problems)
            return JsonResponse({"message": str(refusal), "problems": problems}, status=400)

    return answer
