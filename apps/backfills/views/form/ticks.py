"""The list to tick that each way of choosing downstream tasks offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from apps.backfills.request import MAX_TASKS, Selection
from apps.backfills.selection import Candidate, Reason, Selected
from apps.backfills.views.form.subject import submitted_named
from apps.projects.models import Role, User
from apps.studio.models import Task

LONG = 10
MOST_FOUND = 50


class Row(NamedTuple):
    id: int
    name: str
    ticked: bool
    depth: int = 0
    # Why it cannot be ticked.
    lock: str = ""


@dataclass(frozen=True)
class TickList:
    # The way of choosing that it serves.
    way: str
    # The attribute that ties its boxes to a hidden field.
    binding: str
    rows: list[Row]

    @property
    def words(self) -> dict[str, str]:
        """Its name, that of the box for all of it, and what shows if it is empty."""
        ways = {
            "list": (
                _("Downstream tasks"),
                _("All downstream tasks"),
                _("There are no downstream tasks to choose from."),
            ),
            "projects": (
                _("Projects"),
                _("All projects"),
                _("There are no projects to choose from."),
            ),
            "children": (
                _("Direct children"),
                _("All direct children"),
                _("There are no direct children to choose from."),
            ),
            "ends": (
                _("End points"),
                _("All end points"),
                _("There are no end points to choose from."),
            ),
        }
        return dict(zip(("label", "all", "none"), ways[self.way], strict=True))

    @property
    def is_long(self) -> bool:
        return len(self.rows) > LONG

    @property
    def left_off(self) -> int:
        return max(len(self.rows) - MAX_TASKS, 0)

    @property
    def markup(self) -> SafeString:
        # Joined here, because a template's loop is slow over thousands of rows.
        return SafeString("".join(map(self._item, self.rows[:MAX_TASKS])))

    def _item(self, row: Row) -> str:
        state = " checked" * row.ticked + " disabled" * bool(row.lock)
        lock = f'<span class="chip">{escape(_(row.lock))}</span>' if row.lock else ""
        return (
            f'<li data-key="{row.id}" style="--depth:{row.depth}"><label>'
            f'<input type="checkbox" {self.binding} value="{row.id}"{state}>'
            f'<span class="truncate">{escape(row.name)}</span>{lock}</label></li>'
        )


def tick_list(user: User, selection: Selection, selected: Selected, search: str) -> TickList | None:
    match selection.downstream:
        case "list":
            rows = [
                Row(c.id, _name(c, selected), c.ticked, c.level - 1, str(c.reason) * c.locked)
                for c in selected.candidates
            ]
            return TickList("list", 'data-out="unticked_ids"', rows)
        case "projects":
            rows = [Row(p.pk, p.name, p.pk in selection.project_ids) for p in selected.projects]
            return TickList("projects", 'data-in="project_ids"', rows)
        case "children":
            rows = list(_choosable(selected.children, selection, selected))
            return TickList("children", 'data-in="chosen_ids"', rows)
        case "ends":
            rows = _end_points(user, selection, selected, search)
            return TickList("ends", 'data-in="chosen_ids"', rows)
    return None


def _name(candidate: Candidate, selected: Selected) -> str:
    if candidate.project_name not in ("", selected.workflow.project.name):
        return f"{candidate.project_name} / {candidate.full_name}"
    return candidate.full_name.removeprefix(f"{selected.workflow.name}.")


def _choosable(
    candidates: list[Candidate], selection: Selection, selected: Selected
) -> Iterator[Row]:
    chosen = set(selection.chosen_ids)
    for each in candidates:
        lock = str(each.reason) if each.reason is Reason.NOT_YOURS else ""
        yield Row(each.id, _name(each, selected), each.id in chosen, lock=lock)


def _end_points(user: User, selection: Selection, selected: Selected, search: str) -> list[Row]:
    """Those that are chosen always show. A search also finds tasks that are not downstream."""
    chosen = set(selection.chosen_ids)
    rows = {row.id: row for row in _choosable(selected.candidates, selection, selected)}
    others = list(_operable(user, "").filter(pk__in=chosen - rows.keys()))
    if search:
        rows = {
            i: row for i, row in rows.items() if i in chosen or search.lower() in row.name.lower()
        }
        others += _operable(user, search).exclude(pk=selection.task_id or 0)[:MOST_FOUND]
    for task in others:
        rows.setdefault(task.pk, Row(task.pk, f"{task.submitted_in}.{task}", task.pk in chosen))
    return list(rows.values())


def _operable(user: User, search: str) -> QuerySet[Task]:
    tasks = submitted_named(search)
    if user.is_superuser:
        return tasks
    return tasks.filter(project__members__user=user, project__members__role__gte=Role.OPERATOR)
