"""A window on a backfill's tasks by its dates. Its cost does not grow with the backfill."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.backfills.calendars import Due
from apps.backfills.models import Backfill, Group, Step
from apps.backfills.views.progress.loading import visible_tasks
from apps.backfills.views.progress.standing import causes, counts_in_words, telling_state
from apps.projects.templatetags.ui import state_badge
from apps.runs.excerpts import portion_in
from apps.runs.models import Instance
from apps.runs.views.operations.grid import cell_end
from apps.runs.views.operations.links import address_around
from apps.runs.views.operations.pages import search_text
from apps.studio.models import Workflow
from apps.studio.schedules.clock import DAY

TASKS = 100
DATES = 33


class Alike(NamedTuple):
    """The instances of one cell that look the same."""

    state: str
    dry: bool
    marked: bool
    number: int
    first_id: int


Cells = dict[tuple[int, date], list[Alike]]


@dataclass
class Column:
    business_date: date
    # Counted from 1, and only where there are several.
    group: int | None
    starts_group: bool

    @property
    def plan_date(self) -> date:
        return self.business_date + DAY


@dataclass
class Line:
    task_id: int
    name: str
    home: str
    project: str
    cells: SafeString


class HeatMap:
    """Of the chosen dates, or with `added`, of the slots that were added outside them."""

    def __init__(
        self,
        request: HttpRequest,
        backfill: Backfill,
        groups: list[Group],
        readable: dict[int, str],
        *,
        added: bool,
    ) -> None:
        self.request, self.backfill, self.readable, self.added = request, backfill, readable, added
        self.blueprint = backfill.blueprint
        self._made = {group.number: group.made for group in groups}
        self.text, self.only_troubled = search_text(request), "troubled" in request.GET
        self._no_slot = format_html('<td title="{}"></td>', _("No slot"))
        # Thousands of cells look alike.
        self._cell_end, self._several_end = cache(cell_end), cache(_several_end)
        self._empty_on_dates = cache(self._empty_on)

    @cached_property
    def _added_cells(self) -> set[tuple[int, date]]:
        return {(pk, run.business_date) for run in self.blueprint.added for pk in run.task_ids}

    @cached_property
    def _joint(self) -> Instance | None:
        return None if self.added else self.backfill.joint_instance()

    @cached_property
    def _joint_cells(self) -> Cells:
        """Every date that the one instance stands for shows it."""
        if (joint := self._joint) is None:
            return {}
        cell = [Alike(joint.state, joint.dry_run, joint.marked, 1, joint.pk)]
        return {
            (joint.task_id, day): cell for day in portion_in(joint.run.plan, joint.task_id).dates
        }

    @cached_property
    def _troubled(self) -> QuerySet[Instance]:
        found = causes(self.backfill).filter(project__in=self.readable)
        return found.filter(run__step__group__isnull=self.added)

    @cached_property
    def _visible(self) -> dict[int, str]:
        return visible_tasks(self.backfill, self.readable)

    @property
    def hidden_count(self) -> int:
        return len(self.blueprint.selected) - len(self._visible)

    @cached_property
    def tasks(self) -> Page[int]:
        text = self.text.casefold()
        ordered = [pk for pk, name in self._visible.items() if text in name.casefold()]
        if self.added:
            added = {pk for pk, _day in self._added_cells}
            ordered = [pk for pk in ordered if pk in added]
        if self.only_troubled:
            troubled = set(self._troubled.values_list("task", flat=True).distinct())
            ordered = [pk for pk in ordered if pk in troubled]
        return Paginator(ordered, TASKS).get_page(self.request.GET.get("page"))

    @cached_property
    def dates(self) -> Page[date]:
        days = {day for _, day in self._added_cells} if self.added else set(self.blueprint.dates)
        if self.only_troubled:
            troubled = self._troubled.filter(task__in=list(self.tasks))
            found = set(troubled.values_list("run__step__business_date", flat=True).distinct())
            if self._joint and troubled.filter(pk=self._joint.pk).exists():
                found |= {day for _task_id, day in self._joint_cells}
            days &= found
        ordered = sorted(days, reverse=self.blueprint.request.order == "desc")
        return Paginator(ordered, DATES).get_page(self.request.GET.get("dates"))

    def page_with(self, day: date) -> int | None:
        """The unfiltered page of dates that shows this one, if there are several."""
        dates = self.blueprint.dates
        return dates.index(day) // DATES + 1 if len(dates) > DATES else None

    @cached_property
    def columns(self) -> list[Column]:
        if self.added or len(self.blueprint.groups) == 1:
            return [Column(day, None, starts_group=False) for day in self.dates]
        numbers = [self.blueprint.places[day][0] + 1 for day in self.dates]
        return [
            Column(day, number, starts_group=number != before)
            for day, number, before in zip(self.dates, numbers, [0, *numbers], strict=False)
        ]

    @cached_property
    def lines(self) -> list[Line]:
        blueprint, task_ids, days = self.blueprint, list(self.tasks), list(self.dates)
        workflow_ids = {blueprint.selected[pk] for pk in task_ids}
        steps = self.backfill.steps.filter(
            business_date__in=days, workflow__in=workflow_ids, group__isnull=self.added
        )
        cells = _cells(steps, task_ids) | self._joint_cells
        homes = dict(Workflow.objects.filter(pk__in=workflow_ids).values_list("pk", "name"))
        lines = []
        for pk in task_ids:
            name, workflow_id = self._visible[pk], blueprint.selected[pk]
            project = self.readable[blueprint.parts[workflow_id].project_id]
            home = homes[workflow_id] if workflow_id != self.backfill.workflow_id else ""
            if project != self.backfill.project.name:
                home = f"{project} / {home}"
            markup = self._row(pk, project, cells)
            lines.append(Line(pk, name, "" if home == name else home, project, markup))
        return lines

    def _row(self, task_id: int, project: str, cells: Cells) -> SafeString:
        """Written here, because a template is slow over thousands of cells."""
        page, panel = address_around("instance", project), address_around("instance_panel", project)
        is_here, row = project == self.backfill.project.name, []
        for day, empty in zip(self.dates.object_list, self._empty_row(task_id), strict=True):
            match cells.get((task_id, day)):
                case None:
                    row.append(empty)
                case [(state, dry, marked, 1, pk)]:
                    opens = f'data-instance="{pk}"'
                    if not is_here:
                        opens = f'data-beside="{panel[0]}{pk}{panel[1]}"'
                    row.append(f'<td><a href="{page[0]}{pk}{page[1]}" {opens} tabindex="-1"')
                    row.append(self._cell_end(state, dry, marked))
                case several:
                    row.append(self._several(task_id, day, several))
        return SafeString("".join(row))

    def _several(self, task_id: int, day: date, cell: list[Alike]) -> str:
        states: Counter[str] = Counter()
        for alike in cell:
            states[alike.state] += alike.number
        start, end = address_around("backfill_task", self.backfill.project.name, self.backfill.pk)
        url = f"{start}{task_id}{end}?date={day}"
        ending = self._several_end(tuple(states.items()), all(alike.dry for alike in cell))
        return f'<td><a href="{url}" data-beside="{url}" class="several" tabindex="-1"{ending}'

    def _empty_row(self, task_id: int) -> list[str]:
        """What its cells show where they have no instance."""
        if self.added:
            empty = self._empty(self.backfill.added_made)
            return [
                empty if (task_id, day) in self._added_cells else self._no_slot
                for day in self.dates
            ]
        due = self.blueprint.by_days(self.blueprint.part_of(task_id).calendar)
        return self._empty_on_dates(due, task_id == self.blueprint.joint_id)

    def _empty_on(self, due: Due, is_joint: bool) -> list[str]:
        with_slots, row = {day for day, _tick in self.blueprint.taken(due, list(self.dates))}, []
        for day in self.dates:
            number, position = self.blueprint.places[day]
            is_made = self.backfill.added_made if is_joint else position < self._made[number]
            row.append(self._empty(is_made) if day in with_slots else self._no_slot)
        return row

    def _empty(self, is_made: bool) -> str:
        if is_made:
            return format_html('<td class="spared" title="{}"></td>', _("Left as it was"))
        words = _("Not run") if self.backfill.stopped else _("Not begun")
        return format_html('<td class="unmade" title="{}"></td>', words)


def _several_end(counts: tuple[tuple[str, int], ...], dry: bool) -> str:
    states = dict(counts)
    words = escape(counts_in_words(states))
    badge = state_badge(telling_state(states), dry=dry, icon_only=True)
    return f' title="{words}" aria-label="{words}">{badge}</a></td>'


def _cells(steps: QuerySet[Step], task_ids: list[int]) -> Cells:
    instances = Instance.objects.filter(run__in=steps.values("run"), task__in=task_ids)
    rows = instances.values_list("task", "run__step__business_date", "state", "dry_run", "marked")
    cells: Cells = {}
    for task_id, day, *alike in rows.annotate(Count("pk"), Min("pk")):
        cells.setdefault((task_id, day), []).append(Alike(*alike))
    return cells
