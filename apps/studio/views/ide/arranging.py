"""Creating, renaming, moving, deleting and restoring from the tree."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from apps.languages import listed
from apps.projects.access import load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import posted, refusals_in, render_form, render_modal, toast
from apps.studio import copies, tree
from apps.studio.models import Task, Workflow
from apps.studio.specs import Kind
from apps.studio.views.approvals.listing import deletion_waits
from apps.studio.views.ide.filing import moved
from apps.studio.views.ide.kinds import KIND_CHOICES, LOOKS
from apps.studio.views.ide.loading import load_task, load_workflow, refusing
from apps.studio.views.ide.places import NamedInFolderForm, NameForm, PlaceForm, changed, renaming


class TaskForm(PlaceForm, NameForm):
    kind = forms.TypedChoiceField(
        label=gettext_lazy("Kind"), choices=KIND_CHOICES, coerce=Kind, initial=Kind.SQL.value
    )


def new_workflow(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    form = NamedInFolderForm(found, posted(request), initial=request.GET.dict())
    if form.is_valid():
        with refusals_in(form):
            user = signed_in(request)
            return changed(tree.create_workflow(user=user, project=found, **form.cleaned_data))
    intro = _("A workflow holds tasks that share a schedule and run in order.")
    return render_modal(request, form, title=_("New workflow"), intro=intro, submit=_("Create"))


def new_task(request: HttpRequest, project: str) -> HttpResponse:
    found, user = load_project(request.user, project, Role.DEVELOPER), signed_in(request)
    form = TaskForm(found, posted(request), initial=request.GET.dict())
    if form.is_valid():
        name, kind = form.cleaned_data["name"], form.cleaned_data["kind"]
        with refusals_in(form):
            if place := form.place_for(kind):
                return changed(tree.create_task(user=user, workflow=place, name=name, kind=kind))
            folder = form.cleaned_data["folder"]
            return changed(
                tree.create_script(user=user, project=found, name=name, kind=kind, folder=folder)
            )
    title = _("New task") if request.GET.get("workflow") else _("New script")
    return render_form(request, "ide/_new_task.html", form, title=title, kinds=LOOKS)


def rename_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    return renaming(request, workflow.name, partial(tree.rename_workflow, workflow=workflow))


def rename_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    return renaming(request, task.name, partial(tree.rename_task, task=task))


def move_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """A drag posts here too, and its refusal opens the same dialog."""
    task = load_task(request, project, pk, Role.DEVELOPER)
    home = task.workflow
    form = PlaceForm(
        task.project, posted(request), initial={"workflow": home.pk, "folder": home.folder_id}
    )
    if form.is_valid():
        with refusals_in(form):
            place, folder = form.place_for(Kind(task.kind)), form.cleaned_data["folder"]
            tree.move_task(user=signed_in(request), task=task, workflow=place, folder=folder)
            if not place and (folder or home.solo):
                return moved(task.name, folder)
            if place:
                return toast(
                    changed(),
                    _("{name} is now in {workflow}.").format(name=task.name, workflow=place.name),
                )
            return toast(changed(), _("{name} is now on its own.").format(name=task.name))
    intro = _("The draft moves now. Production follows at the next Submit.")
    return render_modal(
        request, form, title=_("Move {name}").format(name=task.name), intro=intro, submit=_("Move")
    )


@require_POST
@refusing
def duplicate_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    return _copied(copies.duplicate_task(user=signed_in(request), task=task))


@require_POST
@refusing
def duplicate_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    return _copied(copies.duplicate_workflow(user=signed_in(request), workflow=workflow))


def _copied(copy: copies.Copy) -> HttpResponse:
    message = _("Made {name}, as a draft.")
    if copy.lost_secrets:
        message = _(
            "Made {name} without these secrets, which cannot be read: {secrets}. Set them again."
        )
    message = message.format(name=copy.made.name, secrets=listed(sorted(copy.lost_secrets)))
    if copy.shared_tables:
        shared = _("It still writes to {tables}, as the original does. Change that before it runs.")
        message += " " + shared.format(tables=listed(copy.shared_tables, 5))
    kind = "warning" if copy.lost_secrets or copy.shared_tables else "success"
    return toast(changed(copy.made), message, kind=kind)


@require_POST
@refusing
def delete_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER)
    if tree.delete_task(user=signed_in(request), task=task):
        return deletion_waits(task.name)
    message = _("Deleted {name}.").format(name=task.name)
    if task.submitted_in_id and not task.workflow.solo:
        message = _("Deleted {name}. It leaves production at the next Submit.").format(
            name=task.name
        )
    return toast(changed(), message, undo=reverse("ide_restore_task", args=[project, pk]))


@require_POST
@refusing
def delete_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    message = _("Deleted {name}.").format(name=workflow.name)
    if workflow.next_due:
        message = _("Deleted {name}. Its schedule has stopped.").format(name=workflow.name)
    if tree.delete_workflows(user=signed_in(request), workflows=[workflow]):
        return deletion_waits(workflow.name)
    return toast(changed(), message, undo=reverse("ide_restore_workflow", args=[project, pk]))


@require_POST
@refusing
def restore_task(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_task(request, project, pk, Role.DEVELOPER, deleted=True)
    was_in_production = task.workflow.version_id
    tree.restore_task(user=signed_in(request), task=task)
    return _restored(task, as_draft=bool(was_in_production and not task.workflow.version_id))


@require_POST
@refusing
def restore_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER, deleted=True)
    was_in_production = workflow.version_id
    tree.restore_workflow(user=signed_in(request), workflow=workflow)
    return _restored(workflow, as_draft=bool(was_in_production and not workflow.version_id))


def _restored(item: Task | Workflow, *, as_draft: bool) -> HttpResponse:
    if as_draft:
        message = _("Restored {name} as a draft. Submit it to put it back in production.")
    else:
        message = _("Restored {name}.")
    return toast(changed(item), message.format(name=item.name))
