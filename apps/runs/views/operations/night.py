"""What happened in a project lately, and what needs an operator."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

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
# Failures that nobody repairs pile up, so fewer are listed and only so many counted.
EARLIER_LISTED, EARLIER_COUNTED = 10, 100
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
    ids: list[int] = field(default_factory=list)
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
    def newest(self) -> list[int]:
        return sorted(self.ids, reverse=True)[: self.most]

    @property
    def runs(self) -> list[Run]:
        return [entry.run for entry in self.entries]


@dataclass
class Slow:
    instance: Instance
    seconds: float
    usual: float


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
        self._top_runs = self._nightly.filter(project=project).exclude(trigger=Trigger.PARENT)
        self._workflows = project.workflows.filter(deleted_at=None).defer("draft")
        self.failed, self.stuck, self.unstarted, self.waiting = (Listing() for _each in range(4))
        self.failed_earlier = Listing(most=EARLIER_LISTED)
        self._sort_unrepaired()
        self._sort_idle()
        self._fill(self.failed, self.failed_earlier, self.stuck, self.unstarted, self.waiting)
        _add_failures({e.run.pk: e for e in (*self.failed.entries, *self.failed_earlier.entries)})

    def _sort_unrepaired(self) -> None:
        runs = self._unrepaired()
        lately = runs.filter(
            Q(finished_at=None) | Q(finished_at__gte=self.since), state__in=production.UNSUCCESSFUL
        )
        last_failure = _extreme(_own(State.FAILED), "MAX", "finished_at")
        for pk, state, failed_at in lately.values_list("pk", "state", last_failure):
            if failed_at:
                (self.failed if failed_at >= self.since else self.failed_earlier).ids.append(pk)
            elif state in (State.BLOCKED, State.STOPPED):
                self.stuck.ids.append(pk)
        earlier = runs.filter(state=State.FAILED, finished_at__lt=self.since).order_by("-pk")
        self.failed_earlier.ids += earlier.values_list("pk", flat=True)[:EARLIER_COUNTED]
        self.failed_earlier.is_cut = self.failed_earlier.count >= EARLIER_COUNTED

    def _sort_idle(self) -> None:
        # Child runs too: a parent counts as running for as long as its child stands still.
        idle = self._nightly.filter(
            ~Exists(_own(State.RUNNING)),
            project=self.project,
            state__in=(State.WAITING, State.RUNNING),
        )
        for pk, first_queued, last_queued, has_failure in idle.values_list(
            "pk",
            _extreme(_own(State.QUEUED), "MIN", "queued_at"),
            _extreme(_own(State.QUEUED), "MAX", "queued_at"),
            Exists(_own(State.FAILED)),
        ):
            if first_queued and first_queued < self.now - QUEUED_TOO_LONG:
                self.unstarted.ids.append(pk)
            elif not has_failure and not (last_queued and last_queued > self.now - JUST_QUEUED):
                self.waiting.ids.append(pk)

    def _fill(self, *listings: Listing) -> None:
        runs = self._nightly.select_related("workflow").defer("workflow__draft", "workflow__eras")
        found = runs.in_bulk({pk for listing in listings for pk in listing.newest})
        for listing in listings:
            listing.entries = [Entry(found[pk]) for pk in listing.newest if pk in found]

    @cached_property
    def _made_lately(self) -> Q:
        # Ids grow with time and are indexed, so this reads only the runs of the period.
        before = self.project.runs.filter(created_at__lt=self.since).order_by("-pk")
        return Q(pk__gt=before.values_list("pk", flat=True).first() or 0)

    @cached_property
    def counts(self) -> dict[str, int]:
        runs = self._top_runs.filter(self._made_lately)
        return dict(runs.values_list("state").annotate(Count("pk")))

    @cached_property
    def running(self) -> int:
        return self._top_runs.filter(state=State.RUNNING).count()

    def _unrepaired(self) -> QuerySet[Run]:
        run_again = self._nightly.filter(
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
        owed = Instance.objects.filter(
            ~Exists(satisfied), run=OuterRef("pk"), state__in=production.UNSUCCESSFUL
        )
        # The `or` also has PostgreSQL test run by run, so that it can stop at a limit.
        return self._top_runs.filter(~Exists(run_again), Q(period="") | Q(Exists(owed)))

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
        unsuccessful = self.project.runs.filter(
            trigger=Trigger.BACKFILL, state__in=production.UNSUCCESSFUL
        )
        failures = _own(State.FAILED).filter(Exists(still_failed), finished_at__gte=self.since)
        failing = list(
            unsuccessful.filter(Exists(failures))
            .values_list("step__backfill", flat=True)
            .distinct()
        )
        holding = Group.objects.filter(backfill=OuterRef("pk"), held_at__isnull=False)
        is_held = Q(Exists(holding)) | Q(state=State.BLOCKED)
        unsettled = self.project.touching_backfills.exclude(
            state__in=(State.SUCCEEDED, State.STOPPED)
        )
        return unsettled.aggregate(
            held=Count("pk", filter=is_held),
            failed=Count("pk", filter=~is_held & Q(pk__in=failing)),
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
