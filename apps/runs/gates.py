"""Exclusive tasks and caps on data sources. An instance that finds one full is set aside."""

from collections.abc import Iterable, Mapping

from apps import statements
from apps.runs.broker import wake_on_commit
from apps.runs.models import Gate, Hold, Instance, Slot, State
from apps.sources.models import DataSource
from apps.studio.plans import Node


def limits_of(task_id: int, node: Node, source: DataSource | None = None) -> dict[str, int]:
    """The gates that a task must pass, with how many places each has."""
    limits = {Hold.TASK.on(task_id): 1} if node.settings.exclusive else {}
    if source and source.concurrency_cap:
        limits[Hold.SOURCE.on(source.pk)] = source.concurrency_cap
    return limits


def enter(limits: Mapping[str, int]) -> str | None:
    """Take a place behind every gate, or behind none: then the key of the full one is returned."""
    if not limits:
        return None
    statements.insert(*map(Gate, sorted(limits)), ignore_conflicts=True)
    gates = statements.select(Gate, {"key": list(limits)}, order=("key",), lock="FOR NO KEY UPDATE")
    for gate in gates:
        if gate.holders >= limits[gate.key]:
            return gate.key
    for gate in gates:
        statements.update(Gate, {"key": gate.key}, holders=gate.holders + 1)
    return None


def leave(keys: Iterable[str]) -> None:
    for key in sorted(keys):
        statements.count_down(Gate, {"key": key}, "holders")
        let_next_try(key)


def let_next_try(key: str) -> None:
    held = {"state": State.QUEUED, "held_by": key}
    for pk, queue in statements.values(
        Instance, ("id", "queue"), held, order=("rank", "id"), limit=1
    ):
        statements.update(Instance, held | {"id": pk}, held_by="")
        wake_on_commit([queue])


def has_room(key: str) -> bool:
    hold, _, object_id = key.partition(":")
    if hold == Hold.SLOT:
        return not Slot.objects.filter(pk=object_id, state=State.RUNNING).exists()
    caps = DataSource.objects.filter(pk=object_id).values_list("concurrency_cap", flat=True)
    limit = caps.first() if hold == Hold.SOURCE else 1
    return not limit or not Gate.objects.filter(key=key, holders__gte=limit).exists()
