"""The dialogs that share a source with another project, and end that."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.projects.access import load_project, signed_in
from apps.projects.models import Project, Role
from apps.projects.views.responses import posted, refusals_in, render_form, render_modal
from apps.sources.models import Share
from apps.sources.sharing import share, unshare
from apps.sources.views.editing import back_to_sources, own_source
from apps.sources.views.usage import tasks_using


class ShareForm(forms.Form):
    project = forms.ModelChoiceField(
        Project.objects.none(),
        label=gettext_lazy("Share with"),
        empty_label=None,
        help_text=gettext_lazy("These are the projects in which you are an admin."),
    )


def source_share(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    source, user = own_source(request, project, pk), signed_in(request)
    shares = list(source.shares.select_related("project").order_by("project__name"))
    choices = Project.objects.open_to(user, Role.ADMIN).exclude(
        pk__in=[source.project_id, *(each.project_id for each in shares)]
    )
    form = ShareForm(posted(request))
    form.fields["project"].queryset = choices  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_in(form):
            share(user=user, source=source, project=form.cleaned_data["project"])
            return back_to_sources(request, project, _("Shared."))
    return render_form(
        request,
        "sources/sharing.html",
        form,
        source=source,
        shares=shares,
        readable=set(Project.objects.open_to(user).values_list("pk", flat=True)),
        has_choices=choices.exists(),
    )


def source_unshare(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """Either side may end it."""
    here = load_project(request.user, project, Role.ADMIN)
    ours = Share.objects.filter(project=here) | Share.objects.filter(source__project=here)
    found = get_object_or_404(ours, pk=pk)
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            user = signed_in(request)
            unshare(user=user, source=found.source, project=found.project, find_users=tasks_using)
            return back_to_sources(request, project, _("It is no longer shared."))
    return render_modal(
        request,
        form,
        title=_("Stop sharing {name}?").format(name=found.source.name),
        intro=_("The project that it is shared with can no longer use it, even to rerun old runs."),
        submit=_("Stop sharing"),
        danger=True,
    )
