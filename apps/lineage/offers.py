"""The edges that a Submit lacks: a task reads a table, and does not wait for its writer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from apps import statements
from apps.errors import Refused
from apps.lineage.models import Use
from apps.lineage.tracing import Subject, Touch, catch_up, traced_digests
from apps.params.template import Template
from apps.projects.models import Project, User
from apps.studio.compiler import Compiler
from apps.studio.graphs import reverse
from apps.studio.plans import Plan
from apps.studio.sampling import sample_window
from apps.studio.specs import Edge
from apps.studio.submit import Review
from apps.studio.world import Outline, World

MOST_OUTSIDE_WRITERS = 500
# For more than these, every writer of their sources is read.
MOST_NAMED_TABLES = 1_000


class Offer(NamedTuple):
    reader_id: int
    writer_id: int
    # With its workflow, if that is another.
    writer_name: str
    table: str


def missing_edges(user: User, reviewed: Review, changed: Collection[int]) -> Iterator[Offer]:
    """Only where the reader or the writer has changed, so that a declined offer stays away."""
    (compiler, plan), world = reviewed.compiled[0], reviewed.world
    own = compiler.outline
    readable = list(Project.objects.open_to(user).values_list("pk", flat=True))
    catch_up(readable)
    reads, writers = [], defaultdict(list)
    for task_id, (source_id, table, writes) in sorted(_touches(compiler, plan)):
        if writes:
            writers[source_id, table].append(task_id)
        else:
            reads.append((task_id, (source_id, table)))
    # Only a scheduled run waits for another workflow.
    if own.settings.schedule:
        wanted = {table for reader, table in reads if reader in changed}
        for task_id, key in _outside_writers(own, wanted, readable):
            writers[key].append(task_id)
    reads = [(reader, key) for reader, key in reads if key in writers]
    involved = {pk for key in {key for _, key in reads} for pk in writers[key]}
    kin = _Kin(world, involved | {reader for reader, _ in reads})
    writer_bits = {key: kin.bits(task_ids) for key, task_ids in writers.items()}
    changed_bits, offered = kin.bits(changed), set()
    for reader, key in reads:
        # An edge to a previous period counts too: somebody chose it.
        waited = kin.bits(edge.task_id for edge in own.tasks[reader].settings.after)
        lacking = writer_bits[key] & ~kin.line_of(reader) & ~waited
        for writer in kin.tasks(lacking if reader in changed else lacking & changed_bits):
            if (reader, writer) not in offered and (name := _name_if_possible(own, writer, world)):
                offered.add((reader, writer))
                yield Offer(reader, writer, name, key[1])


def _touches(compiler: Compiler, plan: Plan) -> Iterator[tuple[int, Touch]]:
    """Only SQL that differs from production's is read."""
    known, same = traced_digests(plan.order), []
    for task_id, node in plan.nodes.items():
        subject = Subject.of(node, plan, compiler.sources)
        if subject.digest == known.get(task_id):
            same.append(task_id)
        elif subject.source:
            template = Template.model_validate(compiler.codes[node.code].template)
            yield from ((task_id, touch) for touch in subject.touches(template))
    uses = statements.values(Use, ("task_id", "source_id", "table", "writes"), {"task_id": same})
    yield from ((task_id, Touch(*touch)) for task_id, *touch in uses)


def _outside_writers(
    own: Outline, wanted: Collection[tuple[int, str]], project_ids: Collection[int]
) -> list[tuple[int, tuple[int, str]]]:
    uses = Use.objects.in_production().filter(
        writes=True, source__in={source for source, _ in wanted}, task__project__in=project_ids
    )
    if len(wanted) <= MOST_NAMED_TABLES:
        uses = uses.filter(table__in={table for _, table in wanted})
    rows = uses.exclude(task__submitted_in=own.workflow).order_by("task")
    return [
        (task_id, (source_id, table))
        for task_id, source_id, table in rows.values_list("task", "source", "table")
        if (source_id, table) in wanted and task_id not in own.tasks
    ][:MOST_OUTSIDE_WRITERS]


def _name_if_possible(own: Outline, writer: int, world: World) -> str | None:
    """None if Submit would refuse the edge."""
    if writer in own.tasks:
        return own.tasks[writer].name
    home = world.home(writer)
    if home is None or home.settings.schedule is None:
        return None
    try:
        sample_window(own.settings, home.settings, Edge(task_id=writer))
    except Refused:
        return None
    return home.full_name(writer)


class _Kin:
    """Who waits for whom, however indirectly. Sets are bits, so that a long chain stays cheap."""

    def __init__(self, world: World, task_ids: Iterable[int]) -> None:
        needs: dict[int, list[int]] = {}
        frontier = list(task_ids)
        while frontier:
            if (task_id := frontier.pop()) not in needs:
                needs[task_id] = _needs(task_id, world)
                frontier += needs[task_id]
        self._order = list(TopologicalSorter(needs).static_order())
        self._bit = {task_id: 1 << at for at, task_id in enumerate(self._order)}
        self._above = self._reach(self._order, needs)
        self._below = self._reach(reversed(self._order), reverse(needs))

    def line_of(self, task_id: int) -> int:
        """Itself, what it waits for, and what waits for it."""
        return self._above[task_id] | self._below[task_id]

    def bits(self, task_ids: Iterable[int]) -> int:
        return sum(self._bit.get(task_id, 0) for task_id in set(task_ids))

    def tasks(self, bits: int) -> Iterator[int]:
        """Downstream first: an edge from one of those often covers the others."""
        while bits:
            task_id = self._order[bits.bit_length() - 1]
            bits ^= self._bit[task_id]
            yield task_id

    def _reach(self, order: Iterable[int], edges: Mapping[int, list[int]]) -> dict[int, int]:
        reach: dict[int, int] = {}
        for task_id in order:
            reach[task_id] = self._bit[task_id]
            for other in edges[task_id]:
                reach[task_id] |= reach[other]
        return reach


def _needs(task_id: int, world: World) -> list[int]:
    if (home := world.home(task_id)) is None:
        return []
    settings = home.tasks[task_id].settings
    child = world.outline(settings.child_id)
    return [*(e.task_id for e in settings.after if not e.previous), *(child.tasks if child else ())]
