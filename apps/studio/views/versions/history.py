"""A workflow's versions, with what each changed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import CharField, Func, QuerySet

from apps.languages import cached_by_language
from apps.studio.models import Version, Workflow
from apps.studio.views.versions.sides import Changed, Entries, Entry, changes_between

MOST_NAMED = 4


class Listed(NamedTuple):
    version: Version
    changes: list[Changed]
    more: int


class _DigestOf(Func):
    """A task's digest in a plan. Django's own lookups would take its id for an array index."""

    output_field = CharField()

    def __init__(self, task_id: int) -> None:
        super().__init__("plan", task=f"{task_id:d}")

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = """json_extract(%(expressions)s, '$.nodes."%(task)s".digest')"""
        return self.as_sql(compiler, connection, template=template)

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(%(expressions)s #>> '{nodes,%(task)s,digest}')"
        return self.as_sql(compiler, connection, template=template)


def submitted_versions(workflow: Workflow) -> QuerySet[Version]:
    return workflow.versions.filter(number__isnull=False).defer("plan").order_by("-number")


def version_numbers(workflow: Workflow, task_id: int | None) -> list[int]:
    """Newest first. For a task, only those that added, changed or removed it."""
    versions = submitted_versions(workflow)
    if task_id is None:
        return [number for number in versions.values_list("number", flat=True) if number]
    numbers, last = [], None
    for number, digest in versions.reverse().values_list("number", _DigestOf(task_id)):
        if digest != last:
            numbers.append(number)
        last = digest
    return numbers[::-1]


def listed_versions(workflow: Workflow, numbers: Sequence[int]) -> list[Listed]:
    wanted = {*numbers, *(number - 1 for number in numbers)}
    found = submitted_versions(workflow).filter(number__in=wanted).select_related("created_by")
    versions = {version.number: version for version in found}
    listed = []
    for number in numbers:
        version, before = versions[number], versions.get(number - 1)
        named, more = _changes(before.pk if before else None, version.pk)
        listed.append(Listed(version, named, more))
    return listed


@cached_by_language(2_000)  # Versions never change, and a large one is slow to read.
def _changes(before: UUID | None, after: UUID) -> tuple[list[Changed], int]:
    new, settings = _stored(after)
    old, old_settings = _stored(before) if before else ({}, settings)
    found = changes_between(old, new, old_settings != settings)
    return found[:MOST_NAMED], len(found[MOST_NAMED:])


@lru_cache(maxsize=2)  # Each is compared with both of its neighbours.
def _stored(version_id: UUID) -> tuple[Entries, object]:
    """Not `load_plan`, which would keep every version of the list in its cache."""
    plan = Version.objects.values_list("plan", flat=True).get(pk=version_id)
    entries = {key: Entry(node["name"], node["digest"]) for key, node in plan["nodes"].items()}
    return entries, plan["settings"]
