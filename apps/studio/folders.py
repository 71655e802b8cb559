"""Folders of workflows. They are no part of a version, so a change takes effect at once."""

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.models import Project, User
from apps.projects.names import clean_name
from apps.studio.models import Folder, Workflow
from apps.studio.submit import lock_project
from apps.transactions import writes

MAX_FOLDERS = 5_000
MAX_DEPTH = 10
LONGEST_PATH = 500


def current(folder: Folder | None) -> Folder | None:
    """The folder as it is now. The caller holds the project's turn."""
    return folder and _fresh(folder)


def _fresh(folder: Folder) -> Folder:
    lock_project(folder.project_id)
    try:
        folder.refresh_from_db()
    except Folder.DoesNotExist:
        message = _("The folder {name} has been deleted. Choose another.")
        raise Refused(message.format(name=folder.name)) from None
    return folder


def _path_in(parent: Folder | None, name: str) -> str:
    name = clean_name(name, "folder")
    return f"{_fresh(parent).path}/{name}" if parent else name


def _taken(project_id: int, *, but: list[Folder]) -> set[str]:
    """Without case, as the disks of Windows and macOS would see them."""
    leaving = {folder.path for folder in but}
    paths = Folder.objects.filter(project=project_id).values_list("path", flat=True)
    return {path.casefold() for path in paths if path not in leaving}


def _check_path(path: str, taken: set[str]) -> None:
    if path.casefold() in taken:
        message = _("There is a folder {path} already. Rename one of the two.")
    elif path.count("/") >= MAX_DEPTH:
        message = _("Folders can be at most {depth} deep. Choose a place further up.")
    elif len(path) > LONGEST_PATH:
        message = _("A folder's path can have at most {length} characters. Use shorter names.")
    else:
        return
    raise Refused(
        Problem(message.format(path=path, depth=MAX_DEPTH, length=LONGEST_PATH), name="name")
    )


def _below(folder: Folder) -> list[Folder]:
    """Shallowest first. The comparison is Python's, because SQLite's ignores case."""
    others = Folder.objects.filter(project=folder.project_id)
    below = (other for other in others if other.path.startswith(f"{folder.path}/"))
    return sorted(below, key=lambda other: len(other.path))


def _repath(project_id: int, moving: list[Folder], old: str, new: str) -> None:
    taken = _taken(project_id, but=moving)
    for folder in moving:
        folder.path = new + folder.path.removeprefix(old)
        _check_path(folder.path, taken)
        folder.save(update_fields=["path"])


def _record(user: User, action: str, folder: Folder, **detail: object) -> None:
    subject = f"folder:{folder.pk}"
    audit.record(user, action, subject, project_id=folder.project_id, path=folder.path, **detail)


@writes
def create_folder(*, user: User, project: Project, name: str, parent: Folder | None) -> Folder:
    lock_project(project.pk)
    path, taken = _path_in(parent, name), _taken(project.pk, but=[])
    if len(taken) >= MAX_FOLDERS:
        message = _("A project can have at most {count} folders. Delete some first.")
        raise Refused(message.format(count=f"{MAX_FOLDERS:,}"))
    _check_path(path, taken)
    folder = project.folders.create(path=path)
    _record(user, "folder.create", folder)
    return folder


@writes
def rename_folder(*, user: User, folder: Folder, name: str) -> None:
    _relocate(user, folder, _path_in(_fresh(folder).parent, name))


@writes
def move_folder(*, user: User, folder: Folder, parent: Folder | None) -> None:
    path = _path_in(parent, _fresh(folder).name)
    if path.startswith(f"{folder.path}/"):
        raise Refused(_("A folder cannot move into itself. Choose another."))
    _relocate(user, folder, path)


def _relocate(user: User, folder: Folder, path: str) -> None:
    old = folder.path
    _repath(folder.project_id, [folder, *_below(folder)], old, path)
    _record(user, "folder.move", folder, was=old)


@writes
def delete_folder(*, user: User, folder: Folder) -> None:
    """What it holds moves up one level."""
    parent, below = _fresh(folder).parent, _below(folder)
    _record(user, "folder.delete", folder)
    folder.workflows.update(folder=parent)
    Folder.objects.filter(pk=folder.pk).delete()
    _repath(folder.project_id, below, f"{folder.path}/", f"{parent.path}/" if parent else "")


@writes
def move_workflow(*, user: User, workflow: Workflow, folder: Folder | None) -> None:
    lock_project(workflow.project_id)
    workflow.folder = current(folder)
    workflow.save(update_fields=["folder"])
    subject, path = f"workflow:{workflow.pk}", folder.path if folder else ""
    audit.record(user, "workflow.move", subject, project_id=workflow.project_id, folder=path)
