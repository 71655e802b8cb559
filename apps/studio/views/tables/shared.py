"""The page of a project's atomic metrics and business filters, and their dialogs."""

from typing import Any, ClassVar

from django import forms
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET
from django_htmx.http import trigger_client_event

from apps.documents import digest_of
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
from apps.sources.models import DataSource
from apps.studio.following import Defined, load_shelves
from apps.studio.library import delete_shared, save_shared, where_used
from apps.studio.models import Task
from apps.tables.library import AtomicMetric, BusinessFilter, Shared
from apps.tables.logical.table import Table
from apps.tables.names import table_key

PAGE_SIZE = 100


def _code(example: str) -> forms.Textarea:
    return forms.Textarea(
        {"rows": 3, "class": "mono", "spellcheck": "false", "placeholder": example}
    )


class SharedForm(forms.Form):
    sort: ClassVar[type[Shared]]
    # The field that holds SQL.
    logic: ClassVar[str]

    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}),
    )
    description = forms.CharField(
        label=gettext_lazy("Description"), required=False, max_length=20_000
    )
    # Of what was stored when the dialog opened.
    digest = forms.CharField(required=False, widget=forms.HiddenInput)


class MetricForm(SharedForm):
    sort, logic = AtomicMetric, "expression"
    field_order = ("name", "table", "expression")

    table = forms.ChoiceField(label=gettext_lazy("Fact table"))
    expression = forms.CharField(
        label=gettext_lazy("Aggregate"), max_length=20_000, widget=_code("sum(amount)")
    )


class FilterForm(SharedForm):
    sort, logic = BusinessFilter, "condition"
    field_order = ("name", "condition")

    condition = forms.CharField(
        label=gettext_lazy("Condition"),
        max_length=20_000,
        widget=_code("status = 'paid'"),
        help_text=gettext_lazy("On the fields of whichever fact table a metric reads."),
    )


FORMS: dict[str, type[SharedForm]] = {form.sort.shelf: form for form in (MetricForm, FilterForm)}


@require_GET
def shared_metrics(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    shelves, users = load_shelves(found.pk), where_used(found)
    sought = request.GET.get("q", "").strip()
    matching = [
        each
        for each in (*shelves.atomic_metrics, *shelves.business_filters)
        if sought.casefold() in " ".join(each.model_dump().values()).casefold()
    ]
    page = Paginator(matching, PAGE_SIZE).get_page(request.GET.get("page"))
    rows: dict[str, list[tuple[Shared, list[Task]]]] = {shelf: [] for shelf in FORMS}
    for each in page:
        rows[each.shelf].append((each, users.get((each.shelf, each.name), [])))
    context = {"project": found, "page": page, "sought": sought, **rows}
    return render(request, "tables/shared.html", context)


def _form_for(shelf: str) -> type[SharedForm]:
    if shelf not in FORMS:
        raise Http404
    return FORMS[shelf]


def _stored(project: Project, shelf: str, name: str) -> dict[str, Any]:
    return dict(get_object_or_404(project.shared_objects, shelf=shelf, name=name).content)


def _fact_tables(project: Project) -> list[tuple[Table, str]]:
    """Each one that a metric can read, with its dialect. Facts come first."""
    sources = DataSource.objects.usable_in(project.pk).in_bulk()
    found = [
        (settings.table, sources[settings.source_id].dialect)
        for settings in Defined(project.pk).settings.values()
        if settings.table and settings.table.name and settings.source_id in sources
    ]
    return sorted(found, key=lambda each: (each[0].kind != "fact", each[0].name))


def _check(shared: Shared, logic: str, tables: list[tuple[Table, str]]) -> None:
    """It must be right in the dialect of one table that it could be used on."""
    from apps.tables.logical.problems import check_shared

    if isinstance(shared, AtomicMetric):
        tables = [each for each in tables if table_key(each[0].name) == table_key(shared.table)]
    causes = []
    for dialect in sorted({dialect for _table, dialect in tables}) or ["duckdb"]:
        try:
            return check_shared(shared, dialect)
        except Refused as refusal:
            causes.append(str(refusal))
    raise Refused(Problem(causes[0], name=logic))


def _changed(message: str, **detail: object) -> HttpResponse:
    response = trigger_client_event(toast(close_modal(), message), "shared-saved", detail)
    return trigger_client_event(response, "draft-changed")


def edit_shared(request: HttpRequest, project: str, shelf: str) -> HttpResponse:
    """The name is in the query, as it may hold any character. Without one, this makes a new one."""
    found, was = load_project(request.user, project, Role.DEVELOPER), request.GET.get("name")
    form_class = _form_for(shelf)
    stored = _stored(found, shelf, was) if was else {}
    form = form_class(posted(request), initial=stored | {"digest": digest_of(stored)})
    tables = _fact_tables(found)
    if isinstance(choice := form.fields.get("table"), forms.ChoiceField):
        names = [*(table.name for table, _dialect in tables), stored.get("table")]
        choice.choices = {name: name for name in names if name}
    if form.is_valid():
        with refusals_in(form):
            typed = dict(form.cleaned_data)
            if typed.pop("digest") not in ("", digest_of(stored)):
                form.data = {**request.POST.dict(), "digest": digest_of(stored)}
                message = _("Somebody has just changed this to: {text}. Save again to replace it.")
                raise Refused(message.format(text=stored.get(form.logic)))
            shared = form.sort.checked(typed)
            _check(shared, form.logic, tables)
            save_shared(user=signed_in(request), project=found, shared=shared, was=was or None)
            saved = _("Saved {name}.").format(name=shared.name)
            return _changed(saved, shelf=shelf, name=shared.name, isNew=not was)
    context = {
        "project": found,
        "was": was,
        "is_metric": form_class is MetricForm,
        "users": where_used(found).get((shelf, was), []) if was else [],
        "tables": [table for table, _dialect in tables if table.kind == "fact"][:20],
    }
    return render_form(request, "tables/shared_form.html", form, **context)


def remove_shared(request: HttpRequest, project: str, shelf: str) -> HttpResponse:
    found, name = load_project(request.user, project, Role.DEVELOPER), request.GET.get("name", "")
    field = _form_for(shelf).logic
    logic = _stored(found, shelf, name)[field]
    form = forms.Form(posted(request))
    if form.is_valid():
        with refusals_in(form):
            delete_shared(user=signed_in(request), project=found, shelf=shelf, name=name)
            return _changed(_("Deleted {name}.").format(name=name))
    title = _("Delete {name}?").format(name=name)
    return render_modal(request, form, title=title, intro=logic, submit=_("Delete"), danger=True)
