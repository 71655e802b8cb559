"""A preview's warnings as plain sentences, for a reply or a terminal."""

from collections.abc import Callable, Iterable, Iterator

from apps.backfills.preview import Preview
from apps.backfills.preview_history import history_warnings
from apps.backfills.selection import Reason
from apps.backfills.wording import some_of


def warnings_of(preview: Preview, spell: Callable[[str], str] = str) -> Iterator[str]:
    """`spell` gives an option's name as the reader would type it."""
    layout, selected = preview.layout, preview.layout.selected
    request = layout.blueprint.request

    def names(task_ids: Iterable[int]) -> str:
        return some_of(selected.tasks[task_id].full_name for task_id in task_ids)

    if layout.overwritten and not request.overwrite_history:
        yield from history_warnings(layout)
        yield f"It starts only once you confirm that with {spell('overwrite_history')}."
    if layout.choices and request.fields is not None:
        for name, tick in layout.choices.ticks(request.fields).items():
            if tick.ticked and name not in request.fields:
                yield f"The field {name} is added. {tick.reason}"
    if layout.not_due:
        days = some_of(late.business_date for late in layout.not_due)
        yield f"Slots that are not yet due are left out, on {days}."
    if request.selection.downstream != "none":
        for reason in (Reason.PAUSED, Reason.PAUSED_FIELD, Reason.AFTER_PAUSED, Reason.NOT_YOURS):
            if left_out := some_of(c.full_name for c in selected.candidates if c.reason is reason):
                yield f"Left out ({reason}): {left_out}."
    if spared := names(layout.not_repeatable_ids):
        yield f"Left out (not repeatable): {spared}. Confirm them with {spell('repeat_all')}."
    if paused := names(preview.paused_ids):
        yield (
            f"Paused, and so not run and blocking what is downstream: {paused}. "
            f"Change that with {spell('paused_tasks')}."
        )
    if isolated := names(task.id for task in selected.tasks.values() if task.isolated):
        yield f"Isolated, with no edge to the other tasks: {isolated}."
    for missing in selected.missing_producers:
        advice = f" Name it in {spell('add')} to run it too." if missing.can_add else ""
        yield (
            f"The variable {missing.variable}, read by {names(missing.reader_ids)}, comes from "
            f"{missing.producer_name}, which is left out.{advice}"
        )
    if stale := [slot for slot in layout.stale if slot.added]:
        slots = some_of(f"{names([slot.task_id])} {slot.business_date}" for slot in stale)
        yield f"Downstream slots outside the dates would go stale, and are added: {slots}."
    if offered := [slot for slot in layout.upstream_offered if not slot.added]:
        yield (
            f"Slots of {names(slot.task_id for slot in offered)} outside the dates are read but "
            f"not run ({len(offered):,}). Add them with {spell('add_upstream_slots')}."
        )
    upstream = preview.upstream
    if upstream.unfinished_count and not request.ignore_unfinished_upstream:
        slots = some_of(
            f"{upstream.names[row.task_id]} {row.business_date}" for row in upstream.unfinished
        )
        yield (
            f"Upstream slots that failed or are unfinished hold their dependants: {slots}. "
            f"Repair them, or go ahead with {spell('ignore_unfinished_upstream')}."
        )
    if never_ran := some_of(upstream.names[task_id] for task_id in upstream.never_ran):
        yield f"Some upstream slots never ran, so their data may be missing: {never_ran}."
    if unchanging := names(preview.unchanging_ids):
        yield f"Every date renders the same script: {unchanging}. Does it need a date parameter?"
