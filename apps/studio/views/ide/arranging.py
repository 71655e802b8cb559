"""Creating, renaming, moving, deleting and restoring from the tree."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused
from apps.projects.access import load_project, signed_in
from apps.projects.models import Project, Role
from apps.projects.views.responses import (
    close_modal,
    posted,
    refusals_in,
    render_form,
    render_modal,
    toast,
)
from apps.studio import tree
from apps.studio.models import Task, Workflow
from apps.studio.specs import Kind
from apps.studio.views.ide.loading import load_task, load_workflow, refusing

KINDS = {
    Kind.SQL.value: "SQL",
    Kind.PYTHON.value: "Python",
    Kind.SHELL.value: "Shell",
    Kind.SUBWORKFLOW.value: "Sub-workflow",
    Kind.NOOP.value: "No-op",
}


class NameForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "autofocus": True}))


class PlaceForm(forms.Form):
    workflow = forms.ModelChoiceField(
        Workflow.objects.none(), required=False, empty_label="None: a script on its own"
    )

    def __init__(self, project: Project, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        field = self.fields["workflow"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = project.workflows.filter(deleted_at=None, solo=False).order_by("name")

    def place_for(self, kind: Kind) -> Workflow | None:
        workflow: Workflow | None = self.cleaned_data["workflow"]
        if workflow is None and not kind.has_script:
            message = f"A {KINDS[kind].lower()} task belongs in a workflow. Choose one."
            raise Refused(Problem(message, name="workflow"))
        return workflow


class TaskForm(PlaceForm, NameForm):
    kind = forms.TypedChoiceField(choices=KINDS, coerce=Kind, initial=Kind.SQL.value)


def _changed(opening: Task | Workflow | None = None) -> HttpResponse:
    response = trigger_client_event(close_modal(), "draft-changed")
    if opening:
        event = "open-task" if isinstance(opening, Task) else "open-workflow"
        trigger_client_event(response, event, {"id": opening.pk})
    return response


def new_workflow(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    form = NameForm(posted(request))
    if form.is_valid():
        with refusals_in(form):
            name = form.cleaned_data["name"]
            return _changed(tree.create_workflow(user=signed_in(request), project=found, name=name))
    intro = "A workflow holds tasks that share a schedule and run in order."
    return render_modal(request, form, title="New workflow", intro=intro, submit="Create")


def new_task(request: HttpRequest, project: str) -> HttpResponse:
    found, user = load_project(request.user, project, Role.DEVELOPER), signed_in(request)
    form = TaskForm(found, posted(request), initial=request.GET.dict())
    if form.is_valid():
        name, kind = form.cleaned_data["name"], form.cleaned_data["kind"]
        with refusals_in(form):
            if place := form.place_for(kind):
                return _changed(tree.create_task(user=user, workflow=place, name=name, kind=kind))
            return _changed(tree.create_script(user=user, project=found, name=name, kind=kind))
    title = "New task" if request.GET.get("workflow") else "New script"
    return render_form(request, "ide/_new_task.html", form, title=title, kinds=KINDS)


def rename_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    title = f"Rename {workflow.name}"
    form = NameForm(posted(request), initial={"name": workflow.name})
    if form.is_valid():
        with refusals_in(form):
            name = form.cleaned_data["name"]
            tree.rename_workflow(user=signed_in(request), workflow=workflow, name=name)
            return _changed()
    return render_modal(request, form, title=title, submit="Rename")


def rename_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    form = NameForm(posted(request), initial={"name": task.name})
    if form.is_valid():
        with refusals_in(form):
            tree.rename_task(user=signed_in(request), task=task, name=form.cleaned_data["name"])
            return _changed()
    return render_modal(request, form, title=f"Rename {task.name}", submit="Rename")


def move_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """A drag posts here too, and its refusal opens the same dialog."""
    task = load_task(request, project, pk, Role.DEVELOPER)
    form = PlaceForm(task.project, posted(request), initial={"workflow": task.workflow_id})
    if form.is_valid():
        with refusals_in(form):
            place = form.place_for(Kind(task.kind))
            tree.move_task(user=signed_in(request), task=task, workflow=place)
            where = f"is now in {place.name}" if place else "is now on its own"
            return toast(_changed(), f"{task.name} {where}.")
    intro = "The draft moves now. Production follows at the next Submit."
    return render_modal(request, form, title=f"Move {task.name}", intro=intro, submit="Move")


@require_POST
@refusing
def delete_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    tree.delete_task(user=signed_in(request), task=task)
    message = f"Deleted {task.name}."
    if task.submitted_in_id and not task.workflow.solo:
        message += " It leaves production at the next Submit."
    return toast(_changed(), message, undo=reverse("ide_restore_task", args=[project, pk]))


@require_POST
@refusing
def delete_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    message = f"Deleted {workflow.name}."
    if workflow.next_due:
        message += " Its schedule has stopped."
    tree.delete_workflows(user=signed_in(request), workflows=[workflow])
    return toast(_changed(), message, undo=reverse("ide_restore_workflow", args=[project, pk]))


@require_POST
@refusing
def restore_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER, deleted=True)
    tree.restore_task(user=signed_in(request), task=task)
    return toast(_changed(task), f"Restored {task.name}.")


@require_POST
@refusing
def restore_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER, deleted=True)
    tree.restore_workflow(user=signed_in(request), workflow=workflow)
    return toast(_changed(workflow), f"Restored {workflow.name}.")
