from collections.abc import Collection

from django.db import models
from django.db.models import Q
from django.utils.timezone import now
from django.utils.translation import gettext_lazy

from apps.projects.models import Project, Secret


class Kind(models.TextChoices):
    FAILURE = "failure", gettext_lazy("Failure")
    RECOVERY = "recovery", gettext_lazy("Recovery")
    LATE = "late", gettext_lazy("Not done")
    SET_ASIDE = "set_aside", gettext_lazy("Set aside")
    TEST = "test", gettext_lazy("Test")


class Delivery(models.TextChoices):
    # Until `due_at`: gathering, holding a repeat, or backing off.
    WAITING = "waiting", gettext_lazy("Waiting")
    SENDING = "sending", gettext_lazy("Sending")  # until `lease_until`
    SENT = "sent", gettext_lazy("Sent")
    GIVEN_UP = "given_up", gettext_lazy("Not delivered")
    OUTDATED = "outdated", gettext_lazy("No longer true")


UNSENT = (Delivery.WAITING, Delivery.SENDING)


class Channel(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="channels", db_index=False)
    name = models.CharField(max_length=100)
    # "Slack", say: all that pages may tell of the address.
    service = models.CharField(max_length=20)
    address = models.ForeignKey(Secret, models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="channel_name")]

    def __str__(self) -> str:
        return self.name


class Rule(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="alert_rules")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="rules")
    # Empty for all workflows, later ones too.
    workflow_ids = models.JSONField(default=list)
    on_failure = models.BooleanField(default=True)
    on_recovery = models.BooleanField(default=True)
    # "Not done by": a time of day, and minutes after the plan time.
    done_by = models.TimeField(null=True)
    done_within = models.PositiveIntegerField(null=True)
    # Deadlines through this moment have been looked at. Null if it has none.
    checked_through = models.DateTimeField(null=True)

    def covers(self, workflow_ids: Collection[int]) -> bool:
        return not self.workflow_ids or not set(workflow_ids).isdisjoint(self.workflow_ids)


class Alert(models.Model):
    """One message to one channel, about any number of events with one cause."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="alerts", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind.choices)
    cause = models.CharField(max_length=32, blank=True)
    # It only adds to what the channel was told a short while ago.
    repeat = models.BooleanField(default=False)
    # Its first event's subject and error, and how many events it has.
    subject = models.TextField(blank=True)
    error = models.TextField(blank=True)
    count = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=now, db_index=True)

    state = models.CharField(max_length=10, choices=Delivery.choices, default=Delivery.WAITING)
    due_at = models.DateTimeField(default=now)
    # By the database's clock.
    lease_until = models.DateTimeField(null=True)
    tries = models.IntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    delivery_error = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["channel", "kind", "cause", "id"], name="alert_cause"),
            models.Index(fields=["state", "due_at"], name="alert_due"),
        ]


# The engine's transactions write the two models below. They have no foreign key constraints, which
# are checked at commit, where a channel removed meanwhile would fail the transition.


class Event(models.Model):
    """The outbox: one thing that one channel is to hear of."""

    channel = models.ForeignKey(
        Channel, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    # Null until it is gathered.
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="events")
    kind = models.CharField(max_length=10, choices=Kind.choices)
    cause = models.CharField(max_length=32, blank=True)
    # Set by checks that may find the same thing again.
    key = models.CharField(max_length=80, null=True)
    at = models.DateTimeField(default=now)

    workflow_id = models.BigIntegerField()
    run_id = models.BigIntegerField(null=True)
    instance_id = models.BigIntegerField(null=True)
    subject = models.TextField()
    plan_time = models.DateTimeField()
    timezone = models.CharField(max_length=64)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["channel", "key"], condition=Q(key__isnull=False), name="event_once"
            )
        ]


class Trouble(models.Model):
    """A reported failure of a workflow that has not succeeded since."""

    workflow_id = models.BigIntegerField()
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+", db_constraint=False)
    cause = models.CharField(max_length=32)
    # The workflow, and the sub-workflows in which it failed.
    workflow_ids = models.JSONField()
    error = models.TextField()
    since = models.DateTimeField(default=now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow_id", "channel", "cause"], name="trouble_once")
        ]
