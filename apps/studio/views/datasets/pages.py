"""A project's datasets: the list, with one of them open beside it."""

from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from django_htmx.http import trigger_client_event

from apps.errors import Refused
from apps.projects.access import load_project, signed_in
from apps.projects.models import Project, Role, User
from apps.projects.views import responses
from apps.studio import library
from apps.studio.dataset_rows import preview
from apps.studio.following import load_shelves
from apps.studio.submit import lock_project
from apps.studio.views.dataflows.editor import as_grid
from apps.studio.views.datasets.form import DatasetForm, revision_of
from apps.studio.views.ide.loading import refusing
from apps.tables.library import Dataset
from apps.transactions import writes

PAGE = 100


def _named(request: HttpRequest, project: Project) -> Dataset:
    if dataset := library.find_dataset(project, request.GET.get("name", "").replace("\0", "")):
        return dataset
    raise Http404(_("This dataset was renamed or deleted."))


@require_GET
def datasets(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    every, users = load_shelves(found.pk).datasets, library.where_used(found)
    words = request.GET.get("q", "").strip().casefold()
    matching = [d for d in every if words in f"{d.name}\n{d.table}\n{d.description}".casefold()]
    page = Paginator(matching, PAGE).get_page(request.GET.get("page"))
    shown = next((d for d in every if d.name == request.GET.get("name")), page[0] if page else None)
    context = {
        "project": found,
        "has_any": bool(every),
        "page": page,
        "shown": shown,
        "users": users.get((Dataset.shelf, shown.name), []) if shown else [],
    }
    return render(request, "datasets/page.html", context)


@writes
def _save(user: User, project: Project, form: DatasetForm, was: str | None) -> None:
    lock_project(project.pk)
    if was and revision_of(library.find_dataset(project, was)) != form.cleaned_data["revision"]:
        raise Refused(
            _("Somebody changed this dataset meanwhile. Copy what you typed, and open it again.")
        )
    library.save_shared(user=user, project=project, shared=form.dataset(), was=was)


def edit(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    old = _named(request, found) if "name" in request.GET else None
    form = DatasetForm(responses.posted(request), found, old, request.GET)
    if form.is_valid():
        with responses.refusals_in(form):
            _save(signed_in(request), found, form, old.name if old else None)
            saved = {"name": form.dataset().name}
            if task := request.GET.get("task"):
                event = saved | {"task": task}
                return trigger_client_event(responses.close_modal(), "dataset-saved", event)
            url = f"{reverse('datasets', args=[project])}?{urlencode(saved)}"
            return responses.go_to(request, url, _("Saved."))
    users = library.where_used(found).get((Dataset.shelf, old.name), []) if old else []
    return responses.render_form(
        request, "datasets/form.html", form, project=found, old=old, users=users
    )


def delete(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    name, form = _named(request, found).name, Form(responses.posted(request))
    if form.is_valid():
        with responses.refusals_in(form):
            library.delete_shared(
                user=signed_in(request), project=found, shelf=Dataset.shelf, name=name
            )
            return responses.go_to(request, reverse("datasets", args=[project]), _("Deleted."))
    return responses.render_modal(
        request,
        form,
        title=_("Delete {name}?").format(name=name),
        intro=_("Only the dataset goes. Tables and their rows stay."),
        submit=_("Delete"),
        danger=True,
    )


@require_GET
@refusing
def rows(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project, Role.DEVELOPER)
    return as_grid(preview(found, _named(request, found)))
