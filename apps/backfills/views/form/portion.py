"""The form's choices for a logical table."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from urllib.parse import quote

from apps.backfills.dates import business_dates
from apps.backfills.layout_tables import start_table
from apps.backfills.preview import Preview
from apps.backfills.selection import Selected
from apps.backfills.views.form.fields import BackfillForm
from apps.errors import Refused
from apps.tables.logical.staleness import Tick


@dataclass(frozen=True)
class PortionChoices:
    by_field: bool
    # Why fields cannot be chosen.
    whole_only: str
    # Each field's name, its word in the hidden field, and its tick.
    rows: list[tuple[str, str, Tick]]
    has_events: bool
    has_preserved: bool


def as_word(name: str) -> str:
    return quote(name, safe="")


def _typed_dates(form: BackfillForm) -> list[date]:
    with suppress(Refused):
        return business_dates(form.dates())
    return []


def portion_of(
    form: BackfillForm, selected: Selected, preview: Preview | None
) -> PortionChoices | None:
    if (submitted := start_table(selected)) is None:
        return None
    choices = (preview and preview.layout.choices) or submitted.choices(_typed_dates(form))
    ticks = choices.ticks(form.chosen_fields or ())
    return PortionChoices(
        by_field=form.chosen_fields is not None,
        whole_only=choices.whole_only,
        rows=[(name, as_word(name), tick) for name, tick in ticks.items()],
        has_events=bool(submitted.table.event_time),
        has_preserved=bool(submitted.table.preserved),
    )
