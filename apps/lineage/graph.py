"""Tasks and tables as one graph, and the part of it round a focus."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from apps.lineage.loading import Piece, TableKey, Vertex

MOST_DRAWN = 400


@dataclass
class Excerpt:
    vertices: list[Vertex]
    # More was asked for than is drawn.
    is_cut: bool = False


@dataclass
class Lineage:
    # By project. They meet at the tables of shared sources.
    pieces: Mapping[int, Piece]

    def __contains__(self, vertex: Vertex) -> bool:
        return bool(self.neighbours(vertex))

    @property
    def is_whole(self) -> bool:
        return all(piece.is_whole for piece in self.pieces.values())

    def upstream(self, vertex: Vertex) -> list[Vertex]:
        return [each for piece in self.pieces.values() for each in piece.upstream.get(vertex, ())]

    def downstream(self, vertex: Vertex) -> list[Vertex]:
        return [each for piece in self.pieces.values() for each in piece.downstream.get(vertex, ())]

    def neighbours(self, vertex: Vertex) -> list[Vertex]:
        return self.upstream(vertex) + self.downstream(vertex)

    def around(self, focus: Vertex, depth: int) -> Excerpt:
        """What it is made from and what is made from it, `depth` tasks away. Nearest first."""
        # From a task the first step only reaches its own tables.
        steps = 2 * depth + isinstance(focus, int)
        found = {focus: None}
        rings = (_rings(focus, follow, steps) for follow in (self.upstream, self.downstream))
        for above, below in zip(*rings, strict=True):
            found |= dict.fromkeys([*above, *below])
            if len(found) > MOST_DRAWN:
                break
        return Excerpt(list(found)[:MOST_DRAWN], len(found) > MOST_DRAWN)

    def of_project(self, project_id: int) -> Excerpt:
        """Its tasks, their tables, and other projects' tasks that use those. Empty if too many."""
        tables = self.pieces[project_id].tables[: MOST_DRAWN + 1]
        found = dict.fromkeys([*tables, *(pk for each in tables for pk in self.neighbours(each))])
        return Excerpt([], True) if len(found) > MOST_DRAWN else Excerpt(list(found))

    def edges_among(self, vertices: Collection[Vertex]) -> Iterator[tuple[Vertex, Vertex]]:
        """A task that reads what it writes gets only the edge to the table."""
        for start in vertices:
            writers = set(self.upstream(start)) if isinstance(start, TableKey) else set()
            for end in self.downstream(start):
                if end in vertices and end not in writers:
                    yield start, end


def _rings(
    focus: Vertex, follow: Callable[[Vertex], list[Vertex]], steps: int
) -> Iterator[list[Vertex]]:
    seen, ring = {focus}, [focus]
    for _ in range(steps):
        ring = list(dict.fromkeys(v for last in ring for v in follow(last) if v not in seen))
        seen.update(ring)
        yield ring
