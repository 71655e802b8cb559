import json
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

from apps.projects.models import Project, Secret
from apps.projects.secrets import reveal_secret
from apps.sources.drivers import driver_for
from apps.sources.session import WAREHOUSE_FILE, Target

WAREHOUSE = "warehouse"
EMBEDDED_KINDS = ("duckdb", "sqlite")


class DataSourceQuerySet(models.QuerySet["DataSource"]):
    def usable_in(self, project_id: int) -> "DataSourceQuerySet":
        """The project's own sources, and those shared with it."""
        shared = Share.objects.filter(project=project_id).values("source")
        return self.filter(models.Q(project=project_id) | models.Q(pk__in=shared))


class DataSource(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=100)
    # The name of a module in apps.sources.drivers.
    kind = models.CharField(max_length=30, default="duckdb")
    # How many instances may use it at once; null is no limit.
    concurrency_cap = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1)]
    )
    # A connection is what pages may show, and a secret that holds the rest as JSON.
    connection = models.JSONField(default=dict, blank=True)
    secret = models.ForeignKey(Secret, models.RESTRICT, null=True, blank=True, related_name="+")
    # The connection that temporary runs use; null if they use the one above.
    development = models.JSONField(null=True, blank=True)
    development_secret = models.ForeignKey(
        Secret, models.RESTRICT, null=True, blank=True, related_name="+"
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
        return str(self.connection.get("dialect") or driver_for(self.kind).dialect)

    @property
    def has_development(self) -> bool:
        return self.development is not None

    @property
    def is_warehouse(self) -> bool:
        return (self.kind, self.name) == ("duckdb", WAREHOUSE)

    @property
    def is_embedded(self) -> bool:
        """Whether it is a file on the default queue's host."""
        return self._is_file(self.connection)

    def _is_file(self, shown: dict[str, Any]) -> bool:
        return self.kind in EMBEDDED_KINDS or shown.get("url", "").startswith("sqlite")

    def target(self, development: bool) -> Target:
        """Asked for a development connection that it lacks, a source gives its only one."""
        development = development and self.has_development
        shown = self.development if development else self.connection
        return self.target_with(shown or {}, self.hidden_settings(development), development)

    def hidden_settings(self, development: bool) -> dict[str, Any]:
        secret_id = self.development_secret_id if development else self.secret_id
        return json.loads(reveal_secret(self.project_id, secret_id)) if secret_id else {}

    def target_with(
        self, shown: dict[str, Any], hidden: dict[str, Any], development: bool
    ) -> Target:
        texts = [hidden.get("password"), hidden.get("key"), *hidden.get("options", {}).values()]
        return Target(
            source_id=self.pk or 0,
            project_id=self.project_id,
            name=self.name,
            kind=self.kind,
            development=development,
            file=self._file(shown, development),
            settings=shown | hidden,
            secrets=[text for text in texts if text],
        )

    def _file(self, shown: dict[str, Any], development: bool) -> str:
        if not self._is_file(shown):
            return ""
        if path := shown.get("path"):
            # Sources that name the same file must meet in one process.
            return f"files/{path}"
        if self.is_warehouse and not development:
            return WAREHOUSE_FILE
        return f"source_{self.pk or 0}{'_development' * development}.{self.kind}"


class Share(models.Model):
    """Lets a project use another's source."""

    source = models.ForeignKey(DataSource, models.CASCADE, related_name="shares")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source"], name="one_share_each")]


@receiver(post_save, sender=Project)
def add_warehouse(instance: Project, created: bool, raw: bool, **_: Any) -> None:
    # A project that is being restored (raw) brings its own sources.
    if created and not raw:
        DataSource.objects.create(project=instance, name=WAREHOUSE)
