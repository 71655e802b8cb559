"""The runs that need an operator, sorted into the overview's lists."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from apps import statements
from apps.projects.models import Project
from apps.runs.models import UNSUCCESSFUL, Instance, Run, Slot, State, Trigger
from apps.runs.views.operations import production
from apps.runs.views.operations.links import first_line
from apps.runs.views.operations.repairs import MAX_RUNS

LISTED = 25
# Failures that nobody repairs pile up, so fewer are listed and only so many counted.
EARLIER_LISTED, EARLIER_COUNTED = 5, 100
# A workflow that fails every minute must not hide the others.
RUNS_A_WORKFLOW = 3
# Named for each run.
FAILURES = 3
QUEUED_TOO_LONG = timedelta(minutes=5)
# Most things are queued for a moment, which is not worth a row that comes and goes.
JUST_QUEUED = timedelta(seconds=10)


@dataclass
class Failure:
    instance_id: int
    name: str
    error: str
    has_child: bool
    # For a sub-workflow task: the way to what failed in its child run.
    reason: str = ""


@dataclass
class Entry:
    run: Run
    # All the listing's runs of its workflow, newest first, if some have no row and follow this one.
    alike: list[int]
    failures: list[Failure] = field(default_factory=list)
    more_failures: int = 0

    @property
    def more_runs(self) -> int:
        return len(self.alike[RUNS_A_WORKFLOW:])

    @property
    def repairable(self) -> list[int]:
        return self.alike[-MAX_RUNS:]


@dataclass
class Listing:
    # Each run's workflow, by the run's id.
    ids: dict[int, int] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    most: int = LISTED
    # There may be more than were counted.
    is_cut: bool = False

    def __bool__(self) -> bool:
        return bool(self.ids)

    @property
    def count(self) -> int:
        return len(self.ids)

    @property
    def counted(self) -> str:
        return f"{self.count:,}{'+' * self.is_cut}"

    @property
    def covered(self) -> int:
        return sum(1 + entry.more_runs for entry in self.entries)

    @property
    def repairable(self) -> list[int]:
        return sorted(self.ids)[:MAX_RUNS]

    def rows(self) -> dict[int, list[int]]:
        """The runs to show, newest first. A workflow's last one stands for all its runs."""
        by_workflow: dict[int, list[int]] = {}
        for pk in sorted(self.ids, reverse=True):
            by_workflow.setdefault(self.ids[pk], []).append(pk)
        rows: dict[int, list[int]] = {}
        for own in by_workflow.values():
            rows |= {pk: [] for pk in own[:RUNS_A_WORKFLOW]}
            if len(own) > RUNS_A_WORKFLOW:
                rows[own[RUNS_A_WORKFLOW - 1]] = own
        return dict(islice(rows.items(), self.most))

    @property
    def runs(self) -> list[Run]:
        return [entry.run for entry in self.entries]


def instances_in(state: State) -> QuerySet[Instance]:
    return Instance.objects.filter(run=OuterRef("pk"), state=state)


def _nightly() -> QuerySet[Run]:
    return production.runs().exclude(origin=Trigger.BACKFILL)


def top_runs(project_id: int) -> QuerySet[Run]:
    return _nightly().filter(project=project_id).exclude(trigger=Trigger.PARENT)


def _not_run_again(project_id: int) -> QuerySet[Any]:
    """Each `owes` unless the slots of its unsuccessful instances have been satisfied."""
    run_again = _nightly().filter(
        workflow=OuterRef("workflow"),
        plan_time=OuterRef("plan_time"),
        pk__gt=OuterRef("pk"),
        finished_at__isnull=False,
    )
    # That is, succeeded. Asked for by state, SQLite would read every success of the workflow.
    run_again = run_again.exclude(state__in=(State.FAILED, State.STOPPED))
    # A backfill may hold only some of the tasks, so it counts once their slots are satisfied.
    satisfied = Slot.objects.filter(
        task=OuterRef("task"), period=OuterRef(OuterRef("period")), state=State.SUCCEEDED
    )
    owed = Instance.objects.filter(~Exists(satisfied), run=OuterRef("pk"), state__in=UNSUCCESSFUL)
    return top_runs(project_id).filter(~Exists(run_again)).alias(owes=Exists(owed))


