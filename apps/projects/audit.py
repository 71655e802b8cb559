from datetime import timedelta

from django.utils import timezone

from apps import statements
from apps.projects.models import AuditEvent, User

EDITING = timedelta(minutes=10)


def record(
    actor: User | None, action: str, subject: str, *, project_id: int | None, **detail: object
) -> None:
    """`detail` is stored as JSON, so it must never hold a secret's text."""
    if actor and actor.acting_through:
        detail["through_token"] = actor.acting_through.pk
    statements.insert(
        AuditEvent(
            project_id=project_id, actor=actor, action=action, subject=subject, detail=detail
        )
    )


def record_edit(actor: User, action: str, subject: str, *, project_id: int) -> None:
    """Drafts save themselves every few seconds, so one event stands for a stretch of editing."""
    events = AuditEvent.objects.filter(project=project_id, subject=subject)
    last = events.order_by("-pk").values_list("actor", "action", "at").first()
    if not (last and last[:2] == (actor.pk, action) and timezone.now() - last[2] < EDITING):
        record(actor, action, subject, project_id=project_id)
