"""Each project's part of the lineage, kept in memory until its production changes."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast

from apps.lineage.models import Use
from apps.lineage.tracing import catch_up
from apps.studio.models import Workflow

# After a large Submit, a reader traces for this long and then goes on with what is known.
SECONDS_OF_TRACING = 0.05


class TableKey(NamedTuple):
    source_id: int
    name: str


# A task is its id.
Vertex = int | TableKey


@dataclass
class Piece:
    """Edges follow the data: from a table to its readers, and from a writer to its table."""

    # What it was read from. Versions never change, so it holds for as long as these do.
    versions: frozenset[str]
    downstream: dict[Vertex, list[Vertex]] = field(default_factory=dict)
    upstream: dict[Vertex, list[Vertex]] = field(default_factory=dict)
    is_whole: bool = True

    @cached_property
    def tables(self) -> list[TableKey]:
        """Shortest name first."""
        found = (each for each in self.upstream | self.downstream if isinstance(each, TableKey))
        return sorted(found, key=lambda table: (len(table.name), table.name, table.source_id))


_kept: dict[int, Piece] = {}


def load_pieces(project_ids: Collection[int]) -> dict[int, Piece]:
    versions = _versions(project_ids)
    pieces = {pk: _kept.get(pk) or Piece(frozenset()) for pk in project_ids}
    if stale := [pk for pk, piece in pieces.items() if piece.versions != versions[pk]]:
        is_whole = catch_up(stale, seconds=SECONDS_OF_TRACING)
        pieces |= {pk: Piece(versions[pk], is_whole=is_whole) for pk in stale}
        _fill(pieces, stale)
        # A Submit may have come in between.
        now = _versions(stale)
        _kept.update({pk: pieces[pk] for pk in stale if is_whole and now[pk] == versions[pk]})
    return pieces


def _versions(project_ids: Collection[int]) -> dict[int, frozenset[str]]:
    found = defaultdict(list)
    live = Workflow.objects.filter(project__in=project_ids, deleted_at=None).exclude(version=None)
    for project_id, version in live.values_list("project", Cast("version", TextField())):
        found[project_id].append(version)
    return {pk: frozenset(found[pk]) for pk in project_ids}


def _fill(pieces: dict[int, Piece], project_ids: list[int]) -> None:
    uses = Use.objects.in_production().filter(task__project__in=project_ids)
    key = cache(TableKey)
    for task_id, name, source_id, project_id, writes in sorted(
        uses.values_list("task", "table", "source", "task__project", "writes")
    ):
        piece, table = pieces[project_id], key(source_id, name)
        start: Vertex = task_id if writes else table
        end: Vertex = table if writes else task_id
        piece.downstream.setdefault(start, []).append(end)
        piece.upstream.setdefault(end, []).append(start)
