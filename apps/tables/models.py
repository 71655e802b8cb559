from typing import Any

from django.db import models
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils.timezone import now

from apps.projects.models import Project, User
from apps.sources.models import WAREHOUSE, DataSource


class SharedObject(models.Model):
    """A metric, a filter or a dataset. Tasks hold copies, so it needs no Submit itself."""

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


def datasets_on(source_name: str, project_ids: list[int]) -> list[SharedObject]:
    datasets = SharedObject.objects.filter(project__in=project_ids, shelf="datasets")
    return [each for each in datasets if each.content.get("source", WAREHOUSE) == source_name]


@receiver(pre_save, sender=DataSource)
def follow_source_name(instance: DataSource, raw: bool, **_: Any) -> None:
    """Datasets name their source, as a project document does."""
    if raw or instance.pk is None:
        return
    old = DataSource.objects.filter(pk=instance.pk).exclude(name=instance.name).first()
    if old:
        projects = [old.project_id, *old.shares.values_list("project", flat=True)]
        for dataset in datasets_on(old.name, projects):
            dataset.content["source"] = instance.name
            dataset.save(update_fields=["content"])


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
