"""The folded names and scripts of the projects that were searched last.

Each search compares every task's digest with the database's and reads only what changed, so it
is never stale, whichever process saved the draft.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from apps.projects.models import Project
from apps.studio.models import Task
from apps.studio.views.finding.matching import fold

MOST_PROJECTS = 4
BATCH = 500


class Draft(NamedTuple):
    digest: str
    name: str
    kind: str
    folded_name: str
    # UTF-8, which takes half the memory of a `str` that holds a Chinese comment.
    folded_script: bytes


class Home(NamedTuple):
    """A workflow."""

    pk: int
    name: str
    solo: bool
    folder: str
    folded_name: str
    folded_path: str


@dataclass(frozen=True)
class Contents:
    homes: list[Home]
    tasks: list[tuple[int, Draft, Home]]


class _Index:
    def __init__(self) -> None:
        self.drafts: dict[int, Draft] = {}
        self.turn = threading.Lock()


@lru_cache(maxsize=MOST_PROJECTS)
def _index_of(project_id: int) -> _Index:
    return _Index()


def contents_of(project: Project) -> Contents:
    kept = project.workflows.filter(deleted_at=None)
    homes = {}
    for pk, name, solo, folder in kept.values_list("pk", "name", "solo", "folder__path"):
        path = f"{folder}/{name}" if folder else name
        homes[pk] = Home(pk, name, solo, folder or "", fold(name), fold(path))
    rows = project.tasks.filter(deleted_at=None).values_list("pk", "workflow", "digest")
    living = [row for row in rows if row[1] in homes]
    drafts = _caught_up(project, {pk: digest for pk, _, digest in living})
    tasks = [(pk, drafts[pk], homes[home]) for pk, home, _ in living if pk in drafts]
    return Contents(list(homes.values()), tasks)


def _caught_up(project: Project, digests: dict[int, str]) -> dict[int, Draft]:
    index = _index_of(project.pk)
    with index.turn:
        drafts = {pk: old for pk, old in index.drafts.items() if digests.get(pk) == old.digest}
        missing = [pk for pk in digests if pk not in drafts]
        for start in range(0, len(missing), BATCH):
            batch = Task.objects.filter(pk__in=missing[start : start + BATCH])
            rows = batch.values_list("pk", "digest", "name", "kind", "script")
            for pk, digest, name, kind, script in rows:
                drafts[pk] = Draft(digest, name, kind, fold(name), fold(script).encode())
        index.drafts = drafts
        return drafts
