"""The preview's details. Only the open tab is worked out."""

import json
from collections.abc import Callable
from typing import Any

from django.core.paginator import Page, Paginator
from django.core.serializers.json import DjangoJSONEncoder
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.backfills.preview import Preview
from apps.backfills.preview_slots import slot_rows
from apps.backfills.views.form.rows import slot_row, task_name
from apps.backfills.views.form.script import script_tab
from apps.backfills.views.shape import shape_of
from apps.studio.schedules.clock import DAY
from apps.studio.views.canvas.drawing import KINDS, MODES

PAGE_SIZE = 50
TAB_NAMES = {
    "slots": gettext_lazy("Slots"),
    "dates": gettext_lazy("Dates"),
    "tasks": gettext_lazy("Tasks"),
    "graph": gettext_lazy("Graph"),
    "script": gettext_lazy("Script"),
}


def tab_context(preview: Preview, data: QueryDict) -> dict[str, Any]:
    tab = data.get("tab", "")
    tab = tab if tab in TABS else "slots"
    shown = {"tab": tab, "tabs": TAB_NAMES, "tab_template": f"backfills/form/_tab_{tab}.html"}
    return shown | TABS[tab](preview, data)


def _page(items: Any, data: QueryDict) -> "Page[Any]":
    return Paginator(items, PAGE_SIZE).get_page(data.get("page"))


def _slots(preview: Preview, data: QueryDict) -> dict[str, Any]:
    page = _page(range(preview.layout.slot_count), data)
    slots = slot_rows(preview.layout, page.start_index() - 1, PAGE_SIZE)
    return {
        "page": page,
        "rows": [slot_row(preview.layout, slot) for slot in slots],
        "states": preview.states.most_common(),
    }


def _dates(preview: Preview, data: QueryDict) -> dict[str, Any]:
    layout = preview.layout
    page = _page(layout.dates, data)
    rows = [
        (day, day + DAY, layout.blueprint.places[day][0] + 1, layout.counts[day]) for day in page
    ]
    return {"page": page, "rows": rows}


def _task(preview: Preview, task_id: int) -> dict[str, Any]:
    layout = preview.layout
    task = layout.selected.tasks[task_id]
    kind, icon = KINDS[task.node.kind]
    is_spared = task_id not in layout.blueprint.selected
    return {
        "id": task_id,
        "name": task_name(layout, task_id),
        "kind": kind,
        "icon": icon,
        "mode": _("Left out") if is_spared else MODES.get(layout.mode_of(task_id), ""),
        "isolated": task.isolated,
        "level": task.level,
        "slot_count": len(preview.periods.get(task_id, ())),
    }


def _tasks(preview: Preview, data: QueryDict) -> dict[str, Any]:
    page = _page(list(preview.layout.selected.tasks), data)
    return {"page": page, "rows": [_task(preview, task_id) for task_id in page]}


def _graph(preview: Preview, data: QueryDict) -> dict[str, Any]:
    layout, tasks = preview.layout, preview.layout.selected.tasks
    names = {task_id: task_name(layout, task_id) for task_id in tasks}
    shape = shape_of(layout.blueprint, names, {pk for pk, task in tasks.items() if task.paused})
    return {"shape": json.dumps(shape, cls=DjangoJSONEncoder), "drawn": len(shape["nodes"])}


TABS: dict[str, Callable[[Preview, QueryDict], dict[str, Any]]] = {
    "slots": _slots,
    "dates": _dates,
    "tasks": _tasks,
    "graph": _graph,
    "script": script_tab,
}
