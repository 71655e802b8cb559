"""Folders, and moving workflows between them. A drag posts to the same address as the dialog."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from apps.projects.access import load, load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import posted, refusals_in, render_modal, toast
from apps.studio import folders
from apps.studio.models import Folder
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.ide.places import FolderForm, NamedInFolderForm, changed, renaming


def _load_folder(request: HttpRequest, project: str, pk: int) -> Folder:
    found = Folder.objects.select_related("project")
    return load(request.user, found, Role.DEVELOPER, pk=pk, project__name=project)


def moved(name: str, folder: Folder | None) -> HttpResponse:
    message = _("{name} is now in {folder}.") if folder else _("{name} is now at the top level.")
    return toast(changed(folder), message.format(name=name, folder=folder))


def new_folder(request: HttpRequest, project: str) -> HttpResponse:
    found, user = load_project(request.user, project, Role.DEVELOPER), signed_in(request)
    form = NamedInFolderForm(found, posted(request), initial=request.GET.dict())
    form.fields["folder"].label = _("Inside")
    if form.is_valid():
        name, parent = form.cleaned_data["name"], form.cleaned_data["folder"]
        with refusals_in(form):
            folder = folders.create_folder(user=user, project=found, name=name, parent=parent)
            return changed(folder)
    return render_modal(request, form, title=_("New folder"), submit=_("Create"))


def rename_folder(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    folder = _load_folder(request, project, pk)
    return renaming(request, folder.name, partial(folders.rename_folder, folder=folder))


def move_folder(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    folder = _load_folder(request, project, pk)
    title = _("Move {name}").format(name=folder.name)
    form = FolderForm(folder.project, posted(request), initial={"folder": folder.parent})
    if form.is_valid():
        with refusals_in(form):
            parent = form.cleaned_data["folder"]
            folders.move_folder(user=signed_in(request), folder=folder, parent=parent)
            return moved(folder.name, parent)
    return render_modal(request, form, title=title, submit=_("Move"))


def delete_folder(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    folder = _load_folder(request, project, pk)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            folders.delete_folder(user=signed_in(request), folder=folder)
            return toast(changed(), _("Deleted the folder {name}.").format(name=folder.name))
    title = _("Delete the folder {name}").format(name=folder.name)
    intro = _("Only the folder is deleted. What it holds moves up one level.")
    return render_modal(request, form, title=title, intro=intro, submit=_("Delete"), danger=True)


def move_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    form = FolderForm(workflow.project, posted(request), initial={"folder": workflow.folder_id})
    if form.is_valid():
        with refusals_in(form):
            folder = form.cleaned_data["folder"]
            folders.move_workflow(user=signed_in(request), workflow=workflow, folder=folder)
            return moved(workflow.name, folder)
    title = _("Move {name}").format(name=workflow.name)
    return render_modal(request, form, title=title, submit=_("Move"))
