from django.db import models
from django.utils.timezone import now

from apps.projects.models import Project, User
from apps.sources.models import DataSource


class SharedObject(models.Model):
    """An atomic metric or a business filter. Tasks hold copies, so it needs no Submit itself."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="shared_objects")
    # A field of apps.tables.library.Shelves.
    shelf = models.CharField(max_length=30)
    name = models.CharField(max_length=200)
    content = models.JSONField()
    updated_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    updated_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "shelf", "name"], name="shared_object_name")
        ]


class Partition(models.Model):
    """One business date of a logical table in production, with the logic that wrote it."""

    source = models.ForeignKey(DataSource, models.CASCADE, related_name="+", db_index=False)
    # As apps.tables.names.table_key spells it.
    table = models.CharField(max_length=200)
    ds = models.DateField()
    # An apps.tables.logical.staleness.Logic.
    logic = models.JSONField()
    attempt_id = models.BigIntegerField()
    written_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "table", "ds"], name="one_partition_each")
        ]


class Approval(models.Model):
    """A confirmed change to a physical table. The next run of that very definition uses it up."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    source = models.ForeignKey(DataSource, models.CASCADE, related_name="+")
    development = models.BooleanField(default=False)
    # The definition's digest, and the key of a Change.
    definition = models.CharField(max_length=32)
    change = models.TextField()
