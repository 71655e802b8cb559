"""The warning that Run gives before it overwrites a logical table's past."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.params.context import business_date
from apps.params.moments import local
from apps.projects.parameters import global_scope
from apps.studio.table_history import SubmittedTable
from apps.studio.views.ide.reading import Reading
from apps.tables.logical.table import BUSINESS_DATE


def _partition(reading: Reading) -> date:
    """The plan time's business date, unless the dialog gives it another value."""
    values = {record.name: record.value for record in reading.rendered.params}
    try:
        return date.fromisoformat((values.get(BUSINESS_DATE) or "").strip())
    except ValueError:
        return business_date(reading.context.plan_time, reading.context.timezone)


def history_warning(reading: Reading) -> str:
    task, zone = reading.task, reading.context.timezone
    table, source = task.settings.table, reading.sources.get(task.settings.source_id)
    if not (table and source) or source.has_development:
        return ""
    day, today = _partition(reading), local(timezone.now(), zone).date()
    draft = SubmittedTable(reading.compiler.plan({task.pk: task.spec}), task.pk, source.dialect)
    try:
        if not draft.overwrites_history([day], today, global_scope(task.project_id)):
            return ""
    except Refused:
        # A condition is half written, which Run refuses by itself.
        return ""
    message = _(
        "The source of {table} is not filtered by date, so this run would replace its partition "
        "of {day} with the rows as they are today."
    )
    return message.format(table=table.name, day=day)
