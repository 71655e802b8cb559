"""The list that `?` shows."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from apps.projects.access import load_project


def _groups() -> dict[str, list[tuple[str, str]]]:
    """Spaces part the keys. The page writes Mod as Ctrl or ⌘."""
    return {
        _("Everywhere"): [
            ("Mod K", _("Find anything")),
            ("?", _("Show this list")),
            ("Esc", _("Close a dialog, menu or panel")),
        ],
        _("Editor"): [
            ("Mod Enter", _("Run")),
            ("Mod Shift Enter", _("Run the selection or the statement")),
            ("Mod Shift E", _("Explain the query")),
            ("Shift Alt F", _("Format SQL")),
            ("Ctrl Space", _("Complete")),
            ("F8", _("Go to the next problem")),
            ("Mod F", _("Find and replace")),
            ("Mod /", _("Comment or uncomment")),
            ("Mod S", _("Save now")),
            ("Esc Tab", _("Leave the editor")),
        ],
        _("Tree"): [
            ("← ↑ ↓ →", _("Move, fold and unfold")),
            ("Enter", _("Open")),
            ("F2", _("Rename")),
            ("M", _("Move to a folder or workflow")),
            ("D", _("Duplicate")),
            ("Delete", _("Delete")),
            ("Shift F10", _("Show the menu")),
        ],
        _("Open tabs"): [("← →", _("Switch tabs")), ("Delete", _("Close the tab"))],
        _("Catalog"): [
            ("Enter", _("Show columns and sample rows")),
            ("Shift Enter", _("Insert the name")),
        ],
        _("Result grid"): [
            ("Shift ← ↑ ↓ →", _("Select cells")),
            ("Mod A", _("Select all")),
            ("Mod C", _("Copy")),
            ("Enter", _("Show the whole cell")),
            ("S", _("Sort")),
            ("I", _("Show the column's statistics")),
            ("/", _("Filter")),
            ("+ -", _("Widen or narrow the column")),
        ],
        _("Graph"): [
            ("← ↑ ↓ →", _("Select a task")),
            ("Enter", _("Open")),
            ("N", _("Add a task")),
            ("A", _("Add a task downstream")),
            ("E", _("Draw an edge from the task")),
            ("S", _("Select the task's next edge")),
            ("M", _("Show the menu")),
            ("Delete", _("Delete")),
            ("Mod Z", _("Undo")),
            ("/", _("Find a task")),
            ("+ -", _("Zoom")),
            ("F", _("Fit to the window")),
        ],
    }


@require_GET
def shortcuts(request: HttpRequest, project: str) -> HttpResponse:
    load_project(request.user, project)
    return render(request, "finding/shortcuts.html", {"groups": _groups()})
