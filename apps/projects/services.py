"""Projects and their members. An actor of None is the command line, which may do anything."""

from django.conf import settings
from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.times import check_timezone
from apps.projects.access import require_role, require_site_admin
from apps.projects.audit import record
from apps.projects.models import Member, Project, Role, User
from apps.projects.names import clean_name
from apps.projects.signals import member_removed
from apps.transactions import writes


def host_timezone() -> str:
    """A new project's zone, unless another is chosen."""
    try:
        return check_timezone(settings.HOST_TIME_ZONE)
    except Refused:
        return "UTC"


@writes
def create_project(*, actor: User | None, name: str, timezone: str) -> Project:
    if actor:
        require_site_admin(actor)
    project = Project(**_checked(name, timezone))
    _save(project)
    _record(actor, "project.created", project, timezone=project.timezone)
    return project


@writes
def change_project(*, actor: User | None, project: Project, name: str, timezone: str) -> Project:
    _require_admin(actor, project)
    before = {"name": project.name, "timezone": project.timezone}
    after = _checked(name, timezone)
    if after != before:
        # A copy, so that a refusal leaves the caller's project as it was.
        _save(Project(pk=project.pk, created_at=project.created_at, **after))
        project.refresh_from_db()
        _record(actor, "project.changed", project, before=before, after=after)
    return project


@writes
def add_member(*, actor: User | None, project: Project, user: User, role: Role) -> Member:
    _require_admin(actor, project)
    member, created = project.members.get_or_create(user=user, defaults={"role": role})
    if not created:
        message = _("{user} is already a member. Change their role in the list instead.")
        raise Refused(message.format(user=user))
    record(actor, "member.added", f"user:{user}", project_id=project.pk, role=role.name.title())
    return member


@writes
def change_role(*, actor: User | None, member: Member, role: Role) -> None:
    _require_admin(actor, member.project)
    detail = {"before": Role(member.role).name.title(), "after": role.name.title()}
    if member.project.members.filter(pk=member.pk).exclude(role=role).update(role=role):
        record(
            actor, "member.changed", f"user:{member.user}", project_id=member.project_id, **detail
        )


@writes
def remove_member(*, actor: User | None, member: Member) -> None:
    project, user = member.project, member.user
    _require_admin(actor, project)
    removed = project.members.filter(pk=member.pk).delete()[0]
    if removed:
        member_removed.send(Member, project=project, user=user, actor=actor)
        record(actor, "member.removed", f"user:{user}", project_id=project.pk)


def _require_admin(actor: User | None, project: Project) -> None:
    if actor:
        require_role(actor, project.pk, Role.ADMIN)


def _checked(name: str, timezone: str) -> dict[str, str]:
    name = clean_name(name, "project")
    try:
        return {"name": name, "timezone": check_timezone(timezone)}
    except Refused as refusal:
        raise Refused(Problem(str(refusal), name="timezone")) from None


def _save(project: Project) -> None:
    try:
        project.save()
    except IntegrityError:
        cause = _('A project named "{name}" already exists. Choose another name.').format(
            name=project.name
        )
        raise Refused(Problem(cause, name="name")) from None


def _record(actor: User | None, action: str, project: Project, **detail: object) -> None:
    record(actor, action, f"project:{project.name}", project_id=project.pk, **detail)
