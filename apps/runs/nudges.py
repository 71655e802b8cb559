"""Asking for instances of other runs to be looked at again, once this transaction commits."""

from collections.abc import Iterable

from django.db import transaction
from django.dispatch import Signal

from apps import statements
from apps.runs.models import Nudge

# Sent after a commit that stored nudges. If nobody acts on it, the scheduler's sweep does.
nudged = Signal()


def nudge(instance_ids: Iterable[int]) -> None:
    if nudges := [Nudge(instance_id=pk) for pk in set(instance_ids)]:
        statements.insert(*nudges)
        transaction.on_commit(lambda: nudged.send(Nudge), robust=True)
