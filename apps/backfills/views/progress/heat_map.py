"""A window on a backfill's tasks by its dates. Its cost does not grow with the backfill."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from django.core.paginator import Page, Paginator
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.backfills.calendars import Calendar
from apps.backfills.models import Backfill, Group, Step
from apps.backfills.views.progress.loading import visible_tasks
from apps.backfills.views.progress.standing import causes, counts_in_words, telling_state
from apps.projects.templatetags.ui import state_badge
from apps.runs.excerpts import portion_in
from apps.runs.models import Instance
from apps.runs.views.operations.grid import cell_end
from apps.runs.views.operations.pages import search_text
from apps.studio.models import Workflow
from apps.studio.schedules.clock import DAY

TASKS = 100
DATES = 33


@dataclass
class Cell:
    states: Counter[str] = field(default_factory=Counter)
    instance_id: int = 0
    dry: bool = False
    marked: bool = False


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
        self._slot_days: dict[tuple[Calendar, date], bool] = {}
        self.text, self.only_troubled = search_text(request), "troubled" in request.GET

    @cached_property
    def _added_cells(self) -> set[tuple[int, date]]:
        return {(pk, run.business_date) for run in self.blueprint.added for pk in run.task_ids}

    @cached_property
    def _joint(self) -> Instance | None:
        return None if self.added else self.backfill.joint_instance()

    @cached_property
    def _joint_cells(self) -> dict[tuple[int, date], Cell]:
        """Every date that the one instance stands for shows it."""
        if (joint := self._joint) is None:
            return {}
        cell = Cell(Counter([joint.state]), joint.pk, joint.dry_run, joint.marked)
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
        wanted = {pk for pk, name in self._visible.items() if text in name.casefold()}
        if self.added:
            wanted &= {pk for pk, _ in self._added_cells}
        if self.only_troubled:
            wanted &= set(self._troubled.values_list("task", flat=True).distinct())
        ordered = [pk for pk in self._visible if pk in wanted]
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
            markup = self._row(pk, project, [(day, cells.get((pk, day))) for day in days])
            lines.append(Line(pk, name, "" if home == name else home, project, markup))
        return lines

    def _row(self, task_id: int, project: str, cells: list[tuple[date, Cell | None]]) -> SafeString:
        """Written here, because a template is slow over thousands of cells."""
        own = self.backfill.project.name
        page, panel = (
            escape(reverse(view, args=[project, 0])).rpartition("0")
            for view in ("instance", "instance_panel")
        )
        listing = escape(reverse("backfill_task", args=[own, self.backfill.pk, task_id]))
        row = []
        for day, cell in cells:
            if cell is None:
                row.append(self._without_instance(task_id, day))
            elif cell.states.total() == 1:
                pk, [state] = cell.instance_id, cell.states
                opens = f'data-instance="{pk}"'
                if project != own:
                    opens = f'data-beside="{panel[0]}{pk}{panel[2]}"'
                row.append(f'<td><a href="{page[0]}{pk}{page[2]}" {opens} tabindex="-1"')
                row.append(cell_end(state, cell.dry, cell.marked))
            else:
                url = f"{listing}?date={day}"
                words = escape(counts_in_words(cell.states))
                badge = state_badge(telling_state(cell.states), dry=cell.dry, icon_only=True)
                row.append(
                    f'<td><a href="{url}" data-beside="{url}" class="several" tabindex="-1" '
                    f'title="{words}" aria-label="{words}">{badge}</a></td>'
                )
        return SafeString("".join(row))

    def _without_instance(self, task_id: int, day: date) -> str:
        if not self._has_slot(task_id, day):
            return format_html('<td title="{}"></td>', _("No slot"))
        if self.added or task_id == self.blueprint.joint_id:
            is_made = self.backfill.added_made
        else:
            number, position = self.blueprint.places[day]
            is_made = position < self._made[number]
        if is_made:
            return format_html('<td class="spared" title="{}"></td>', _("Left as it was"))
        words = _("Not run") if self.backfill.stopped else _("Not begun")
        return format_html('<td class="unmade" title="{}"></td>', words)

    def _has_slot(self, task_id: int, day: date) -> bool:
        if self.added:
            return (task_id, day) in self._added_cells
        calendar = self.blueprint.parts[self.blueprint.selected[task_id]].calendar
        if (known := self._slot_days.get((calendar, day))) is None:
            ticks = (tick for _, tick in calendar.between(day, day))
            known = any(self.blueprint.takes(calendar, tick) for tick in ticks)
            self._slot_days[calendar, day] = known
        return known


def _cells(steps: QuerySet[Step], task_ids: list[int]) -> dict[tuple[int, date], Cell]:
    instances = Instance.objects.filter(run__in=steps.values("run"), task__in=task_ids)
    rows = instances.values_list("task", "run__step__business_date", "state", "dry_run", "marked")
    cells: dict[tuple[int, date], Cell] = defaultdict(Cell)
    for task_id, day, state, dry, marked, count, pk in rows.annotate(Count("pk"), Min("pk")):
        cell = cells[task_id, day]
        cell.states[state] += count
        cell.instance_id, cell.dry, cell.marked = pk, dry, marked
    return cells
