"""What the canvas changes in a draft. All but the dialog take and give JSON."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event
from pydantic import ValidationError

from apps.documents import Document, as_json, explain
from apps.errors import Refused
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import close_modal, posted, refusals_in, render_form
from apps.studio import drafts, tree
from apps.studio.models import Task, Workflow
from apps.studio.specs import Edge, Kind
from apps.studio.views.canvas.loading import task_in_query
from apps.studio.views.ide.kinds import KIND_CHOICES, LOOKS
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.ide.places import NameForm
from apps.transactions import writes

View = Callable[[HttpRequest, str, int], HttpResponse]


class Edit(Document):
    task: int
    edge: Edge | None = None

    @property
    def needed_edge(self) -> Edge:
        if self.edge is None:
            raise Refused(_("The request does not say which edge it means."))
        return self.edge


def edit_view(change: Callable[[User, Task, Edit], Edit]) -> View:
    """The answer is the edit that the opposite view needs to undo this one."""

    @require_POST
    @wraps(change)
    def view(request: HttpRequest, project: str, pk: int) -> HttpResponse:
        workflow = load_workflow(request, project, pk, Role.DEVELOPER)
        try:
            edit = Edit.model_validate_json(request.body)
            task = workflow.tasks.filter(pk=edit.task).first()
            if task is None:
                raise Refused(_("That task is no longer in this workflow."))
            return JsonResponse(as_json(change(signed_in(request), task, edit)))
        except ValidationError as invalid:
            message = explain(invalid.errors()[0]).message
        except Refused as refusal:
            message = str(refusal)
        return JsonResponse({"message": message}, status=422)

    return view


@edit_view
def delete_task(user: User, task: Task, edit: Edit) -> Edit:
    tree.delete_task(user=user, task=task)
    return edit


@edit_view
def restore_task(user: User, task: Task, edit: Edit) -> Edit:
    tree.restore_task(user=user, task=task)
    return edit


@edit_view
def add_edge(user: User, task: Task, edit: Edit) -> Edit:
    if task.deleted_at:
        raise Refused(_("{name} was deleted. Restore it first.").format(name=task.name))
    drafts.add_edge(user=user, task=task, edge=edit.needed_edge)
    return edit


@edit_view
def remove_edge(user: User, task: Task, edit: Edit) -> Edit:
    named = edit.needed_edge
    stored = {(edge.task_id, edge.previous): edge for edge in task.settings.after}
    drafts.remove_edge(user=user, task=task, upstream_id=named.task_id, previous=named.previous)
    return Edit(task=task.pk, edge=stored.get((named.task_id, named.previous), named))


class NewTaskForm(NameForm):
    kind = forms.ChoiceField(label=gettext_lazy("Kind"), choices=KIND_CHOICES)
    child = forms.ModelChoiceField(
        Workflow.objects.none(),
        required=False,
        label=gettext_lazy("Starts"),
        empty_label=gettext_lazy("Choose a workflow"),
    )

    def __init__(self, data: Any, workflow: Workflow) -> None:
        super().__init__(data, initial={"kind": Kind.SQL.value})
        others = workflow.project.workflows.filter(deleted_at=None).exclude(pk=workflow.pk)
        self.fields["child"].queryset = others.only("name", "project").order_by("name")  # type: ignore[attr-defined]


@writes
def _create(user: User, workflow: Workflow, fields: dict[str, Any], after: Task | None) -> Task:
    kind = Kind(fields["kind"])
    task = tree.create_task(user=user, workflow=workflow, name=fields["name"], kind=kind)
    if kind is Kind.SUBWORKFLOW and fields["child"]:
        drafts.change_task_settings(user=user, task=task, changes={"child_id": fields["child"].pk})
    if after:
        drafts.add_edge(user=user, task=task, edge=Edge(task_id=after.pk))
    return task


def add_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    after = task_in_query(request, workflow, "after")
    form = NewTaskForm(posted(request), workflow)
    if form.is_valid():
        with refusals_in(form):
            task = _create(signed_in(request), workflow, form.cleaned_data, after)
            added = {"id": task.pk, "workflow": workflow.pk}
            response = trigger_client_event(close_modal(), "task-added", added)
            return trigger_client_event(response, "draft-changed")
    return render_form(request, "canvas/add_task.html", form, after=after, kinds=LOOKS)
