"""What happened in a project lately, and what needs an operator."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import (
    Count,
    Exists,
    F,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)
from django.db.models.functions import Left
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from apps.backfills.models import Group
from apps.projects.models import Project
from apps.runs.models import Gap, Instance, Run, Slot, State, Trigger
from apps.runs.views.operations import production
from apps.runs.views.operations.health import Health, Queue
from apps.runs.views.operations.links import first_line
from apps.studio.models import Workflow

LISTED = 50
# Named for each run.
FAILURES = 3
# Late is twice the usual time and at least a minute more; or this long due, or queued.
SLOW_FACTOR, SLOW_MARGIN = 2, 60
OVERDUE_AFTER = timedelta(minutes=1)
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
    failures: list[Failure] = field(default_factory=list)
    more_failures: int = 0


@dataclass
class Listing:
    count: int
    entries: list[Entry]

    def __bool__(self) -> bool:
        return bool(self.count)

    @property
    def runs(self) -> list[Run]:
        return [entry.run for entry in self.entries]


@dataclass
class Slow:
    instance: Instance
    seconds: float
    usual: float


class Unrepaired(NamedTuple):
    pk: int
    state: str
    finished_at: datetime | None
    # When the last of its failed instances ended.
    failed_at: datetime | None


def _own(state: State) -> QuerySet[Instance]:
    return Instance.objects.filter(run=OuterRef("pk"), state=state)


def _extreme(instances: QuerySet[Instance], function: str, name: str) -> Subquery:
    return Subquery(instances.values(extreme=Func(name, function=function)))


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


class Night:
    """A backfill's run is not listed, nor a child run that has ended: each has its own way in."""

    def __init__(self, project: Project, now: datetime, length: timedelta, health: Health) -> None:
        self.project, self.now, self.since, self.health = project, now, now - length, health
        self._nightly = production.runs().exclude(origin=Trigger.BACKFILL)
        self._top_runs = self._nightly.exclude(trigger=Trigger.PARENT)
        self._workflows = project.workflows.filter(deleted_at=None).defer("draft")
        sorted_ids = self._sort_out()
        shown = {pk for ids in sorted_ids.values() for pk in ids[:LISTED]}
        runs = self._nightly.select_related("workflow").defer("workflow__draft", "workflow__eras")
        entries = {run.pk: Entry(run) for run in runs.filter(pk__in=shown)}
        self.failed, self.failed_earlier, self.stuck, self.unstarted, self.waiting = (
            Listing(len(ids), [entries[pk] for pk in ids[:LISTED] if pk in entries])
            for ids in sorted_ids.values()
        )
        _add_failures({e.run.pk: e for e in (*self.failed.entries, *self.failed_earlier.entries)})

    def _sort_out(self) -> dict[str, list[int]]:
        """The ids in each listing, newest first."""
        ids: dict[str, list[int]] = {
            name: [] for name in ("failed", "earlier", "stuck", "unstarted", "waiting")
        }
        for run in self._unrepaired():
            just_stopped = run.state == State.STOPPED and self._is_recent(run.finished_at)
            if run.failed_at:
                ids["failed" if self._is_recent(run.failed_at) else "earlier"].append(run.pk)
            elif run.state == State.BLOCKED or just_stopped:
                ids["stuck"].append(run.pk)
        for pk, first_queued, last_queued, has_failure in self._idle():
            if first_queued and first_queued < self.now - QUEUED_TOO_LONG:
                ids["unstarted"].append(pk)
            elif not has_failure and not (last_queued and last_queued > self.now - JUST_QUEUED):
                ids["waiting"].append(pk)
        return {name: sorted(each, reverse=True) for name, each in ids.items()}

    def _is_recent(self, moment: datetime | None) -> bool:
        return moment is not None and moment >= self.since

    def _in(self, *states: State) -> Q:
        # On its own, this reads the index of states; as one condition of many, SQLite may not.
        return Q(pk__in=self.project.runs.filter(state__in=states).values("pk"))

    @cached_property
    def _made_lately(self) -> Q:
        # Ids grow with time and are indexed, so this reads only the runs of the period.
        before = self.project.runs.filter(created_at__lt=self.since).order_by("-pk")
        return Q(pk__gt=before.values_list("pk", flat=True).first() or 0)

    @cached_property
    def counts(self) -> dict[str, int]:
        runs = self._top_runs.filter(self._made_lately, project=self.project)
        return dict(runs.values_list("state").annotate(Count("pk")))

    @cached_property
    def running(self) -> int:
        return self._top_runs.filter(self._in(State.RUNNING)).count()

    def _unrepaired(self) -> list[Unrepaired]:
        made_good = production.runs().filter(
            workflow=OuterRef("workflow"),
            plan_time=OuterRef("plan_time"),
            pk__gt=OuterRef("pk"),
            finished_at__isnull=False,
        )
        # That is, succeeded. Asked for by state, SQLite would read every success of the workflow.
        made_good = made_good.exclude(state__in=(State.FAILED, State.STOPPED))
        # A backfill may hold only some of the tasks, so it counts once their slots are satisfied.
        satisfied = Slot.objects.filter(
            task=OuterRef("task"), period=OuterRef("run__period"), state=State.SUCCEEDED
        )
        owed = Instance.objects.filter(~Exists(satisfied), run=OuterRef("pk"))
        # One instance for many dates has no run at this plan time.
        later = satisfied.filter(instance__gt=OuterRef("pk"))
        covered = Instance.objects.filter(Exists(later), run=OuterRef("pk"))
        untouched = ~Exists(made_good) & ~Exists(covered)
        not_backfilled = untouched | Exists(owed.exclude(state=State.SUCCEEDED))
        not_run_again = ~Exists(made_good.exclude(trigger=Trigger.BACKFILL))
        unsuccessful = self._in(*(state for state in State if state != State.SUCCEEDED))
        runs = self._top_runs.filter(unsuccessful, not_run_again, not_backfilled)
        failed_at = _extreme(_own(State.FAILED), "MAX", "finished_at")
        return [Unrepaired(*row) for row in runs.values_list(*Unrepaired._fields[:3], failed_at)]

    def _idle(self) -> QuerySet[Any, Any]:
        # Child runs too: a parent counts as running for as long as its child stands still.
        unfinished = self._nightly.filter(self._in(State.WAITING, State.RUNNING))
        return unfinished.filter(~Exists(_own(State.RUNNING))).values_list(
            "pk",
            _extreme(_own(State.QUEUED), "MIN", "queued_at"),
            _extreme(_own(State.QUEUED), "MAX", "queued_at"),
            Exists(_own(State.FAILED)),
        )

    @cached_property
    def slow(self) -> list[Slow]:
        nightly = production.instances().exclude(run__origin=Trigger.BACKFILL)
        running = nightly.filter(
            project=self.project,
            state=State.RUNNING,
            started_at__lt=self.now - timedelta(seconds=SLOW_MARGIN),
        )
        oldest = list(running.select_related("run__workflow").order_by("started_at")[:200])
        usual = production.usual_seconds({instance.task_id for instance in oldest})
        found = (
            Slow(i, production.seconds_between(i.started_at, self.now) or 0, usual[i.task_id])
            for i in oldest
            if i.task_id in usual
        )
        return [s for s in found if s.seconds > max(s.usual * SLOW_FACTOR, s.usual + SLOW_MARGIN)]

    @property
    def _scheduled(self) -> QuerySet[Workflow]:
        return self._workflows.filter(schedule_on=True, fault="").order_by("next_due", "name")

    @cached_property
    def overdue(self) -> list[Workflow]:
        return list(self._scheduled.filter(next_due__lt=self.now - OVERDUE_AFTER)[:LISTED])

    @cached_property
    def upcoming(self) -> list[Workflow]:
        return list(self._scheduled.filter(next_due__gte=self.now - OVERDUE_AFTER)[:8])

    @cached_property
    def set_aside(self) -> list[Workflow]:
        return list(self._workflows.exclude(fault="").order_by("name")[:LISTED])

    @cached_property
    def gaps(self) -> list[Gap]:
        own = Run.objects.filter(workflow=OuterRef("workflow")).exclude(period="")
        # After long downtime the missed slots are old, but the run that follows them is new.
        following = own.filter(plan_time__gt=OuterRef("last")).order_by("plan_time")
        inside = own.filter(plan_time__gte=OuterRef("first"), plan_time__lte=OuterRef("last"))
        distinct_slots = Func("period", template="COUNT(DISTINCT %(expressions)s)")
        gaps = Gap.objects.filter(workflow__in=self._workflows).annotate(
            noticed=Subquery(following.values("created_at")[:1]),
            left=F("count") - Subquery(inside.values(made=distinct_slots), IntegerField()),
        )
        recent = Q(last__gte=self.since) | Q(reason=Gap.Reason.MISSED, noticed__gte=self.since)
        return list(
            gaps.filter(recent, left__gt=0).select_related("workflow").order_by("-last")[:LISTED]
        )

    @cached_property
    def queues(self) -> list[Queue]:
        return self.health.queues(self.project.pk)

    @cached_property
    def backfills(self) -> dict[str, int]:
        """How many are `held`, and how many others `failed` lately and are not made good."""
        still_failed = Slot.objects.filter(instance=OuterRef("pk"), state=State.FAILED)
        failures = Instance.objects.filter(
            Exists(still_failed),
            project=self.project,
            state=State.FAILED,
            finished_at__gte=self.since,
            run__step__backfill=OuterRef("pk"),
        )
        holding = Group.objects.filter(backfill=OuterRef("pk"), held_at__isnull=False)
        is_held = Q(Exists(holding)) | Q(state=State.BLOCKED)
        unsettled = self.project.touching_backfills.exclude(
            state__in=(State.SUCCEEDED, State.STOPPED)
        )
        return unsettled.aggregate(
            held=Count("pk", filter=is_held),
            failed=Count("pk", filter=~is_held & Q(Exists(failures))),
        )

    @property
    def late(self) -> int:
        return len(self.slow) + len(self.overdue) + self.unstarted.count

    @cached_property
    def troubles(self) -> list[str]:
        missed = sum(vars(gap)["left"] for gap in self.gaps if gap.reason == Gap.Reason.MISSED)
        unserved = [queue.name for queue in self.queues if not queue.workers]
        held, failed = self.backfills["held"], self.backfills["failed"]
        runs, stuck, aside = self.failed.count, self.stuck.count, len(self.set_aside)
        queues = pgettext("between names", " or ").join(unserved)
        absent = {
            _("no scheduler is running"): not self.health.schedulers,
            _("no worker is running"): not self.health.workers,
            _("no worker serves {queues}").format(queues=queues): unserved and self.health.workers,
        }
        counts = (
            (ngettext("{count:,} run failed", "{count:,} runs failed", runs), runs),
            (
                ngettext(
                    "{count:,} run blocked or stopped", "{count:,} runs blocked or stopped", stuck
                ),
                stuck,
            ),
            (ngettext("{count:,} backfill held", "{count:,} backfills held", held), held),
            (ngettext("{count:,} backfill failed", "{count:,} backfills failed", failed), failed),
            (_("{count:,} late"), self.late),
            (ngettext("{count:,} slot missed", "{count:,} slots missed", missed), missed),
            (
                ngettext("{count:,} workflow set aside", "{count:,} workflows set aside", aside),
                aside,
            ),
        )
        phrases = [phrase for phrase, applies in absent.items() if applies]
        return phrases + [words.format(count=count) for words, count in counts if count]
