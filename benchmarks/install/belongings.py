"""What a project has besides workflows and runs."""

from datetime import timedelta

from django.utils import timezone

from apps.alerts.models import Alert, Delivery, Kind
from apps.projects.models import Project, User
from apps.projects.parameters import ParameterEntry, set_global
from apps.projects.secrets import store_secret
from apps.sources.sharing import share
from apps.studio import drafts
from apps.studio.approvals import require_approval
from apps.studio.changes import list_changes
from apps.studio.submit import submit
from benchmarks.install.definitions import CORE, comment


def add_belongings(admin: User, project: Project, neighbour: Project) -> None:
    spare = project.sources.create(name="spare", kind="sqlite", connection={"path": "spare.db"})
    share(user=admin, source=spare, project=neighbour)
    secret = ParameterEntry(name="key", value="not a real one", secret=True)
    set_global(user=admin, project=project, entry=secret)
    _ask_for_approval(admin, project)
    _add_alerts(project)


def _ask_for_approval(admin: User, project: Project) -> None:
    """For ten drafts of the largest workflow. The rule is then lifted, so that Submit is free."""
    core = project.workflows.get(name=CORE)
    for task in core.tasks.order_by("pk")[:10]:
        script = task.script + comment(task.kind, "Not submitted yet.")
        drafts.save_script(user=admin, task=task, script=script, base_revision=task.script_revision)
    require_approval(user=admin, project=project, on=True)
    ticked = {change.key: change.digest for change in list_changes(core)}
    submit(user=admin, workflow=core, ticked=ticked, note="Leave out test orders")
    require_approval(user=admin, project=project, on=False)


def _add_alerts(project: Project) -> None:
    """One for each recent failure. The channel has no address and no rule, so nothing is sent."""
    nowhere = store_secret(project.pk, "")
    channel = project.channels.create(name="on call", service="Slack", address_id=nowhere)
    failed = project.runs.filter(state="failed", created_at__gt=timezone.now() - timedelta(days=28))
    Alert.objects.bulk_create(
        Alert(
            channel=channel,
            kind=Kind.FAILURE,
            subject=name,
            error="The script exited with code 1.",
            count=1,
            state=Delivery.SENT,
            tries=1,
            **dict.fromkeys(("created_at", "due_at", "tried_at"), at),
        )
        for name, at in failed.order_by("pk").values_list("workflow__name", "created_at")
    )
