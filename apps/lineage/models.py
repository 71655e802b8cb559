from django.db import models

from apps.sources.models import DataSource
from apps.studio.models import Task

LONGEST_NAME = 400


class Trace(models.Model):
    """Says which version of a task its uses were read from."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="trace")
    version_id = models.UUIDField()
    # Of all that the uses depend on. A new version with the same digest is not read again.
    digest = models.CharField(max_length=32)


class UseQuerySet(models.QuerySet["Use"]):
    def in_production(self) -> "UseQuerySet":
        return self.filter(task__submitted_in__isnull=False, task__submitted_in__deleted_at=None)


class Use(models.Model):
    """A submitted task reads or writes a table."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    source = models.ForeignKey(DataSource, models.CASCADE, related_name="+", db_index=False)
    # As apps.lineage.names spells it.
    table = models.CharField(max_length=LONGEST_NAME)
    writes = models.BooleanField()

    objects = UseQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["source", "table"], name="use_of_table")]
