"""A workflow's versions, with what each changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import CharField, Func, QuerySet

from apps.studio.models import Version, Workflow
from apps.studio.views.versions.sides import Changed, Entry, changes_between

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
    versions = submitted_versions(workflow)
    wanted = versions.filter(number__in={*numbers, *(number - 1 for number in numbers)})
    # As stored, one at a time: loading them as plans would keep every one in the cache.
    changes: dict[int | None, list[Changed]] = {}
    old: dict[str, Entry] = {}
    settings = None
    for number, plan in wanted.reverse().values_list("number", "plan").iterator(chunk_size=2):
        new = {key: Entry(node["name"], node["digest"]) for key, node in plan["nodes"].items()}
        changes[number] = changes_between(old, new, settings not in (None, plan["settings"]))
        old, settings = new, plan["settings"]
    return [
        Listed(version, found[:MOST_NAMED], len(found[MOST_NAMED:]))
        for version in versions.filter(number__in=numbers).select_related("created_by")
        for found in [changes[version.number]]
    ]
