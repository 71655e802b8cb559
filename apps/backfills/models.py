from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from apps.backfills.blueprint import Blueprint, load_blueprint
from apps.projects.models import Project, User
from apps.runs.models import Instance, Run, Snapshot, State
from apps.studio.models import Task, Workflow

# The period of the step whose one instance stands for all the dates. Its date is their last.
JOINT = "all"


class Backfill(models.Model):
    """Its instances are `Instance.objects.filter(run__step__backfill=backfill)`."""

    # Where it starts, and every project in which it runs a task.
    project = models.ForeignKey(Project, models.CASCADE, related_name="backfills")
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="backfills")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="backfills")
    projects = models.ManyToManyField(Project, related_name="touching_backfills")
    name = models.CharField(max_length=150)
    # Sent again with a repeated click, which then makes no second backfill.
    key = models.CharField(max_length=64, blank=True)
    # Its Blueprint, kept apart because it can be large.
    frozen = models.ForeignKey(Snapshot, models.PROTECT, related_name="+", db_index=False)

    first_date = models.DateField()
    last_date = models.DateField()
    date_count = models.IntegerField()
    task_count = models.IntegerField()
    # Made or not.
    instance_count = models.IntegerField()
    # Those that are made, kept so that progress need not count them.
    made_count = models.IntegerField(default=0, db_default=0)

    # `running`, `waiting` or `paused` while dates remain, then as for a run.
    state = models.CharField(max_length=10, choices=State.choices, db_index=True)
    paused = models.BooleanField(default=False)
    stopped = models.BooleanField(default=False)
    # Whether the runs of the added slots, which belong to no group, and the joint one are made.
    added_made = models.BooleanField(default=False)

    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=now)
    start_at = models.DateTimeField(default=now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["created_by", "key"], condition=~Q(key=""), name="one_backfill_a_key"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def blueprint(self) -> Blueprint:
        return load_blueprint(self.frozen_id)

    def joint_instance(self) -> Instance | None:
        """The one for all the dates, with its run, if it was asked for and is made."""
        if (task_id := self.blueprint.joint_id) is None:
            return None
        step = self.steps.filter(workflow=self.blueprint.selected[task_id], period=JOINT)
        instances = Instance.objects.filter(run__in=step.values("run"), task=task_id)
        return instances.select_related("run").first()


class Group(models.Model):
    """How far one group has come. Its dates are `blueprint.groups[number]`."""

    backfill = models.ForeignKey(Backfill, models.CASCADE, related_name="groups", db_index=False)
    number = models.IntegerField()
    # How many of its dates have all their runs.
    made = models.IntegerField(default=0)
    # The business date whose failure keeps its next date back.
    held_at = models.DateField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["backfill", "number"], name="group_number")]


class Step(models.Model):
    """A run's place in a backfill."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="step")
    backfill = models.ForeignKey(Backfill, models.CASCADE, related_name="steps", db_index=False)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+", db_index=False)
    period = models.CharField(max_length=20)
    business_date = models.DateField()
    # The group's number; null for added slots.
    group = models.IntegerField(null=True)
    # Follows the run, so that feeding need not look at what is done.
    succeeded = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["backfill", "workflow", "period"], name="one_step_each")
        ]
        indexes = [
            models.Index(fields=["backfill", "business_date"], name="step_date"),
            models.Index(fields=["backfill"], condition=Q(succeeded=False), name="step_open"),
        ]


class Cue(models.Model):
    """A note to feed a backfill, stored with the change that calls for it to outlive a crash."""

    backfill = models.ForeignKey(Backfill, models.CASCADE, related_name="cues", db_index=False)
    # The run that moved; null for a start, a full batch or an operator's action.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+", db_index=False)
    due_at = models.DateTimeField(default=now)


class Need(models.Model):
    """An instance waits for the backfill's own instance of a slot, which may not be made yet."""

    instance = models.ForeignKey(Instance, models.CASCADE, related_name="needs")
    backfill = models.ForeignKey(Backfill, models.CASCADE, related_name="needs", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    period = models.CharField(max_length=20)
    plan_time = models.DateTimeField()
    # Whether that instance had failed, or was stopped, paused or blocked, when last looked at.
    stuck = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["backfill", "period"], name="need_period")]
