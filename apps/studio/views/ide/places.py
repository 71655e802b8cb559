"""What the tree's dialogs share: the fields that say where a thing goes, and their answer."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused
from apps.projects.access import signed_in
from apps.projects.models import Project
from apps.projects.views.responses import close_modal, posted, refusals_in, render_modal
from apps.studio.models import Folder, Task, Workflow
from apps.studio.specs import Kind
from apps.studio.views.ide.kinds import LOOKS


class NameForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True}),
    )


class FolderForm(forms.Form):
    folder = forms.ModelChoiceField(
        Folder.objects.none(),
        label=gettext_lazy("Folder"),
        required=False,
        empty_label=gettext_lazy("None: the top level"),
        error_messages={"invalid_choice": gettext_lazy("That folder is gone. Choose another.")},
    )

    def __init__(self, project: Project, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        field = self.fields["folder"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = project.folders.order_by("path")


class NamedInFolderForm(FolderForm, NameForm):
    pass


class PlaceForm(FolderForm):
    """A workflow, or else a folder for a script on its own."""

    workflow = forms.ModelChoiceField(
        Workflow.objects.none(),
        label=gettext_lazy("Workflow"),
        required=False,
        empty_label=gettext_lazy("None: a script on its own"),
    )
    field_order = ["workflow", "folder"]

    def __init__(self, project: Project, *arguments: Any, **options: Any) -> None:
        super().__init__(project, *arguments, **options)
        field = self.fields["workflow"]
        assert isinstance(field, forms.ModelChoiceField)
        kept = project.workflows.filter(deleted_at=None, solo=False)
        field.queryset = kept.defer("draft", "eras", "editor_ids").order_by("name")

    def place_for(self, kind: Kind) -> Workflow | None:
        workflow: Workflow | None = self.cleaned_data["workflow"]
        if workflow is None and not LOOKS[kind].alone:
            message = _("A {label} task belongs in a workflow. Choose one.").format(
                label=LOOKS[kind].label.lower()
            )
            raise Refused(Problem(message, name="workflow"))
        return workflow


def changed(opening: Task | Workflow | Folder | None = None) -> HttpResponse:
    response = trigger_client_event(close_modal(), "draft-changed")
    if opening:
        trigger_client_event(response, f"open-{type(opening).__name__.lower()}", {"id": opening.pk})
    return response


def renaming(request: HttpRequest, old_name: str, rename: Callable[..., object]) -> HttpResponse:
    """The dialog. `rename` is a service that lacks only `user` and `name`."""
    form = NameForm(posted(request), initial={"name": old_name})
    if form.is_valid():
        with refusals_in(form):
            rename(user=signed_in(request), name=form.cleaned_data["name"])
            return changed()
    title = _("Rename {name}").format(name=old_name)
    return render_modal(request, form, title=title, submit=_("Rename"))
