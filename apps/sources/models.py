from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

from apps.projects.models import Project
from apps.sources.drivers import driver_for

WAREHOUSE = "warehouse"


class DataSourceQuerySet(models.QuerySet["DataSource"]):
    def usable_in(self, project_id: int) -> "DataSourceQuerySet":
        return self.filter(project=project_id)


class DataSource(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=100)
    # The name of a module in apps.sources.drivers.
    kind = models.CharField(max_length=30, default="duckdb")
    # How many instances may use it at once; null is no limit.
    concurrency_cap = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)]
    )

    objects = DataSourceQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_source_each")]

    def __str__(self) -> str:
        return self.name

    @property
    def dialect(self) -> str:
        """The name that sqlglot gives this source's SQL."""
        return driver_for(self.kind).dialect


@receiver(post_save, sender=Project)
def add_warehouse(instance: Project, created: bool, raw: bool, **_: Any) -> None:
    # A project that is being restored (raw) brings its own sources.
    if created and not raw:
        DataSource.objects.create(project=instance, name=WAREHOUSE)
