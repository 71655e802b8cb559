from apps.projects.models import AuditEvent, User


def record(
    actor: User | None, action: str, subject: str, *, project_id: int | None, **detail: object
) -> None:
    """`detail` is stored as JSON, so it must never hold a secret's text."""
    AuditEvent.objects.create(
        project_id=project_id, actor=actor, action=action, subject=subject, detail=detail
    )