@statements.planned_each_time
def _unrepaired(project_id: int, since: datetime) -> QuerySet[Any, Any]:
    lately = _not_run_again(project_id).filter(
        Q(finished_at=None) | Q(finished_at__gte=since), state__in=UNSUCCESSFUL, owes=True
    )
    last_failure = production.aggregate_of(instances_in(State.FAILED), "MAX", "finished_at")
    return lately.values_list("pk", "workflow", "state", last_failure)


@statements.planned_each_time
def _failed_before(project_id: int, moment: datetime) -> QuerySet[Any, Any]:
    # The `or` changes no answer, but has PostgreSQL go run by run and stop at the limit.
    earlier = _not_run_again(project_id).filter(
        Q(period="") | Q(owes=True), state=State.FAILED, finished_at__lt=moment
    )
    return earlier.order_by("-pk").values_list("pk", "workflow")[:EARLIER_COUNTED]


@statements.planned_each_time
def _idle(project_id: int) -> QuerySet[Any, Any]:
    # Child runs too: a parent counts as running for as long as its child stands still.
    idle = _nightly().filter(
        ~Exists(instances_in(State.RUNNING)),
        project=project_id,
        state__in=(State.WAITING, State.RUNNING),
    )
    return idle.values_list(
        "pk",
        "workflow",
        production.aggregate_of(instances_in(State.QUEUED), "MIN", "queued_at"),
        production.aggregate_of(instances_in(State.QUEUED), "MAX", "queued_at"),
        Exists(instances_in(State.FAILED)),
    )


def _add_failures(entries: dict[int, Entry]) -> None:
    failed = Instance.objects.filter(run__in=entries, state=State.FAILED)
    ids: dict[int, list[int]] = {}
    for run_id, pk in failed.order_by("pk").values_list("run", "pk"):
        ids.setdefault(run_id, []).append(pk)
    shown = Instance.objects.filter(pk__in=[pk for own in ids.values() for pk in own[:FAILURES]])
    for run_id, pk, name, error, child_id in shown.order_by("pk").values_list(
        "run", "pk", "name", Left("attempt__error", 400), "child_run"
    ):
        entries[run_id].failures.append(Failure(pk, name, first_line(error), bool(child_id)))
        entries[run_id].more_failures = len(ids[run_id][FAILURES:])


class Listings:
    """A backfill's run is not listed, nor a child run that has ended: each has its own way in."""

    def __init__(self, project: Project, now: datetime, since: datetime) -> None:
        self.project, self.now, self.since = project, now, since
        self.failed, self.stuck, self.unstarted, self.waiting = (Listing() for _each in range(4))
        self.failed_earlier = Listing(most=EARLIER_LISTED)
        self._sort_unrepaired()
        self._sort_idle()
        self._fill(self.failed, self.failed_earlier, self.stuck, self.unstarted, self.waiting)
        _add_failures({e.run.pk: e for e in (*self.failed.entries, *self.failed_earlier.entries)})

    def _sort_unrepaired(self) -> None:
        for pk, workflow_id, state, failed_at in _unrepaired(self.project.pk, self.since):
            if failed_at:
                listing = self.failed if failed_at >= self.since else self.failed_earlier
                listing.ids[pk] = workflow_id
            elif state in (State.BLOCKED, State.STOPPED):
                self.stuck.ids[pk] = workflow_id
        earlier = _failed_before(self.project.pk, self.since)
        self.failed_earlier.ids |= dict(earlier)
        self.failed_earlier.is_cut = self.failed_earlier.count >= EARLIER_COUNTED

    def _sort_idle(self) -> None:
        for pk, workflow_id, first_queued, last_queued, has_failure in _idle(self.project.pk):
            if first_queued and first_queued < self.now - QUEUED_TOO_LONG:
                self.unstarted.ids[pk] = workflow_id
            elif not has_failure and not (last_queued and last_queued > self.now - JUST_QUEUED):
                self.waiting.ids[pk] = workflow_id

    def _fill(self, *listings: Listing) -> None:
        shown = [listing.rows() for listing in listings]
        found = production.runs_in_brief().in_bulk({pk for rows in shown for pk in rows})
        for listing, rows in zip(listings, shown, strict=True):
            listing.entries = [Entry(found[pk], alike) for pk, alike in rows.items() if pk in found]
