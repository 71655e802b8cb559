from datetime import date
from functools import lru_cache
from uuid import UUID

from django.db import models
from django.db.models import F, Q
from django.utils.timezone import now
from django.utils.translation import gettext_lazy, pgettext_lazy

from apps.params.context import business_date
from apps.projects.models import Project, User
from apps.runs.excerpts import CutPlan, Excerpt
from apps.studio.models import Task, Version, Workflow
from apps.studio.plans import Plan, load_plan


class State(models.TextChoices):
    # For upstream tasks, slots, its run's turn or a retry.
    WAITING = "waiting", gettext_lazy("Waiting")
    QUEUED = "queued", gettext_lazy("Queued")  # for a worker
    RUNNING = "running", gettext_lazy("Running")
    SUCCEEDED = "succeeded", gettext_lazy("Succeeded")
    FAILED = "failed", gettext_lazy("Failed")
    STOPPED = "stopped", gettext_lazy("Stopped")
    PAUSED = "paused", gettext_lazy("Paused")
    # Something upstream failed, was stopped, is paused or was missed.
    BLOCKED = "blocked", gettext_lazy("Blocked")


# A slot's state is that of the instance it follows, or this if its run was never made.
MISSED = "missed"
UNSTARTED = (State.WAITING, State.QUEUED, State.BLOCKED)
ENDED = (State.SUCCEEDED, State.FAILED, State.STOPPED)
# What does not move until somebody acts.
STUCK = (State.FAILED, State.STOPPED, State.PAUSED, State.BLOCKED, MISSED)
# Named one by one, so that a query can use an index of states.
UNSUCCESSFUL = [state for state in State if state != State.SUCCEEDED]
# Orders one run's instances for a limit. Given the bare id, PostgreSQL may walk all of history
# by id to find a large run's first rows.
ORDER_IN_RUN = F("pk") + 0


class Trigger(models.TextChoices):
    TEMPORARY = "temporary", pgettext_lazy("trigger", "Temporary")
    MANUAL = "manual", pgettext_lazy("trigger", "Manual")
    SCHEDULED = "scheduled", pgettext_lazy("trigger", "Scheduled")
    BACKFILL = "backfill", pgettext_lazy("trigger", "Backfill")
    PARENT = "parent", pgettext_lazy("trigger", "Parent")


class Hold(models.TextChoices):
    """What keeps a ready instance back. `Instance.held_by` is one of these, and any id."""

    SLOTS = "slots"  # upstream slots, listed in Wait
    RETRY = "retry"  # the retry delay, until `due_at`
    CHILD = "child"  # its child run, which is blocked
    TIMEOUT = "timeout"  # its child run, which is being stopped for taking too long
    TURN = "turn"  # another scheduled run of this workflow
    SLOT = "slot"  # another instance that is executing the same slot
    TASK = "task"  # another instance of this exclusive task
    SOURCE = "source"  # the data source's cap

    def on(self, object_id: int | None) -> str:
        return f"{self.value}:{object_id}"


class Snapshot(models.Model):
    """A document that never changes and that runs share: a Frozen or an Excerpt, say."""

    digest = models.CharField(max_length=32, primary_key=True)
    content = models.JSONField()


@lru_cache(maxsize=4096)
def load_cut_plan(version_id: UUID, excerpt: str) -> CutPlan:
    content = Snapshot.objects.get(pk=excerpt).content
    return Excerpt.model_validate(content).cut(load_plan(version_id))


class Run(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="runs", db_index=False)
    version = models.ForeignKey(Version, models.RESTRICT, related_name="+", db_index=False)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="+", db_index=False)
    # The digest of an Excerpt, if it does not run its version whole and as it is.
    excerpt = models.CharField(max_length=32, blank=True, default="", db_default="")
    trigger = models.CharField(max_length=10, choices=Trigger.choices)
    # The trigger of the run at the top, for a child run; else the same as `trigger`.
    origin = models.CharField(max_length=10, choices=Trigger.choices)
    parent = models.OneToOneField("Instance", models.CASCADE, null=True, related_name="child_run")
    plan_time = models.DateTimeField()
    timezone = models.CharField(max_length=64)
    # The slot that it stands for, if any.
    period = models.CharField(max_length=20, blank=True)
    takes_turns = models.BooleanField(default=False)
    # Parameters that came with the trigger, and those typed for a temporary run.
    given = models.JSONField(default=list)
    prompts = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=State.choices)
    created_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(default=now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workflow", "period"],
                condition=Q(trigger="scheduled"),
                name="one_run_a_slot",
            )
        ]
        indexes = [
            models.Index(fields=["project", "id"], name="run_project"),
            models.Index(fields=["project", "state", "id"], name="run_project_state"),
            models.Index(fields=["project", "trigger", "id"], name="run_project_trigger"),
            models.Index(fields=["project", "plan_time"], name="run_project_time"),
            models.Index(fields=["workflow", "plan_time"], name="run_workflow_time"),
            models.Index(fields=["workflow", "state"], name="run_workflow_state"),
        ]

    @property
    def plan(self) -> Plan:
        return self.plan_in(self.version_id)

    def plan_in(self, version_id: UUID) -> Plan:
        return load_cut_plan(version_id, self.excerpt) if self.excerpt else load_plan(version_id)

    @property
    def business_date(self) -> date:
        return business_date(self.plan_time, self.timezone)

    @property
    def waits_for_slots(self) -> bool:
        return self.trigger in (Trigger.SCHEDULED, Trigger.BACKFILL)

    def awaits_slots(self, task_id: int) -> bool:
        """Whether something outside this run can hold the task's instance."""
        plan = self.plan
        severed = isinstance(plan, CutPlan) and task_id in plan.severed
        return self.waits_for_slots and (severed or bool(plan.nodes[task_id].slot_edges))


