"""Tasks and tables as one graph, and the part of it round a focus."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from apps.lineage.models import Use
from apps.lineage.tracing import catch_up

MOST_DRAWN = 400


class TableKey(NamedTuple):
    source_id: int
    name: str


# A task is its id.
Vertex = int | TableKey


@dataclass
class Excerpt:
    vertices: list[Vertex]
    # More was asked for than is drawn.
    is_cut: bool = False


@dataclass
class Lineage:
    """Edges follow the data: from a table to its readers, and from a writer to its table."""

    downstream: defaultdict[Vertex, list[Vertex]] = field(default_factory=lambda: defaultdict(list))
    upstream: defaultdict[Vertex, list[Vertex]] = field(default_factory=lambda: defaultdict(list))
    project_of: dict[int, int] = field(default_factory=dict)

    def __contains__(self, vertex: Vertex) -> bool:
        return bool(self.downstream.get(vertex) or self.upstream.get(vertex))

    def around(self, focus: Vertex, depth: int) -> Excerpt:
        """What it is made from and what is made from it, `depth` tasks away. Nearest first."""
        # From a task the first step only reaches its own tables.
        steps = 2 * depth + isinstance(focus, int)
        found = {focus: None}
        rings = (_rings(focus, edges, steps) for edges in (self.upstream, self.downstream))
        for above, below in zip(*rings, strict=True):
            found |= dict.fromkeys([*above, *below])
            if len(found) > MOST_DRAWN:
                break
        return Excerpt(list(found)[:MOST_DRAWN], len(found) > MOST_DRAWN)

    def of_project(self, project_id: int) -> Excerpt:
        """Its tasks, their tables, and other projects' tasks that use those. Empty if too many."""
        tasks = [pk for pk, project in self.project_of.items() if project == project_id]
        tables = dict.fromkeys(table for pk in tasks for table in self.neighbours(pk))
        found = tables | dict.fromkeys(pk for table in tables for pk in self.neighbours(table))
        return Excerpt([], True) if len(found) > MOST_DRAWN else Excerpt(list(found))

    def neighbours(self, vertex: Vertex) -> list[Vertex]:
        return [*self.upstream[vertex], *self.downstream[vertex]]

    def edges_among(self, vertices: Collection[Vertex]) -> Iterator[tuple[Vertex, Vertex]]:
        """A task that reads what it writes gets only the edge to the table."""
        for start in vertices:
            writers = set(self.upstream[start]) if isinstance(start, TableKey) else set()
            for end in self.downstream[start]:
                if end in vertices and end not in writers:
                    yield start, end


def _rings(
    focus: Vertex, edges: defaultdict[Vertex, list[Vertex]], steps: int
) -> Iterator[list[Vertex]]:
    seen, ring = {focus}, [focus]
    for _ in range(steps):
        ring = list(dict.fromkeys(v for last in ring for v in edges[last] if v not in seen))
        seen.update(ring)
        yield ring


def load_lineage(project_ids: Collection[int]) -> Lineage:
    catch_up(project_ids)
    lineage = Lineage()
    uses = Use.objects.in_production().filter(task__project__in=project_ids)
    for task_id, project_id, source_id, name, writes in uses.order_by("task", "table").values_list(
        "task", "task__project", "source", "table", "writes"
    ):
        table = TableKey(source_id, name)
        start: Vertex = task_id if writes else table
        end: Vertex = table if writes else task_id
        lineage.downstream[start].append(end)
        lineage.upstream[end].append(start)
        lineage.project_of[task_id] = project_id
    return lineage
