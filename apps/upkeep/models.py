from django.db import models
from django.utils.translation import gettext as _

from apps.runs.models import Attempt

# The id of a table's only row.
ONLY = 1


class Retention(models.Model):
    """For how many days after an attempt's end each thing is kept; null is for ever."""

    logs = models.PositiveIntegerField(null=True)
    results = models.PositiveIntegerField(null=True)
    temporary_logs = models.PositiveIntegerField(null=True)
    temporary_results = models.PositiveIntegerField(null=True)

    def days(self, kind: str, *, temporary: bool) -> int | None:
        days: int | None = getattr(self, f"temporary_{kind}" if temporary else kind)
        return days


class Expiry(models.Model):
    """When an attempt's log and results were removed, so that they do not pass for empty."""

    attempt = models.OneToOneField(Attempt, models.CASCADE, primary_key=True, related_name="expiry")
    log_at = models.DateTimeField(null=True)
    results_at = models.DateTimeField(null=True)

    @property
    def log_notice(self) -> str:
        notice = _("This log has expired. It was removed on {date} to save space.")
        return notice.format(date=self.log_at.date()) if self.log_at else ""

    @property
    def results_notice(self) -> str:
        notice = _(
            "This attempt's results have expired. They were removed on {date} to save space."
        )
        return notice.format(date=self.results_at.date()) if self.results_at else ""


class Tally(models.Model):
    """How the attempts up to an id ended, so that nobody has to count them again."""

    through = models.BigIntegerField(default=0)
    # Those that were still running, and so are not counted yet.
    open_ids = models.JSONField(default=list)
    # [[trigger, state, count]]
    counts = models.JSONField(default=list)


class Presence(models.Model):
    """A long-running command, with what it must have in common with the others."""

    command = models.CharField(max_length=10)
    # Host and process id, as in apps.runs.models.Process.
    name = models.CharField(max_length=200)
    # The same for all that share a data folder.
    home = models.CharField(max_length=64)
    queues = models.JSONField(default=list)
    # Fingerprints of its encryption keys, in their order.
    keys = models.JSONField(default=list)
    lease_until = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.command} on {self.name}"
