"""What the preview warns of and asks about."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import QueryDict

from apps.backfills.layout import Layout
from apps.backfills.layout_outside import OutsideSlot
from apps.backfills.preview import Preview
from apps.backfills.preview_history import history_warnings
from apps.backfills.preview_slots import with_states
from apps.backfills.preview_upstream import MOST_LISTED
from apps.backfills.views.form.rows import slot_row, task_name
from apps.backfills.wording import some_of


def findings(preview: Preview, data: QueryDict) -> dict[str, Any]:
    layout, upstream = preview.layout, preview.upstream
    stale = Paginator(layout.stale, MOST_LISTED).get_page(data.get("stale_page"))
    return {
        "first_date": min(layout.dates),
        "last_date": max(layout.dates),
        "not_due_count": sum(late.slot_count for late in layout.not_due),
        "overwritten": history_warnings(layout),
        "stale_page": stale,
        "stale_rows": _outside_rows(layout, list(stale)),
        "stale_added": sum(slot.added for slot in layout.stale),
        "offered_rows": _outside_rows(layout, layout.upstream_offered[:MOST_LISTED]),
        "unfinished_rows": [
            slot_row(layout, slot, upstream.names[slot.task_id]) for slot in upstream.unfinished
        ],
        "never_ran": some_of(
            f"{upstream.names[task_id]} ({count:,})"
            for task_id, count in upstream.never_ran.items()
        ),
        "unchanging": some_of(task_name(layout, task_id) for task_id in preview.unchanging_ids),
        "staying_paused": some_of(task_name(layout, task_id) for task_id in preview.paused_ids),
        "producers": [
            (missing, some_of(task_name(layout, task_id) for task_id in missing.reader_ids))
            for missing in layout.selected.missing_producers[:MOST_LISTED]
        ],
    }


def _outside_rows(layout: Layout, slots: Sequence[OutsideSlot]) -> list[dict[str, Any]]:
    rows = with_states([(slot.task_id, slot.business_date, slot.tick) for slot in slots])
    return [
        slot_row(layout, row) | {"added": slot.added} for slot, row in zip(slots, rows, strict=True)
    ]
