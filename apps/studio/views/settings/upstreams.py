"""Upstream tasks as one user may see them: by id, or found by name."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Case, Q, QuerySet, When
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.projects.models import Project, User
from apps.studio.models import Task, Workflow
from apps.studio.schedules.schedule import Schedule
from apps.studio.schedules.timeline import Tick, Timeline
from apps.studio.schedules.windows import describe_window, needed_slots, previous_slot
from apps.studio.specs import Edge, WorkflowSettings

MOST_WORDS = 6
HIDDEN = gettext_lazy("A task in a project that you cannot read")


def readable_tasks(user: User) -> QuerySet[Task]:
    tasks = Task.objects.filter(project__in=Project.objects.open_to(user))
    return tasks.select_related("project", "workflow").defer("script", "params", "options")


def place_of(upstream: Task, own: Workflow) -> str:
    """Where it lives, leaving out what it shares with `own`."""
    steps = [upstream.project.name] if upstream.project_id != own.project_id else []
    if upstream.workflow_id != own.pk and not upstream.workflow.solo:
        steps.append(upstream.workflow.name)
    return " / ".join(steps)


def full_name(upstream: Task | None, own: Workflow) -> str:
    if upstream is None:
        return str(HIDDEN)
    return " / ".join(filter(None, [place_of(upstream, own), upstream.name]))


def search(user: User, task: Task, text: str) -> QuerySet[Task]:
    """Nearest first. Every word must be in the name of the task, its outputs or its place."""
    words = re.findall(r"[^\s/.\0]+", text[:200])[:MOST_WORDS]
    taken = [edge.task_id for edge in task.settings.after if not edge.previous]
    found = readable_tasks(user).filter(deleted_at=None, workflow__deleted_at=None)
    for word in words:
        found = found.filter(
            Q(name__icontains=word)
            | Q(options__produces__icontains=word)
            | Q(workflow__name__icontains=word)
            | Q(project__name__icontains=word)
        )
    exactness = Case(When(name__iexact=words[-1] if words else "", then=0), default=1)
    distance = Case(
        When(workflow=task.workflow_id, then=0), When(project=task.project_id, then=1), default=2
    )
    return found.exclude(pk__in=[task.pk, *taken]).order_by(exactness, distance, "name", "pk")


def timeline_if_submitted(workflow: Workflow, settings: WorkflowSettings) -> Timeline:
    return workflow.timeline.changed(settings.schedule, settings.timezone, timezone.now())


@dataclass
class Dependency:
    task: Task
    edge: Edge
    # None if the user may not read it.
    upstream: Task | None

    @property
    def name(self) -> str:
        return full_name(self.upstream, self.task.workflow)

    @property
    def is_itself(self) -> bool:
        return self.edge.task_id == self.task.pk

    @property
    def is_inside(self) -> bool:
        return bool(self.upstream and self.upstream.workflow_id == self.task.workflow_id)

    @property
    def is_same_run(self) -> bool:
        return self.is_inside and not self.edge.previous

    @cached_property
    def own_timeline(self) -> Timeline:
        return timeline_if_submitted(self.task.workflow, self.task.workflow.settings)

    @cached_property
    def upstream_timeline(self) -> Timeline:
        """Another workflow counts as it is in production, and this one as it is drafted."""
        if self.is_inside:
            return self.own_timeline
        home = self.upstream.submitted_in if self.upstream else None
        return home.timeline if home else Timeline()

    @property
    def upstream_schedule(self) -> Schedule | None:
        eras = self.upstream_timeline.eras
        return eras[-1].schedule if eras else None

    @property
    def words(self) -> str:
        """They follow "Waits for"."""
        if self.is_itself:
            return _("its own previous slot to succeed")
        return describe_window(
            downstream=self.task.workflow.settings.schedule,
            upstream=self.upstream_schedule,
            window=self.edge.window,
            previous=self.edge.previous,
        )

    @property
    def warning(self) -> str:
        upstream = self.upstream
        if upstream is None:
            return ""
        if upstream.deleted_at or upstream.workflow.deleted_at:
            return _("{name} has been deleted. Restore it, or remove this dependency.").format(
                name=upstream.name
            )
        if self.is_same_run:
            return ""
        home = self.task.workflow if self.is_inside else upstream.submitted_in
        if home is None:
            return _("{name} is not in production. Submit it first.").format(name=upstream.name)
        if self.upstream_schedule is None:
            return _(
                "{name} is unscheduled, so its slots never come. Submit a schedule for it."
            ).format(name=home.name)
        if self.upstream_timeline.next_after(timezone.now()) is None:
            return _("The schedule of {name} has expired, so it makes no new slots.").format(
                name=home.name
            )
        if not home.schedule_on:
            return _(
                "The schedule of {name} is switched off, so this task will be blocked."
            ).format(name=home.name)
        if self.task.workflow.settings.schedule is None:
            return _("Only scheduled runs wait for slots, and {workflow} has no schedule.").format(
                workflow=self.task.workflow
            )
        return ""

    def slots(self, plan_time: datetime) -> list[Tick]:
        if self.is_itself:
            tick = previous_slot(self.own_timeline, plan_time, before_first_submit=True)
            return [tick] if tick else []
        return needed_slots(
            downstream=self.own_timeline,
            upstream=self.upstream_timeline,
            plan_time=plan_time,
            window=self.edge.window,
            previous=self.edge.previous,
            before_first_submit=True,
        )


def dependencies(user: User, task: Task, edges: Collection[Edge]) -> list[Dependency]:
    tasks = readable_tasks(user).select_related("submitted_in")
    upstreams = tasks.in_bulk([edge.task_id for edge in edges])
    found = [Dependency(task, edge, upstreams.get(edge.task_id)) for edge in edges]
    return sorted(found, key=lambda each: (not each.is_same_run, each.name, each.edge.previous))
