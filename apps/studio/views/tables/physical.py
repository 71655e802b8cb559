"""What a draft would do to its physical table, and confirming it."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import close_modal, toast
from apps.sources.models import DataSource
from apps.studio.changes import SETTINGS
from apps.studio.models import Task, Workflow
from apps.studio.specs import Kind
from apps.studio.table_approvals import approve, removed_columns
from apps.studio.table_checks import table_changes
from apps.studio.views.tables.loading import load_table_task
from apps.studio.world import World
from apps.tables.logical.changes import Change, approvals

# After this long, a dialog stops asking sources. A run still stops at an unconfirmed change.
ASKING_SECONDS = 10


@dataclass(frozen=True)
class Step:
    change: Change
    # What its checkbox sends. It holds for one definition and one connection.
    value: str
    is_confirmed: bool
    # Not so for a stray column, which may simply stay.
    is_required: bool


@dataclass
class Alteration:
    task: Task
    development: bool = False
    steps: list[Step] = field(default_factory=list)
    # Why the source could not tell.
    unknown: str = ""

    @property
    def open_steps(self) -> list[Step]:
        return [s for s in self.steps if s.change.needs_confirming and not s.is_confirmed]

    def unconfirmed(self, ticks: Collection[str]) -> list[Problem]:
        message = _("{task} needs your confirmation: {change}")
        return [
            Problem(message.format(task=self.task.name, change=step.change), name="confirm")
            for step in self.open_steps
            if step.is_required and step.value not in ticks
        ]

    def confirm(self, user: User, ticks: Collection[str]) -> None:
        if keys := [step.change.key for step in self.open_steps if step.value in ticks]:
            approve(user=user, task=self.task, keys=keys, development=self.development)


def alteration_of(
    task: Task, production: World, *, development: bool = False, ask: bool = True
) -> Alteration:
    found, settings = Alteration(task, development), task.settings
    if not (settings.table and settings.source_id):
        found.unknown = _("This task is not defined yet. Open it, and fill it in.")
        return found
    changes: list[Change] = []
    try:
        if not ask:
            raise Refused(_("The source was too slow to ask about every table."))
        changes = table_changes(task, development=development)
    except Refused as refusal:
        found.unknown = refusal.problems[0].message
    removed = [] if development else removed_columns(task.pk, settings, production)
    removed_keys = {change.key for change in removed}
    stored = approvals(task.project_id, settings.source_id, settings.table, development)
    approved = set(stored.values_list("change", flat=True))
    for key, change in {change.key: change for change in (*changes, *removed)}.items():
        value = f"{task.pk}:{development:d}:{settings.table.digest}:{key}"
        is_required = change.action != "drop" or key in removed_keys
        found.steps.append(Step(change, value, change.is_allowed(approved), is_required))
    return found


def alterations_in(workflow: Workflow, keys: Iterable[str]) -> list[Alteration]:
    """Of the logical tables among these changes to a workflow."""
    ids = [key for key in keys if key != SETTINGS]
    tasks = workflow.tasks.filter(pk__in=ids, kind=Kind.TABLE, deleted_at=None).order_by("name")
    production, until = World(), time.monotonic() + ASKING_SECONDS
    return [alteration_of(task, production, ask=time.monotonic() < until) for task in tasks]


def physical_table(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    task = load_table_task(request, project, pk, Role.DEVELOPER)
    source = DataSource.objects.filter(pk=task.settings.source_id or 0).first()
    connections = (False, True) if source and source.has_development else (False,)
    alterations = [alteration_of(task, World(), development=each) for each in connections]
    ticks = set(request.POST.getlist("confirm"))
    offered = {step.value for each in alterations for step in each.open_steps}
    refusal = ""
    if request.method == "POST":
        if ticks and ticks <= offered:
            for alteration in alterations:
                alteration.confirm(signed_in(request), ticks)
            return toast(close_modal(), _("Confirmed. The table's next run makes the change."))
        refusal = (
            _("The table changed while you were looking. Check the list, then confirm.")
            if ticks
            else _("Tick the changes to confirm.")
        )
    context = {"task": task, "alterations": alterations, "offered": offered, "refusal": refusal}
    return render(request, "tables/physical.html", context, status=422 if refusal else 200)
