"""The script of one task on one date, and what differs from that slot's last run."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, TypeVar

from django.http import QueryDict

from apps.backfills.blueprint import Blueprint
from apps.backfills.layout import Layout
from apps.backfills.preview import Preview
from apps.backfills.preview_script import render_ahead
from apps.backfills.views.form.rows import task_name
from apps.documents import digest_of
from apps.params.parameter import Source
from apps.params.render import Rendered
from apps.runs.models import Attempt, Slot
from apps.runs.views.history.differences import setting_changes, value_changes
from apps.runs.views.history.record import Record
from apps.studio.schedules.timeline import Tick
from apps.studio.views.settings.line_difference import side_by_side

T = TypeVar("T")
# How far a menu reaches on each side of what is chosen.
REACH = 2_000


def script_tab(preview: Preview, data: QueryDict) -> dict[str, Any]:
    layout, blueprint = preview.layout, preview.layout.blueprint
    with_slots = [task_id for task_id in layout.selected.tasks if preview.periods.get(task_id)]
    task_id, task_ids = _pick(with_slots, data.get("row_task"), str)
    days = _slots_of(preview, task_id)
    day, dates = _pick(sorted(days), data.get("row_date"), str)
    tick, ticks = _pick(days[day], data.get("row_period"), lambda tick: tick.period)
    rendered = render_ahead(layout, task_id, tick, {})
    record = _record(blueprint, task_id, rendered)
    zone = blueprint.part_of(task_id).calendar.zone_at(tick.plan_time)
    return {
        "task_id": task_id,
        "task_choices": [(each, task_name(layout, each)) for each in task_ids],
        "day": day,
        "dates": dates,
        "tick": tick,
        "plan_times": ticks,
        "zone": zone,
        "run": {"timezone": zone},
        "record": record,
        "record_key": digest_of([task_id, rendered.shown, record.attempt.params]),
        "problems": rendered.problems,
    } | _since_last_run(layout, task_id, tick)


def _pick(items: Sequence[T], wanted: str | None, key: Callable[[T], str]) -> tuple[T, Sequence[T]]:
    """The wanted item or else the first, and those near it."""
    at = next((at for at, item in enumerate(items) if key(item) == wanted), 0)
    return items[at], items[max(at - REACH, 0) : at + REACH]


def _slots_of(preview: Preview, task_id: int) -> dict[date, list[Tick]]:
    blueprint = preview.layout.blueprint
    days = dict(preview.taken.exactly(blueprint.part_of(task_id).calendar))
    for run in blueprint.added:
        if task_id in run.task_ids:
            days[run.business_date] = [*days.get(run.business_date, ()), run.tick]
    return days


def _record(blueprint: Blueprint, task_id: int, rendered: Rendered) -> Record:
    """Of an attempt that is never stored."""
    attempt = Attempt(
        version_id=blueprint.part_of(task_id).version_id,
        script=rendered.shown,
        params=[resolved.model_dump(mode="json") for resolved in rendered.params],
    )
    return Record(attempt, task_id)


def _since_last_run(layout: Layout, task_id: int, tick: Tick) -> dict[str, Any]:
    slot = Slot.objects.filter(task=task_id, period=tick.period)
    attempts = Attempt.objects.select_related("instance__project")
    last = attempts.filter(pk__in=slot.values("attempt")).first()
    if last is None:
        return {}
    before = Record(last, task_id)
    # With the variables that it had then, since nobody knows yet whether they will change.
    variables: dict[str, str | None] = {}
    for story in before.stories:
        variables |= story.variables_inside
        if story.record.source is Source.VARIABLE:
            variables[story.name] = story.record.value
    after = _record(layout.blueprint, task_id, render_ahead(layout, task_id, tick, variables))
    return {
        "last": last,
        "changed_lines": side_by_side(last.script, after.attempt.script),
        "changed_values": [change for change in value_changes(before, after) if change.cause],
        "changed_settings": setting_changes(before, after),
    }
