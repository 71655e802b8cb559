"""Tasks and slots as the preview's tables name them."""

from typing import Any

from apps.backfills.layout import Layout
from apps.backfills.preview_slots import SlotRow


def task_name(layout: Layout, task_id: int) -> str:
    """With as much of its place as differs from where the backfill starts."""
    task, home = layout.selected.tasks[task_id], layout.selected.workflow
    if task.workflow.project_id != home.project_id:
        return f"{task.project.name} / {task.full_name}"
    return task.name if task.workflow.pk == home.pk else task.full_name


def slot_row(layout: Layout, slot: SlotRow, name: str = "") -> dict[str, Any]:
    place = layout.blueprint.places.get(slot.business_date)
    calendar = layout.blueprint.part_of(slot.task_id).calendar
    return slot._asdict() | {
        "name": name or task_name(layout, slot.task_id),
        "zone": calendar.zone_at(slot.tick.plan_time),
        "is_joint": layout.blueprint.is_joint(slot.task_id, slot.business_date),
        "group": place and place[0] + 1,
    }
