"""Finding tables that production uses."""

from typing import NamedTuple

from django.db.models.functions import Length

from apps.lineage.models import LONGEST_NAME, Use
from apps.lineage.tracing import catch_up

SECONDS_BEFORE_SEARCH = 0.1


class Table(NamedTuple):
    source_id: int
    source_name: str
    name: str


def search_tables(project_id: int, text: str, limit: int) -> list[Table]:
    """Those that the project's tasks read or write, with every word in the name. Shortest first."""
    catch_up([project_id], seconds=SECONDS_BEFORE_SEARCH)
    uses = Use.objects.in_production().filter(task__project=project_id)
    for word in search_words(text):
        uses = uses.filter(table__icontains=word)
    found = uses.order_by(Length("table"), "table", "source").distinct()
    return [Table(*row) for row in found.values_list("source", "source__name", "table")[:limit]]


def search_words(text: str) -> list[str]:
    return text[:LONGEST_NAME].replace("\0", "").split()[:6]
