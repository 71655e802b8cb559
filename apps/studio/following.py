"""Keeps the drafts of defined tasks in step with what they use.

Each holds a copy of its shared objects, and edges to the logical tables that it reads. So a change
to either shows as a change to the task, and a version freezes both.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import timezone

from apps.documents import as_json
from apps.params.template import compile_script
from apps.sources.defaults import database_of, without_defaults
from apps.sources.models import DataSource
from apps.studio.models import Task, Workflow
from apps.studio.schedules.windows import Window
from apps.studio.specs import Edge, TaskSettings
from apps.studio.tables import tables_used
from apps.tables.kinds import DEFINED_KINDS
from apps.tables.library import Dataset, Library, Period, Shared, Shelves
from apps.tables.models import SharedObject
from apps.tables.names import name_parts, table_key, written_name

# A data source, and a table in it.
Place = tuple[int | None, str]

_FROM = re.compile(r"\bfrom\b", re.I)


def load_shelves(project_id: int) -> Shelves:
    content: dict[str, list[object]] = {}
    for stored in SharedObject.objects.filter(project=project_id).order_by("name"):
        content.setdefault(stored.shelf, []).append(stored.content)
    return Shelves.model_validate(content)


@lru_cache(maxsize=1024)
def _queried(text: str, dialect: str) -> tuple[str, ...]:
    """The tables that a query, or an expression's subqueries, read."""
    read = tables_used(compile_script(text, "sql", dialect)).read
    return tuple(written_name(part.text for part in name) for name in read)


@lru_cache(maxsize=2048)
def _parsed(options: str) -> TaskSettings:
    """Every pause in typing a definition reads all the others, and parsing is most of that."""
    return TaskSettings.model_validate(json.loads(options))