class Instance(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="instances", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="instances", db_index=False)
    name = models.CharField(max_length=100)
    # The slots of its task that it covers.
    periods = models.JSONField(default=list)
    dry_run = models.BooleanField(default=False)
    queue = models.CharField(max_length=50)
    # Workers take the lowest rank first.
    rank = models.IntegerField()

    state = models.CharField(max_length=10, choices=State.choices)
    # How many of its parents have not succeeded, or still lack a parent themselves (see flow).
    pending = models.IntegerField(default=0)
    held_by = models.CharField(max_length=30, blank=True)
    # The instance of this run that blocks it.
    cause = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    due_at = models.DateTimeField(null=True)
    retries_left = models.IntegerField(default=0)
    # The operator who last stopped, paused, resumed, reran or marked it.
    acted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    marked = models.BooleanField(default=False)
    # Variables that it read from other workflows, which a rerun keeps.
    kept_variables = models.JSONField(default=list)

    tries = models.IntegerField(default=0)
    attempt = models.ForeignKey(
        "Attempt",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    queued_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "task"], name="one_instance_each")]
        indexes = [
            models.Index(fields=["state", "held_by", "queue", "rank", "id"], name="instance_claim"),
            models.Index(fields=["run", "state"], name="instance_run_state"),
            models.Index(fields=["task", "id"], name="instance_task"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="instance_due"),
        ]

    @property
    def hold(self) -> Hold | None:
        return Hold(self.held_by.partition(":")[0]) if self.held_by else None


class Process(models.Model):
    """A worker or scheduler. It is alive until its lease runs out, by the database's clock."""

    role = models.CharField(max_length=10)
    name = models.CharField(max_length=200)
    queues = models.JSONField(default=list)
    capacity = models.IntegerField(default=0)
    started_at = models.DateTimeField(default=now)
    lease_until = models.DateTimeField()


class Attempt(models.Model):
    """One try, with the record of what ran. Nothing changes it once it has ended."""

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="attempts", db_index=False)
    number = models.IntegerField()
    version = models.ForeignKey(Version, models.RESTRICT, related_name="+", db_index=False)
    state = models.CharField(max_length=10, choices=State.choices, default=State.RUNNING)
    dry_run = models.BooleanField(default=False)
    # The worker whose lease covers it: null once it has ended, and for a sub-workflow task.
    worker = models.ForeignKey(
        Process, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    worker_name = models.CharField(max_length=200, blank=True)
    stop_requested = models.BooleanField(default=False)
    # The keys of the gates that it holds while it runs.
    gates = models.JSONField(default=list)
    started_at = models.DateTimeField(default=now)
    finished_at = models.DateTimeField(null=True)

    script = models.TextField(blank=True)
    # A list of apps.params.resolver.Resolved.
    params = models.JSONField(default=list)
    upstream_attempt_ids = models.JSONField(default=list)
    # The variables that it produced: [{name, value, type}].
    outputs = models.JSONField(default=list)
    error = models.TextField(blank=True)
    error_line = models.IntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["instance", "number"], name="attempt_number")
        ]
        indexes = [
            models.Index(
                fields=["worker"], condition=Q(worker__isnull=False), name="attempt_worker"
            )
        ]


class LogChunk(models.Model):
    """In order of id."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="log")
    text = models.TextField()


class Result(models.Model):
    """One result set, in order of id: the fields of apps.executors.job.ResultSet."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="results")
    data = models.JSONField()


class Slot(models.Model):
    """One task's place in its schedule. It is satisfied when its state is `succeeded`."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="slots", db_index=False)
    period = models.CharField(max_length=20)
    plan_time = models.DateTimeField()
    state = models.CharField(max_length=10, default=State.WAITING)
    # The instance that it follows, which is executing it while the state is `running`.
    instance = models.ForeignKey(Instance, models.SET_NULL, null=True, related_name="slots")
    attempt = models.ForeignKey(
        Attempt, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    marked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    # The variables of its last real success.
    outputs = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "period"], name="one_slot_each")]


class Wait(models.Model):
    """An upstream slot that was not satisfied when the instance became ready."""

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="waits")
    slot = models.ForeignKey(Slot, models.CASCADE, related_name="waits")


class Nudge(models.Model):
    """A note to look at an instance again, so that one run's transition never locks another run."""

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="+", db_index=False)


class Gate(models.Model):
    """Counts the attempts that hold an exclusive task or a capped data source."""

    key = models.CharField(max_length=30, primary_key=True)
    holders = models.IntegerField(default=0)


class Gap(models.Model):
    """Slots in a row for which the scheduler made no run."""

    class Reason(models.TextChoices):
        MISSED = "missed", gettext_lazy("Missed")
        OFF = "off", gettext_lazy("Switched off")

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="gaps")
    reason = models.CharField(max_length=10, choices=Reason.choices)
    first = models.DateTimeField()
    last = models.DateTimeField()
    count = models.IntegerField()
