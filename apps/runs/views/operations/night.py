"""What happened in a project lately, and what needs an operator."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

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
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from apps import statements
from apps.backfills.models import Backfill, Group
from apps.projects.models import Project
from apps.runs.models import UNSUCCESSFUL, Gap, Instance, Run, Slot, State, Trigger
from apps.runs.views.operations import production
from apps.runs.views.operations.health import Health, Queue
from apps.runs.views.operations.listings import LISTED, Listings, instances_in, top_runs
from apps.studio.models import Workflow

# Late is twice the usual time and at least a minute more; or this long due.
SLOW_FACTOR, SLOW_MARGIN = 2, 60
OVERDUE_AFTER = timedelta(minutes=1)
UPCOMING = 8


@dataclass
class Slow:
    instance: Instance
    seconds: float
    usual: float


@statements.planned_each_time
def _last_made_before(project_id: int, moment: datetime) -> QuerySet[Any, Any]:
    before = Run.objects.filter(project=project_id, created_at__lt=moment)
    return before.order_by("-pk").values_list("pk")[:1]


@statements.planned_each_time
def _states_after(project_id: int, run_id: int) -> QuerySet[Any, Any]:
    return top_runs(project_id).filter(pk__gt=run_id).values_list("state").annotate(Count("pk"))


@statements.planned_each_time
def _failing_backfills(project_id: int, since: datetime) -> QuerySet[Any, Any]:
    still_failed = Slot.objects.filter(instance=OuterRef("pk"), state=State.FAILED)
    failures = instances_in(State.FAILED).filter(Exists(still_failed), finished_at__gte=since)
    unsuccessful = Run.objects.filter(
        project=project_id, trigger=Trigger.BACKFILL, state__in=UNSUCCESSFUL
    )
    return unsuccessful.filter(Exists(failures)).values_list("step__backfill").distinct()


@statements.planned_each_time
def _unsettled_backfills(project_id: int) -> QuerySet[Any, Any]:
    holding = Group.objects.filter(backfill=OuterRef("pk"), held_at__isnull=False)
    touching = Backfill.objects.filter(projects=project_id)
    unsettled = touching.exclude(state__in=(State.SUCCEEDED, State.STOPPED))
    return unsettled.annotate(is_held=Exists(holding) | Q(state=State.BLOCKED)).values_list(
        "pk", "is_held"
    )


class Night(Listings):
    def __init__(self, project: Project, now: datetime, length: timedelta, health: Health) -> None:
        super().__init__(project, now, now - length)
        self.health = health
        self._workflows = project.workflows.filter(deleted_at=None)

    @cached_property
    def counts(self) -> dict[str, int]:
        # Ids grow with time and are indexed, so this reads only the runs of the period.
        [[last]] = _last_made_before(self.project.pk, self.since) or [[0]]
        return dict(_states_after(self.project.pk, last))

    @cached_property
    def running(self) -> int:
        return top_runs(self.project.pk).filter(state=State.RUNNING).count()

    @cached_property
    def slow(self) -> list[Slow]:
        nightly = production.instances().exclude(run__origin=Trigger.BACKFILL)
        running = nightly.filter(
            project=self.project,
            state=State.RUNNING,
            started_at__lt=self.now - timedelta(seconds=SLOW_MARGIN),
        )
        shown = ("name", "task", "started_at", "run__plan_time", "run__timezone")
        named = running.select_related("run__workflow").only(*shown, "run__workflow__name")
        oldest = list(named.order_by("started_at")[:200])
        if not oldest:
            return []
        usual = production.usual_seconds({instance.task_id for instance in oldest})
        found = (
            Slow(i, production.seconds_between(i.started_at, self.now) or 0, usual[i.task_id])
            for i in oldest
            if i.task_id in usual
        )
        return [s for s in found if s.seconds > max(s.usual * SLOW_FACTOR, s.usual + SLOW_MARGIN)]

    @cached_property
    def _scheduled(self) -> list[Workflow]:
        due = self._workflows.filter(schedule_on=True, fault="", next_due__isnull=False)
        return list(
            due.only("project", "name", "next_due").order_by("next_due", "name")[
                : LISTED + UPCOMING
            ]
        )

    @cached_property
    def overdue(self) -> list[Workflow]:
        by = self.now - OVERDUE_AFTER
        return [each for each in self._scheduled if each.next_due and each.next_due < by]

    @property
    def upcoming(self) -> list[Workflow]:
        return self._scheduled[len(self.overdue) :][:UPCOMING]

    @cached_property
    def set_aside(self) -> list[Workflow]:
        faulty = self._workflows.exclude(fault="").only("project", "name", "fault")
        return list(faulty.order_by("name")[:LISTED])

    @cached_property
    def gaps(self) -> list[Gap]:
        if not Gap.objects.filter(workflow__project=self.project).exists():
            return []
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
        failing = {pk for [pk] in _failing_backfills(self.project.pk, self.since)}
        unsettled = _unsettled_backfills(self.project.pk)
        return {
            "held": sum(is_held for _pk, is_held in unsettled),
            "failed": sum(pk in failing for pk, is_held in unsettled if not is_held),
        }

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
