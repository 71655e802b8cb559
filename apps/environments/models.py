from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.environments.recipe import Recipe

LONGEST_NAME = 50


class Environment(models.Model):
    """A list of Python packages that any project's tasks may pick."""

    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    # As the admin typed it, comments and all.
    text = models.TextField(blank=True)
    requirements = models.JSONField(default=list)
    # Raised whenever workers must build it again.
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.pk, self.name, self.revision, tuple(self.requirements))


class Build(models.Model):
    """How the latest revision fared on one host."""

    class State(models.TextChoices):
        BUILDING = "building", _("Building")
        READY = "ready", _("Ready")
        FAILED = "failed", _("Failed")

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="builds")
    # Workers that share a data folder share their builds.
    home = models.CharField(max_length=64)
    host = models.CharField(max_length=255)
    state = models.CharField(max_length=10, choices=State)
    log = models.TextField(blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ("host", "pk")
        constraints = (
            models.UniqueConstraint(fields=("environment", "home"), name="one_build_a_home"),
        )

    def __str__(self) -> str:
        return f"{self.environment} on {self.host}"
