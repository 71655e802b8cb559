"""Hears of Submits."""

import threading
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from apps.lineage.tracing import catch_up
from apps.studio.models import Workflow
from apps.studio.submit import submitted

# All that a Submit waits for. Whoever reads the lineage next traces the rest of a large one.
SECONDS_AFTER_SUBMIT = 0.1


class _Pending(threading.local):
    def __init__(self) -> None:
        self.project_ids: set[int] = set()


_pending = _Pending()


@receiver(submitted)
def trace_after_commit(workflow: Workflow, **_: Any) -> None:
    _pending.project_ids.add(workflow.project_id)
    # Robust, because the Submit has happened whatever becomes of this.
    transaction.on_commit(_trace_pending, robust=True)


def _trace_pending() -> None:
    """Of the calls for one transaction's workflows, only the first finds anything to do."""
    project_ids, _pending.project_ids = _pending.project_ids, set()
    if project_ids:
        catch_up(project_ids, seconds=SECONDS_AFTER_SUBMIT)
