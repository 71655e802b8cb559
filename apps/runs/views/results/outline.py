"""A stored result without its rows, which can take a hundred megabytes once parsed."""

from django.db import connection
from django.db.models import Func, IntegerField, JSONField
from django.http import Http404

from apps.executors.job import ResultSet
from apps.runs.models import Attempt

# The document without its rows, and how many there were.
_TEMPLATES = {
    "sqlite": (
        "json_remove(%(expressions)s, '$.rows')",
        "json_array_length(%(expressions)s, '$.rows')",
    ),
    "postgresql": ("%(expressions)s - 'rows'", "jsonb_array_length(%(expressions)s -> 'rows')"),
}


def load_outline(attempt: Attempt, result_id: int) -> tuple[ResultSet, int]:
    outline, count = _TEMPLATES[connection.vendor]
    stored = attempt.results.values_list(
        Func("data", template=outline, output_field=JSONField()),
        Func("data", template=count, output_field=IntegerField()),
    )
    if not (found := stored.filter(pk=result_id).first()):
        raise Http404
    fields, row_count = found
    return ResultSet(**fields, rows=[]), row_count
