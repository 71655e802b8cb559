"""Letting other projects use a source."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.access import role_in
from apps.projects.models import Project, Role, User
from apps.sources.models import DataSource, Share
from apps.transactions import writes

MOST_NAMED = 10
# The names of the tasks in a project that use a source. Tasks belong to an app below this one.
FindUsers = Callable[[DataSource, int], list[str]]


def require_usable(source: DataSource | None, project_id: int) -> None:
    """An old version may name a source that its project has since lost."""
    if source is None or (
        source.project_id != project_id and not source.shares.filter(project=project_id).exists()
    ):
        raise Refused(
            _(
                "Its data source was deleted, or is no longer shared with this project. "
                "Choose another and submit the task."
            )
        )


def lock_names(*project_ids: int) -> None:
    """Sources' names must differ in each project that sees them, which no constraint can say."""
    list(Project.objects.select_for_update(no_key=True).filter(pk__in=project_ids).order_by("pk"))


@writes
def share(*, user: User, source: DataSource, project: Project) -> None:
    if {role_in(user, source.project_id), role_in(user, project.pk)} != {Role.ADMIN}:
        raise Refused(_("Only an admin of both projects may share a source between them."))
    lock_names(source.project_id, project.pk)
    source.refresh_from_db()
    namesake = DataSource.objects.usable_in(project.pk).filter(name__iexact=source.name).first()
    if namesake == source:
        return
    if namesake:
        message = _("{project} already has a source named {name}. Rename one of them first.")
        raise Refused(Problem(message.format(project=project.name, name=namesake), name="project"))
    Share.objects.create(source=source, project=project)
    _record(user, "source.share", source, project)


@writes
def unshare(*, user: User, source: DataSource, project: Project, find_users: FindUsers) -> None:
    if Role.ADMIN not in (role_in(user, source.project_id), role_in(user, project.pk)):
        raise Refused(_("Only an admin of either project may end the sharing."))
    refuse_if_used(user, source, project.pk, find_users)
    if source.shares.filter(project=project).delete()[0]:
        _record(user, "source.unshare", source, project)


def refuse_if_used(user: User, source: DataSource, project_id: int, find_users: FindUsers) -> None:
    if not (names := find_users(source, project_id)):
        return
    if role_in(user, project_id) is None:
        message = _("Tasks in another project use {name}. Ask its admins to move them first.")
        raise Refused(message.format(name=source.name))
    tasks = ", ".join(names[:MOST_NAMED]) + ", …" * (len(names) > MOST_NAMED)
    message = _(
        "These tasks in {project} use {name}: {tasks}. "
        "Move them to another source or delete them, and submit that first."
    )
    project = Project.objects.get(pk=project_id)
    raise Refused(message.format(project=project.name, name=source.name, tasks=tasks))


def _record(user: User, action: str, source: DataSource, project: Project) -> None:
    for project_id in (source.project_id, project.pk):
        audit.record(
            user,
            action,
            f"source:{source.pk}",
            project_id=project_id,
            name=source.name,
            to=project.pk,
        )
