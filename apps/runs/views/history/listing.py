"""The history of a project's runs. Every order and filter has an index, and nothing is counted."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from html import escape
from typing import Any

from django import forms
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext
from django.views.decorators.http import require_GET

from apps.errors import Refused
from apps.params.moments import local
from apps.params.times import parse_plan_time
from apps.projects.access import load_project
from apps.projects.models import Project
from apps.runs.models import Run, State, Trigger
from apps.runs.views.history.live import is_unchanged, paced, revision_of_runs, unchanged
from apps.runs.views.history.loading import number_in
from apps.runs.views.operations.pages import render_live

PAGE = 50
RARE = 1_000
RUN_STATES = [choice for choice in State.choices if choice[0] not in (State.QUEUED, State.PAUSED)]


class WordField(forms.ChoiceField):
    def to_python(self, value: object) -> str:
        return str(value or "").strip().lower()


class Filters(forms.Form):
    workflow = WordField(required=False)
    state = WordField(
        label=gettext_lazy("State"),
        choices=[("", gettext_lazy("Any state")), *RUN_STATES],
        required=False,
    )
    trigger = WordField(
        label=gettext_lazy("Trigger"),
        choices=[("", gettext_lazy("Any trigger")), *Trigger.choices],
        required=False,
    )

    def __init__(self, request: HttpRequest, project: Project) -> None:
        super().__init__(request.GET)
        self.zone = project.timezone
        self.chosen = number_in(request, "workflow") or 0
        self.workflows = project.workflows.order_by("name").values_list("pk", "name")
        known = self.workflows.filter(pk=self.chosen) if self.chosen else []
        self.fields["workflow"] = WordField(label=_("Workflow"), choices=known, required=False)
        for name, label in (("from", pgettext("date", "From")), ("to", pgettext("date", "To"))):
            widget = forms.TextInput({"placeholder": "yyyy-mm-dd", "size": 12})
            self.fields[name] = forms.CharField(label=label, required=False, widget=widget)

    def workflow_options(self) -> SafeString:
        """A widget would render a template for each of thousands."""
        offered = self.workflows.filter(Q(deleted_at=None) | Q(pk=self.chosen))
        options = (
            f'<option value="{pk}"{" selected" * (pk == self.chosen)}>{escape(name)}</option>'
            for pk, name in offered
        )
        return SafeString("".join(options))

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        for name in ("from", "to"):
            try:
                typed[name] = self._day(typed[name]) if typed.get(name) else None
            except Refused as refusal:
                self.add_error(name, str(refusal))
        if typed.get("from") and typed.get("to") and typed["from"] > typed["to"]:
            self.add_error("to", _("The last date is before the first. Swap them."))
        return typed

    def _day(self, text: str) -> datetime:
        moment = local(parse_plan_time(text, self.zone), self.zone)
        return datetime(moment.year, moment.month, moment.day, tzinfo=moment.tzinfo)


@dataclass(frozen=True)
class Page:
    runs: list[Run]
    has_newer: bool = False
    has_older: bool = False


def matching_runs(project: Project, workflow_id: int | None, **equal: str) -> QuerySet[Run]:
    """Runs of the project, or of one of its workflows, by `state` and `trigger` if given.

    Asked for a rare value in another index's order, SQLite would read every run to find none.
    """
    # Naming both the project and the workflow would mislead the query planner too.
    owned = Run.objects.filter(workflow=workflow_id) if workflow_id else project.runs.all()
    equal = {name: value for name, value in equal.items() if value}
    for name, value in equal.items():
        ids = list(project.runs.filter(**{name: value}).values_list("pk", flat=True)[:RARE])
        if len(ids) < RARE:
            return (owned if workflow_id else Run.objects).filter(pk__in=ids, **equal)
    return owned.filter(**equal)


def _matching(project: Project, typed: dict[str, Any]) -> QuerySet[Run]:
    # The form knows only this project's workflows.
    runs = matching_runs(project, typed["workflow"], state=typed["state"], trigger=typed["trigger"])
    if typed["from"]:
        runs = runs.filter(plan_time__gte=typed["from"])
    if typed["to"]:
        runs = runs.filter(plan_time__lte=typed["to"].replace(fold=1) + timedelta(1, 0, -1))
    return runs


def _page(runs: QuerySet[Run], edge: Run | None, *, newer: bool, by_plan_time: bool) -> Page:
    """The runs just beyond `edge`, newest first."""
    keys = ("plan_time", "pk") if by_plan_time else ("pk",)
    beyond = "gt" if newer else "lt"
    if edge:
        later = Q(**{f"pk__{beyond}": edge.pk})
        if by_plan_time:
            later |= ~Q(plan_time=edge.plan_time)
            later &= Q(**{f"plan_time__{beyond}e": edge.plan_time})
        runs = runs.filter(later)
    ordered = runs.order_by(*(key if newer else f"-{key}" for key in keys))
    ids = list(ordered.values_list("pk", flat=True)[: PAGE + 1])
    full = Run.objects.select_related("workflow", "created_by").defer(
        "given", "prompts", "workflow__draft", "workflow__eras"
    )
    found = full.annotate(parent_run_id=F("parent__run")).in_bulk(ids[:PAGE])
    shown: list[Run] = [found[pk] for pk in ids if pk in found]
    if newer:
        return Page(shown[::-1], has_newer=len(ids) > PAGE, has_older=True)
    return Page(shown, has_newer=edge is not None, has_older=len(ids) > PAGE)


@require_GET
@paced
def runs(request: HttpRequest, project: str) -> HttpResponse:
    found = load_project(request.user, project)
    form = Filters(request, found)
    page, by_plan_time = Page([]), False
    if form.is_valid():
        typed = form.cleaned_data
        by_plan_time = any(typed[name] for name in ("workflow", "from", "to"))
        after = number_in(request, "after")
        edge_id = after or number_in(request, "before")
        edge = found.runs.filter(pk=edge_id).first() if edge_id else None
        newer = bool(edge and after)
        page = _page(_matching(found, typed), edge, newer=newer, by_plan_time=by_plan_time)
    if is_unchanged(request, revision := revision_of_runs(page.runs)):
        return unchanged()
    context = {
        "revision": revision,
        "project": found,
        "form": form,
        "page": page,
        "by_plan_time": by_plan_time,
        "is_moving": any(run.state == State.RUNNING for run in page.runs),
    }
    return render_live(request, "runs", context, "history", revision)
