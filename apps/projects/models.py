from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.params.parameter import Parameter


class User(AbstractUser):
    """`is_superuser` marks a site admin, who is an admin of every project."""


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1
    OPERATOR = 2
    DEVELOPER = 3
    ADMIN = 4


class ProjectQuerySet(models.QuerySet["Project"]):
    def open_to(self, user: User | AnonymousUser, role: Role = Role.VIEWER) -> "ProjectQuerySet":
        if not user.is_active:
            return self.none()
        if user.is_superuser:
            return self.all()
        return self.filter(members__user=user.pk, members__role__gte=role)


class Project(models.Model):
    name = models.CharField(max_length=100, unique=True)
    timezone = models.CharField(max_length=64, default="UTC")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project_home", args=[self.name])


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_each")]


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Secret(models.Model):
    """Everything encrypted lives here; drafts, versions and snapshots hold only its id."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="secrets")
    ciphertext = models.TextField()


class GlobalParameter(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="parameters")
    name = models.CharField(max_length=200)
    definition = models.JSONField()
    # Ids of the workflows that may use this secret; null is all of them.
    workflow_ids = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_global_each")]

    @property
    def parameter(self) -> Parameter:
        return Parameter.model_validate(self.definition)


class AuditEvent(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="events")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=50)
    # What it happened to, such as "global:region" or "run:12".
    subject = models.CharField(max_length=300)
    detail = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["project", "subject"])]
