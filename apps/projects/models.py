from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy

from apps.params.parameter import Parameter


class User(AbstractUser):
    """`is_superuser` marks a site admin, who is an admin of every project."""

    # The token that this request came with, which may allow less than the user's roles do.
    acting_through: "Token | None" = None


class Role(models.IntegerChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = 1, gettext_lazy("Viewer")
    OPERATOR = 2, gettext_lazy("Operator")
    DEVELOPER = 3, gettext_lazy("Developer")
    ADMIN = 4, gettext_lazy("Admin")


class Scope(models.IntegerChoices):
    """The most that a token may do. Each has the number of the role that it stops at."""

    READ = 1, gettext_lazy("Read")
    OPERATE = 2, gettext_lazy("Operate")
    DEVELOP = 3, gettext_lazy("Develop")
    ALL = 4, gettext_lazy("Everything")


class ProjectQuerySet(models.QuerySet["Project"]):
    def open_to(self, user: User | AnonymousUser, role: Role = Role.VIEWER) -> "ProjectQuerySet":
        if not isinstance(user, User) or not user.is_active:
            return self.none()
        projects, token = self.all(), user.acting_through
        if token and token.scope < role:
            return self.none()
        if token and token.project_ids is not None:
            projects = projects.filter(pk__in=token.project_ids)
        if user.is_superuser:
            return projects
        return projects.filter(members__user=user.pk, members__role__gte=role)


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
    scope = models.PositiveSmallIntegerField(choices=Scope.choices, default=Scope.ALL)
    # Null is every project of its user, future ones included.
    project_ids = models.JSONField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Identity(models.Model):
    """Who a user is at an OIDC provider. A name or a mail address would prove nothing."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_each")]


class Tries(models.Model):
    """How often something guessable was tried lately. Every web process counts here."""

    key = models.CharField(max_length=64, unique=True)
    count = models.IntegerField(default=0)
    until = models.DateTimeField(db_index=True)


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
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="events", db_index=False
    )
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=50)
    # What it happened to, such as "global:region" or "run:12".
    subject = models.CharField(max_length=300)
    detail = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["project", "subject"]),
            # Each filter of the audit log, in the order that it lists.
            models.Index(fields=["at", "id"]),
            models.Index(fields=["action", "at", "id"]),
            models.Index(fields=["actor", "at", "id"]),
            models.Index(fields=["actor", "action", "at", "id"]),
            models.Index(fields=["project", "at", "id"]),
            models.Index(fields=["project", "action", "at", "id"]),
            models.Index(fields=["project", "actor", "at", "id"]),
            models.Index(fields=["project", "actor", "action", "at", "id"]),
        ]
