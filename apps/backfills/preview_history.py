"""The warning that past partitions would get today's rows."""

from itertools import islice

from django.utils.translation import ngettext

from apps.backfills.layout import Layout
from apps.backfills.wording import stretches

MOST_TABLES_NAMED = 50


def history_warnings(layout: Layout) -> list[str]:
    return [
        ngettext(
            "The source of {table} is not filtered by date, so today's rows would replace "
            "{count:,} past partition: {dates}.",
            "The source of {table} is not filtered by date, so today's rows would replace "
            "{count:,} past partitions: {dates}.",
            len(days),
        ).format(
            table=layout.selected.tasks[task_id].full_name, count=len(days), dates=stretches(days)
        )
        for task_id, days in islice(layout.overwritten.items(), MOST_TABLES_NAMED)
    ]
