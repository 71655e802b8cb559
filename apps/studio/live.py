"""Live state: it needs no Submit, and survives one."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.access import role_in
from apps.projects.models import Member, Project, Role, User
from apps.projects.signals import member_removed
from apps.studio.models import Task, Workflow
from apps.studio.submit import lock_project
from apps.transactions import writes


@writes
def switch_schedule(*, user: User, workflow: Workflow, on: bool) -> None:
    switched = Workflow.objects.filter(pk=workflow.pk, schedule_on=not on)
    if switched.update(schedule_on=on, switched_on_at=timezone.now()):
        action = "schedule.on" if on else "schedule.off"
        audit.record(user, action, f"workflow:{workflow.pk}", project_id=workflow.project_id)
    workflow.refresh_from_db()


@writes
def pause_task(*, user: User, task: Task, paused: bool) -> None:
    """Instances made from now on start paused. Existing ones are paused one by one."""
    lock_project(task.project_id)
    task.paused = paused
    task.save(update_fields=["paused"])
    action = "task.pause" if paused else "task.resume"
    audit.record(user, action, f"task:{task.pk}", project_id=task.project_id)


@writes
def set_owner(*, user: User, task: Task, owner: User) -> None:
    if task.owner_id == owner.pk:
        return
    if role_in(owner, task.project_id) is None:
        raise Refused(
            Problem(
                _("{username} is not a member of this project.").format(username=owner.username),
                name="owner",
            )
        )
    lock_project(task.project_id)
    task.owner = owner
    task.save(update_fields=["owner"])
    subject = f"task:{task.pk}"
    audit.record(user, "task.owner", subject, project_id=task.project_id, owner=owner.username)


@receiver(member_removed)
def reassign_tasks(project: Project, user: User, actor: User, **_: Any) -> None:
    heir: User | None = actor
    if actor == user:
        admins = Member.objects.filter(project=project, role=Role.ADMIN).exclude(user=user)
        heir = User.objects.filter(memberships__in=admins).first()
        heir = heir or User.objects.filter(is_superuser=True, is_active=True).first()
    if heir:
        lock_project(project.pk)
        project.tasks.filter(owner=user).update(owner=heir)
