"""Finding tables that production uses."""

from typing import NamedTuple

from apps.lineage.loading import Piece, TableKey, load_pieces
from apps.lineage.models import LONGEST_NAME
from apps.sources.models import DataSource


class Table(NamedTuple):
    source_id: int
    source_name: str
    name: str


def search_tables(project_id: int, text: str, limit: int) -> list[Table]:
    """Those that the project's tasks read or write, with every word in the name. Shortest first."""
    found = matching_tables(load_pieces([project_id])[project_id], text, limit)
    sources = DataSource.objects.only("name").in_bulk({table.source_id for table in found})
    return [Table(pk, sources[pk].name, name) for pk, name in found if pk in sources]


def matching_tables(piece: Piece, text: str, limit: int) -> list[TableKey]:
    found = piece.tables
    for word in search_words(text.lower()):
        found = [table for table in found if word in table.name.lower()]
    return found[:limit]


def search_words(text: str) -> list[str]:
    return text[:LONGEST_NAME].replace("\0", "").split()[:6]
