"""A version as the engine reads it: compiled once, then cached for good."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from uuid import UUID

from apps import statements
from apps.documents import Document
from apps.params.parameter import Parameter
from apps.params.template import Template
from apps.studio.graphs import reachable, reverse
from apps.studio.models import Code, Version, Workflow
from apps.studio.specs import Edge, TaskOutline, WorkflowSettings


class Node(TaskOutline):
    digest: str
    code: str
    rows: tuple[Parameter, ...] = ()
    # Upstream tasks in the same run, and edges that wait for slots instead.
    parents: tuple[int, ...] = ()
    slot_edges: tuple[Edge, ...] = ()
    # For each variable that this task reads or shadows, the task that produces it.
    producers: dict[str, int] = {}
    # The tables that its SQL writes, in lower case.
    tables: tuple[str, ...] = ()


class Plan(Document):
    settings: WorkflowSettings
    # Upstream tasks come first.
    order: tuple[int, ...]
    nodes: dict[int, Node]

    @cached_property
    def children(self) -> dict[int, list[int]]:
        return reverse({task_id: node.parents for task_id, node in self.nodes.items()})

    @cached_property
    def child_workflow_ids(self) -> set[int]:
        return {node.settings.child_id for node in self.nodes.values() if node.settings.child_id}

    def downstream(self, task_ids: Iterable[int]) -> set[int]:
        return reachable(task_ids, self.children)


@lru_cache(maxsize=4096)
def _cached(version_id: UUID) -> list[Plan]:
    """A place for the plan, empty at first, so that many can be filled from one query."""
    return []


def load_plans(version_ids: Iterable[UUID]) -> dict[UUID, Plan]:
    places = {version_id: _cached(version_id) for version_id in version_ids}
    if empty := [version_id for version_id, place in places.items() if not place]:
        for version_id, plan in Version.objects.filter(pk__in=empty).values_list("pk", "plan"):
            places[version_id][:] = [Plan.model_validate(plan)]
    return {version_id: place[0] for version_id, place in places.items() if place}


def load_plan(version_id: UUID) -> Plan:
    if not (place := _cached(version_id)):
        [[plan]] = statements.values(Version, ("plan",), {"id": version_id})
        place[:] = [Plan.model_validate(plan)]
    return place[0]


def submitted_nodes(workflow: Workflow) -> dict[int, Node]:
    return load_plan(workflow.version_id).nodes if workflow.version_id else {}


@lru_cache(maxsize=2048)
def load_template(code: str) -> Template:
    [[template]] = statements.values(Code, ("template",), {"digest": code})
    return Template.model_validate(template)
