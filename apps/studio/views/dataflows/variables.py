"""Variables set from the editors, where the columns are known."""

import re

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field

from apps.errors import Refused, refuse_errors
from apps.executors.job import OutputSpec
from apps.params.parameter import Parameter
from apps.params.values import check_parameter
from apps.projects.access import signed_in
from apps.projects.models import Role
from apps.studio.drafts import change_task_settings, fresh
from apps.studio.views.ide.loading import body_of, load_task, refusing
from apps.tables.library import Label
from apps.transactions import writes


class NewVariable(BaseModel):
    column: Label
    output: Label = ""


class Renamed(BaseModel):
    old: Label
    new: Label = Field(min_length=1)


@require_POST
@refusing
@writes
def add(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = fresh(load_task(request, project, pk, Role.DEVELOPER))
    wanted = body_of(request, NewVariable)
    name = re.sub(r"\W+|^(?=\d)", "_", wanted.column)
    refuse_errors(check_parameter(Parameter(name=name, value="")))
    if any(variable.name == name for variable in task.settings.outputs):
        message = _("There is a variable {name} already. Rename it under Settings first.")
        raise Refused(message.format(name=name))
    added = OutputSpec(name=name, column=wanted.column, output=wanted.output or None)
    changes = {"outputs": [*task.settings.outputs, added]}
    change_task_settings(user=signed_in(request), task=task, changes=changes)
    return HttpResponse(status=204)


@require_POST
@refusing
@writes
def follow_output(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = fresh(load_task(request, project, pk, Role.DEVELOPER))
    renamed = body_of(request, Renamed)
    outputs = [
        each.model_copy(update={"output": renamed.new}) if each.output == renamed.old else each
        for each in task.settings.outputs
    ]
    change_task_settings(user=signed_in(request), task=task, changes={"outputs": outputs})
    return HttpResponse(status=204)
