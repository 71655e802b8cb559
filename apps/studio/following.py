"""Keeps the drafts of defined tasks in step with what they use.

Each holds a copy of its shared objects, and edges to the logical tables that it reads. So a change
to either shows as a change to the task, and a version freezes both.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from django.utils import timezone

from apps.sources.models import DataSource
from apps.studio.models import Task, Workflow
from apps.studio.schedules.windows import Window
from apps.studio.specs import Edge, TaskSettings
from apps.tables.kinds import DEFINED_KINDS
from apps.tables.library import Dataset, Library, Period, Shared, Shelves
from apps.tables.models import SharedObject
from apps.tables.names import table_key


def load_shelves(project_id: int) -> Shelves:
    content: dict[str, list[object]] = {}
    for stored in SharedObject.objects.filter(project=project_id).order_by("name"):
        content.setdefault(stored.shelf, []).append(stored.content)
    return Shelves.model_validate(content)


class Defined:
    """A project's drafts of defined tasks, but for those of the workflows `without`."""

    def __init__(self, project_id: int, without: Collection[int] = ()) -> None:
        self.project_id = project_id
        tasks = Task.objects.filter(
            project=project_id, kind__in=DEFINED_KINDS, deleted_at=None, workflow__deleted_at=None
        ).exclude(workflow__in=without)
        self.settings = {task: task.settings for task in tasks.order_by("pk")}

    @cached_property
    def shared(self) -> dict[tuple[str, str], Shared]:
        return {(each.shelf, each.name): each for each in load_shelves(self.project_id).shared()}

    @cached_property
    def _source_ids(self) -> dict[str, int]:
        return dict(DataSource.objects.usable_in(self.project_id).values_list("name", "pk"))

    @cached_property
    def makers(self) -> dict[tuple[int | None, str], list[Task]]:
        found: dict[tuple[int | None, str], list[Task]] = {}
        for task, settings in self.settings.items():
            if settings.table:
                key = settings.source_id, table_key(settings.table.name)
                found.setdefault(key, []).append(task)
        return found

    @cached_property
    def _scheduled(self) -> set[int]:
        workflows = Workflow.objects.filter(project=self.project_id, draft__has_key="schedule")
        return set(workflows.values_list("pk", flat=True))

    def maker(self, reader: Task, source_id: int | None, name: str) -> Task | None:
        """Of several drafts of one table, as after a copy: the nearest, or the submitted one."""
        rivals = [t for t in self.makers.get((source_id, table_key(name)), ()) if t != reader]
        return min(
            rivals,
            key=lambda task: (task.workflow_id != reader.workflow_id, not task.submitted_in_id),
            default=None,
        )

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
                # Another workflow has slots to wait for only if it has a schedule.
                if maker.workflow_id == task.workflow_id or maker.workflow_id in self._scheduled:
                    needed.setdefault(maker.pk, set()).update(periods)
        changes = {
            "library": library.model_copy(update=partitioned),
            "after": tuple(_edges(settings.after, needed)),
        }
        return settings.model_copy(update=changes)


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
        task.spec = task.spec.model_copy(update={"settings": new})
        task.editor_ids = [] if task.is_submitted else task.editor_ids
        task.updated_at = timezone.now()
        task.save()
        known = {edge.task_id for edge in old.after if not edge.previous}
        added += [
            (task, by_id[e.task_id]) for e in new.after if e.derived and e.task_id not in known
        ]
    return added