class Defined:
    """A project's drafts of defined tasks, but for those of the workflows `without`."""

    def __init__(self, project_id: int, without: Collection[int] = ()) -> None:
        self.project_id = project_id
        tasks = Task.objects.filter(
            project=project_id, kind__in=DEFINED_KINDS, deleted_at=None, workflow__deleted_at=None
        ).exclude(workflow__in=without)
        texts = tasks.defer("options").annotate(stored=Cast("options", TextField())).order_by("pk")
        self.settings: dict[Task, TaskSettings] = {task: _parsed(task.stored) for task in texts}

    @cached_property
    def shared(self) -> dict[tuple[str, str], Shared]:
        return {(each.shelf, each.name): each for each in load_shelves(self.project_id).shared()}

    @cached_property
    def _sources(self) -> dict[int | None, DataSource]:
        return {source.pk: source for source in DataSource.objects.usable_in(self.project_id)}

    @cached_property
    def _source_ids(self) -> dict[str, int]:
        return {source.name: source.pk for source in self._sources.values()}

    @cached_property
    def makers(self) -> dict[Place, list[Task]]:
        found: dict[Place, list[Task]] = {}
        for task, settings in self.settings.items():
            if settings.table:
                place = self.place(settings.source_id, settings.table.name)
                found.setdefault(place, []).append(task)
        return found

    def place(self, source_id: int | None, name: str) -> Place:
        """The same for `people` and `main.people`."""
        parts: Sequence[str] = name_parts(name.lower())
        if len(parts) > 1 and (source := self._sources.get(source_id)):
            parts = without_defaults(parts, source.dialect, database_of(source).lower())
        return source_id, ".".join(parts)

    @cached_property
    def _scheduled(self) -> set[int]:
        workflows = Workflow.objects.filter(project=self.project_id, draft__has_key="schedule")
        return set(workflows.values_list("pk", flat=True))

    def maker(self, reader: Task, source_id: int | None, name: str) -> Task | None:
        """Of several drafts of one table, as after a copy: the nearest, or the submitted one."""
        makers = self.makers.get(self.place(source_id, name), ())
        rivals = [t for t in makers if t != reader and not self._is_made_from(t, name)]
        return min(
            rivals,
            key=lambda task: (task.workflow_id != reader.workflow_id, not task.submitted_in_id),
            default=None,
        )

    def _is_made_from(self, maker: Task, name: str) -> bool:
        """`people` from `public.people` is another table, in a schema earlier on the path."""
        table = self.settings[maker].table
        return bool(table and table_key(table.name) != table_key(name) == table_key(table.from_))

    def in_step(self, task: Task, settings: TaskSettings) -> TaskSettings:
        definition = settings.definition
        copies: dict[str, list[Shared]] = {}
        for used in sorted(definition.uses() & self.shared.keys() if definition else ()):
            shared = self.shared[used]
            if isinstance(shared, Dataset):
                source_id = self._source_ids.get(shared.source)
                if settings.dataset:
                    settings = settings.model_copy(update={"source_id": source_id})
                elif source_id != settings.source_id:
                    continue
            copies.setdefault(shared.shelf, []).append(shared.as_used())
        library = Library.model_validate(copies)
        partitioned: dict[str, tuple[str, ...]] = {}
        needed: dict[int, set[Period]] = {}
        for name, periods in (definition.reads(library) if definition else {}).items():
            if maker := self.maker(task, settings.source_id, name):
                table = self.settings[maker].table
                sort = "event_tables" if table and table.event_time else "snapshot_tables"
                partitioned[sort] = (*partitioned.get(sort, ()), name)
                if self._can_wait(task, maker):
                    needed.setdefault(maker.pk, set()).update(periods)
        # An edge from the previous period says that the query reads only earlier partitions.
        earlier = {edge.task_id for edge in settings.after if edge.previous}
        for name in self._queried_tables(settings, library):
            maker = self.maker(task, settings.source_id, name)
            if maker and maker.pk not in earlier and self._can_wait(task, maker):
                needed.setdefault(maker.pk, set())
        changes = {
            "library": library.model_copy(update=partitioned),
            "after": tuple(_edges(settings.after, needed)),
        }
        return settings.model_copy(update=changes)

    def _can_wait(self, task: Task, maker: Task) -> bool:
        """Another workflow has slots to wait for only if it has a schedule."""
        return maker.workflow_id == task.workflow_id or maker.workflow_id in self._scheduled

    def _queried_tables(self, settings: TaskSettings, library: Library) -> Iterator[str]:
        texts = settings.definition.sql_texts(library) if settings.definition else ()
        for text in filter(_FROM.search, texts if self.makers else ()):
            if source := self._sources.get(settings.source_id):
                yield from _queried(text, source.dialect)


def _edges(edges: Iterable[Edge], needed: dict[int, set[Period]]) -> Iterator[Edge]:
    """An edge that its author drew stays, and so does a window that they chose."""
    windows = {
        task_id: Window(kind="periods", periods=longer)
        if (longer := tuple(sorted(period for period in periods if period != "1d")))
        else Window()
        for task_id, periods in needed.items()
    }
    for edge in edges:
        if edge.derived:
            continue
        window = Window() if edge.previous else windows.pop(edge.task_id, Window())
        is_chosen = edge.window.kind not in ("default", "periods")
        yield edge if is_chosen else edge.model_copy(update={"window": window})
    for task_id, window in sorted(windows.items()):
        yield Edge(task_id=task_id, window=window, derived=True)


def bring_in_step(project_id: int, without: Collection[int] = ()) -> list[tuple[Task, Task]]:
    """Call with the project locked. Returns the edges that are new, as (task, upstream)."""
    defined = Defined(project_id, without)
    by_id = {task.pk: task for task in defined.settings}
    added = []
    for task, old in defined.settings.items():
        if (new := defined.in_step(task, old)) == old:
            continue
        task.options = as_json(old)
        task.spec = task.spec.model_copy(update={"settings": new})
        task.editor_ids = [] if task.is_submitted else task.editor_ids
        task.updated_at = timezone.now()
        task.save()
        known = {edge.task_id for edge in old.after if not edge.previous}
        added += [
            (task, by_id[e.task_id]) for e in new.after if e.derived and e.task_id not in known
        ]
    return added
