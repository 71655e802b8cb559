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


class Entry(NamedTuple):
    pk: int
    draft: Draft
    home: Home


@dataclass(frozen=True)
class Contents:
    homes: list[Home]
    # Each with its folded name and path.
    tasks: list[tuple[str, str, Entry]]


class _Index:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._rows: object = None
        self._drafts: dict[int, Draft] = {}
        self._contents = Contents([], [])

    def current(self, project: Project) -> Contents:
        kept = project.workflows.filter(deleted_at=None)
        workflows = list(kept.values_list("pk", "name", "solo", "folder__path"))
        tasks = list(project.tasks.filter(deleted_at=None).values_list("pk", "workflow", "digest"))
        with self._turn:
            if (workflows, tasks) != self._rows:
                homes = {row[0]: _home(*row) for row in workflows}
                self._read({pk: digest for pk, home, digest in tasks if home in homes})
                entries = (
                    Entry(pk, self._drafts[pk], homes[home])
                    for pk, home, _ in tasks
                    if pk in self._drafts
                )
                self._contents = Contents(list(homes.values()), [_named(e) for e in entries])
                self._rows = (workflows, tasks)
            return self._contents

    def _read(self, digests: dict[int, str]) -> None:
        drafts = {pk: old for pk, old in self._drafts.items() if digests.get(pk) == old.digest}
        missing = [pk for pk in digests if pk not in drafts]
        for start in range(0, len(missing), BATCH):
            batch = Task.objects.filter(pk__in=missing[start : start + BATCH])
            rows = batch.values_list("pk", "digest", "name", "kind", "script")
            for pk, digest, name, kind, script in rows:
                drafts[pk] = Draft(digest, name, kind, fold(name), fold(script).encode())
        self._drafts = drafts


def _home(pk: int, name: str, solo: bool, folder: str | None) -> Home:
    path = f"{folder}/{name}" if folder else name
    return Home(pk, name, solo, folder or "", fold(name), fold(path))


def _named(entry: Entry) -> tuple[str, str, Entry]:
    name = entry.draft.folded_name
    return name, f"{entry.home.folded_path}.{name}", entry


@lru_cache(maxsize=MOST_PROJECTS)
def _index_of(project_id: int) -> _Index:
    return _Index()


def contents_of(project: Project) -> Contents:
    return _index_of(project.pk).current(project)
