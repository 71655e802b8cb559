"""Which connections a temporary run will use."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from apps.sources.models import DataSource
from apps.studio.specs import Kind, TaskOutline


@dataclass(frozen=True)
class Connections:
    # Those that its SQL names.
    certain: list[DataSource]
    # The project's others, if it has a task that chooses its sources as it runs.
    possible: list[DataSource]


def connections_of(project_id: int, tasks: Collection[TaskOutline]) -> Connections:
    sources = list(DataSource.objects.usable_in(project_id))
    named = {task.settings.source_id for task in tasks}
    chooses_later = any(task.kind in (Kind.PYTHON, Kind.SUBWORKFLOW) for task in tasks)
    return Connections(
        certain=[source for source in sources if source.pk in named],
        possible=[source for source in sources if chooses_later and source.pk not in named],
    )


def listed_sources(sources: Iterable[DataSource]) -> list[dict[str, Any]]:
    return [
        {"id": s.pk, "name": s.name, "dialect": s.dialect, "development": s.has_development}
        for s in sources
    ]
