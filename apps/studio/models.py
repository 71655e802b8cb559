import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.timezone import now
from django.utils.translation import gettext_lazy

from apps.documents import as_json, digest_of
from apps.projects.models import Project, User
from apps.studio.schedules.timeline import Timeline
from apps.studio.specs import Kind, TaskOutline, TaskSettings, TaskSpec, WorkflowSettings

KEPT = Q(deleted_at=None)


class Folder(models.Model):
    """Orders the tree, and nothing else. Each of its ancestors has a row too."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="folders", db_index=False)
    # Names joined by slashes, such as "sales/daily".
    path = models.CharField(max_length=500)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "path"], name="folder_path")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Folder | None":
        above = self.path.rpartition("/")[0]
        return Folder.objects.filter(project=self.project_id, path=above).first()


class Workflow(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="workflows")
    name = models.CharField(max_length=100)
    # A script made on its own: the pages show its one task and hide the workflow.
    solo = models.BooleanField(default=False)
    folder = models.ForeignKey(Folder, models.SET_NULL, null=True, related_name="workflows")
    deleted_at = models.DateTimeField(null=True)

    # The draft: WorkflowSettings, where a missing time zone means the project's.
    draft = models.JSONField(default=dict)
    editor_ids = models.JSONField(default=list)

    # Production.
    version = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    eras = models.JSONField(default=dict)

    # Live state, which needs no Submit.
    schedule_on = models.BooleanField(default=True)
    switched_on_at = models.DateTimeField(null=True)
    # The first plan time that the scheduler has not dealt with.
    next_due = models.DateTimeField(null=True, db_index=True)
    # Why the scheduler set this workflow aside, and when it tries again.
    fault = models.TextField(blank=True)
    fault_retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=KEPT, name="workflow_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> WorkflowSettings:
        return WorkflowSettings.model_validate({"timezone": self.project.timezone} | self.draft)

    @property
    def timeline(self) -> Timeline:
        return Timeline.model_validate(self.eras)


class Task(models.Model):
    """A task's lasting identity, and its draft."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="tasks")
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=20)
    script = models.TextField(blank=True)
    # Counts saves of the script alone, so that drawing an edge never conflicts with typing.
    script_revision = models.PositiveIntegerField(default=0)
    script_saved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    params = models.JSONField(default=list)
    options = models.JSONField(default=dict)
    digest = models.CharField(max_length=32)
    # Everyone who changed the draft since it last matched production.
    editor_ids = models.JSONField(default=list)
    updated_at = models.DateTimeField(default=now)
    deleted_at = models.DateTimeField(null=True)
    # Edges that deleting it took from other drafts, for undo: {task id: [edge]}.
    detached_edges = models.JSONField(default=dict)

    # Production. After a move, `submitted_in` is the old workflow until the next Submit.
    submitted_in = models.ForeignKey(Workflow, models.SET_NULL, null=True, related_name="+")
    submitted_digest = models.CharField(max_length=32, blank=True)
    # Its slots begin here: nothing waits for earlier ones.
    submitted_since = models.DateTimeField(null=True)

    # Live state, which needs no Submit.
    owner = models.ForeignKey(User, models.PROTECT, related_name="tasks")
    paused = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow", "name"], condition=KEPT, name="task_name")
        ]
        indexes = [
            # These let a search go through a project's tasks without reading past their scripts.
            models.Index(
                fields=["project", "deleted_at", "workflow", "digest", "id"], name="task_digests"
            ),
            models.Index(fields=["project", "submitted_in"], name="task_production"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> TaskSettings:
        return TaskSettings.model_validate(self.options)

    @property
    def outline(self) -> TaskOutline:
        return TaskOutline(
            name=self.name, kind=Kind(self.kind), params=self.params, settings=self.settings
        )

    @property
    def spec(self) -> TaskSpec:
        return TaskSpec(**dict(self.outline), script=self.script)

    @spec.setter
    def spec(self, spec: TaskSpec) -> None:
        self.name, self.kind, self.script = spec.name, spec.kind, spec.script
        stored = as_json(spec)
        self.params, self.options = stored.get("params", []), stored.get("settings", {})
        self.digest = digest_of(stored)

    @property
    def is_submitted(self) -> bool:
        """Whether production has exactly this draft."""
        return self.submitted_in_id == self.workflow_id and self.digest == self.submitted_digest


class Code(models.Model):
    """A script with its placeholders found, shared by every version that holds it."""

    digest = models.CharField(max_length=32, primary_key=True)
    script = models.TextField()
    template = models.JSONField()


class Version(models.Model):
    """Immutable. Its id is random, so a cached copy can never be mistaken for another."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="versions")
    # Null for a draft frozen by a temporary run, or by a request for approval.
    number = models.PositiveIntegerField(null=True)
    plan = models.JSONField()
    note = models.TextField(blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workflow", "number"], name="version_number")
        ]


class Link(models.Model):
    """What a submitted task needs from another workflow, kept so it can be found from that end."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="links")
    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    target = models.ForeignKey(Workflow, models.CASCADE, related_name="dependants")
    # Null when the task starts `target` as a sub-workflow.
    target_task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")


class ApprovalRule(models.Model):
    """While a project has one, a second person must approve each change to its production."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")


class SubmitRequest(models.Model):
    """A change to production that waits for approval, or did. It is all or nothing."""

    class State(models.TextChoices):
        PENDING = "pending", gettext_lazy("Waiting for approval")
        APPROVED = "approved", gettext_lazy("Approved")
        REJECTED = "rejected", gettext_lazy("Rejected")
        WITHDRAWN = "withdrawn", gettext_lazy("Withdrawn")
        REPLACED = "replaced", gettext_lazy("Replaced")
        OVERTAKEN = "overtaken", gettext_lazy("Overtaken")

    project = models.ForeignKey(Project, models.CASCADE, related_name="requests", db_index=False)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Everyone whose edits it holds.
    editor_ids = models.JSONField(default=list)
    note = models.TextField(blank=True)
    # Made by applying a document.
    applied = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=now)
    state = models.CharField(max_length=10, choices=State.choices, default=State.PENDING)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    closed_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["project", "state", "id"], name="request_state")]

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.project.name, self.pk])

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING


class RequestPart(models.Model):
    """What a request does to one workflow."""

    request = models.ForeignKey(SubmitRequest, models.CASCADE, related_name="parts")
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="+")
    # Production when it was asked for.
    base = models.ForeignKey(Version, models.RESTRICT, null=True, related_name="+")
    # Frozen without a number. Null deletes the workflow.
    proposed = models.ForeignKey(Version, models.RESTRICT, null=True, related_name="+")
