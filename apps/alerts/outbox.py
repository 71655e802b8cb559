"""Storing events. Call in the transaction that makes them true."""

from collections.abc import Collection, Iterable
from typing import Any

from apps.alerts.causes import LONGEST_ERROR
from apps.alerts.models import Event, Rule, Trouble


def channels_for(rules: Iterable[Rule], workflow_ids: Collection[int]) -> list[int]:
    """Each channel once, however many of its rules match."""
    return sorted({rule.channel_id for rule in rules if rule.covers(workflow_ids)})


def report_trouble(
    channel_ids: list[int], workflow_ids: list[int], *, cause: str, error: str, **fields: Any
) -> None:
    """The first of `workflow_ids` is the one whose next success is the recovery."""
    shared = {"workflow_id": workflow_ids[0], "cause": cause, "error": error[:LONGEST_ERROR]}
    Event.objects.bulk_create(
        (Event(channel_id=channel_id, **shared, **fields) for channel_id in channel_ids),
        ignore_conflicts=True,
    )
    Trouble.objects.bulk_create(
        (Trouble(channel_id=pk, workflow_ids=workflow_ids, **shared) for pk in channel_ids),
        ignore_conflicts=True,
    )
