"""Keeps the stored uses in step with production. SQL is read with no transaction open."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F

from apps import statements
from apps.documents import digest_of
from apps.lineage.models import Trace, Use
from apps.lineage.names import fixed_values, spell
from apps.params.template import Template
from apps.sources.defaults import database_of
from apps.sources.models import DataSource
from apps.studio.models import Code, Task
from apps.studio.plans import Node, Plan, load_plans
from apps.studio.submit import lock_project
from apps.studio.tables import tables_used
from apps.transactions import writes

BATCH = 250


class Touch(NamedTuple):
    source_id: int
    table: str
    writes: bool


@dataclass
class Subject:
    """A task of one plan, with all that decides which tables it uses."""

    code: str
    source: DataSource | None
    values: dict[str, str]

    @classmethod
    def of(cls, node: Node, plan: Plan, sources: Mapping[Any, DataSource]) -> "Subject":
        source = sources.get(node.settings.source_id or 0)
        return cls(node.code, source, fixed_values(node, plan))

    @property
    def digest(self) -> str:
        if self.source is None:
            return ""
        return digest_of([self.code, self.source.pk, database_of(self.source), self.values])

    def touches(self, template: Template) -> set[Touch]:
        if self.source is None or template.language != "sql":
            return set()
        tables = tables_used(template)
        return {
            Touch(self.source.pk, table, is_written)
            for names, is_written in ((tables.read, False), (tables.written, True))
            for name in names
            if (table := spell(name, self.source, self.values))
        }


def catch_up(project_ids: Collection[int], *, seconds: float | None = None) -> bool:
    """Trace what was submitted since the last call. False if some is left for the next."""
    began, has_begun, is_whole = monotonic(), False, True
    behind = Task.objects.filter(
        project__in=project_ids,
        submitted_in__version__isnull=False,
        submitted_in__deleted_at=None,
    ).exclude(trace__isnull=False, trace__version_id=F("submitted_in__version"))
    by_project = defaultdict(list)
    for project_id, task_id, version_id in behind.order_by("submitted_in").values_list(
        "project", "pk", "submitted_in__version"
    ):
        by_project[project_id].append((task_id, version_id))
    for project_id, tasks in by_project.items():
        remaining = iter(tasks)
        while batch := dict(islice(remaining, BATCH)):
            if has_begun and seconds is not None and monotonic() - began > seconds:
                return False
            is_whole &= _trace(project_id, batch)
            has_begun = True
    return is_whole


def traced_digests(task_ids: Iterable[int]) -> dict[int, str]:
    rows = statements.values(Trace, ("task_id", "digest"), {"task_id": list(task_ids)})
    return {row[0]: row[1] for row in rows}


def _trace(project_id: int, versions: Mapping[int, UUID]) -> bool:
    plans, known = load_plans(set(versions.values())), traced_digests(versions)
    sources = DataSource.objects.usable_in(project_id).in_bulk()
    subjects = {
        task_id: Subject.of(node, plans[version_id], sources)
        for task_id, version_id in versions.items()
        if (node := plans[version_id].nodes.get(task_id))
    }
    traces = [
        Trace(task_id=pk, version_id=versions[pk], digest=subject.digest)
        for pk, subject in subjects.items()
    ]
    changed = {t.pk: subjects[t.pk] for t in traces if t.digest != known.get(t.pk, "")}
    codes = Code.objects.defer("script").in_bulk({subject.code for subject in changed.values()})
    touches = {
        pk: subject.touches(Template.model_validate(codes[subject.code].template))
        for pk, subject in changed.items()
    }
    return _store(project_id, traces, touches, known)


@writes
def _store(
    project_id: int,
    traces: list[Trace],
    touches: Mapping[int, set[Touch]],
    known: Mapping[int, str],
) -> bool:
    """False if another thread traced some of these meanwhile, from other SQL."""
    lock_project(project_id)
    # What another thread traced meanwhile stays. If it is behind, the next call sees that.
    current = traced_digests([trace.pk for trace in traces])
    is_whole = all(current.get(t.pk) in (known.get(t.pk), t.digest) for t in traces)
    traces = [trace for trace in traces if current.get(trace.pk) == known.get(trace.pk)]
    changed = [trace.pk for trace in traces if trace.pk in touches]
    Use.objects.filter(task__in=changed).delete()
    Use.objects.bulk_create(
        Use(task_id=pk, **touch._asdict()) for pk in changed for touch in touches[pk]
    )
    Trace.objects.bulk_create(
        traces,
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=["version_id", "digest"],
    )
    return is_whole
