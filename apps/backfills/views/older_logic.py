"""The partitions of a logical table that older logic wrote, gathered for a backfill."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from django.utils.translation import gettext as _

from apps.backfills.wording import some_of, stretches
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.table_history import SubmittedTable
from apps.tables.logical.staleness import Stale

EVERY = "all"


@dataclass(frozen=True)
class Outdated:
    """Partitions that are stale in the same way."""

    # Names it in an address: its first date, or EVERY.
    key: str
    dates: list[date]
    stale: Stale

    @property
    def when(self) -> str:
        return stretches(self.dates)

    @property
    def words(self) -> str:
        if self.stale.whole_only:
            return _("Older logic wrote the whole table.")
        return _("Older logic wrote {fields}.").format(fields=some_of(self.stale.fields))


def outdated_partitions(workflow: Workflow, task_id: int | None) -> list[Outdated]:
    """Newest first. If there are several, the last is all of them together."""
    plan = load_plan(workflow.version_id) if workflow.version_id else None
    if not (plan and task_id in plan.nodes and task_id and plan.nodes[task_id].settings.table):
        return []
    alike = defaultdict(list)
    for day, stale in SubmittedTable(plan, task_id).stale().items():
        alike[stale].append(day)
    found = [Outdated(str(days[0]), days, stale) for stale, days in reversed(alike.items())]
    if len(found) > 1:
        fields = tuple(dict.fromkeys(name for stale in alike for name in stale.fields))
        whole_only = next((stale.whole_only for stale in alike if stale.whole_only), "")
        dates = sorted(day for days in alike.values() for day in days)
        found.append(Outdated(EVERY, dates, Stale(fields, whole_only)))
    return found
