"""Changing a project's shared objects: atomic metrics, business filters and datasets."""

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.documents import as_json
from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.models import Project, User
from apps.projects.names import clean_name
from apps.sources.models import DataSource
from apps.studio.drafts import follow_definitions
from apps.studio.following import Defined
from apps.studio.models import Task
from apps.studio.submit import lock_project
from apps.tables.library import MAX_SHARED, Dataset, Shared
from apps.tables.models import SharedObject
from apps.transactions import writes


def where_used(project: Project) -> dict[tuple[str, str], list[Task]]:
    """The drafts that use each shared object, by its shelf and name."""
    users: dict[tuple[str, str], list[Task]] = {}
    for task, settings in Defined(project.pk).settings.items():
        for used in settings.definition.uses() if settings.definition else ():
            users.setdefault(used, []).append(task)
    return users


def find_dataset(project: Project, name: str) -> Dataset | None:
    stored = project.shared_objects.filter(shelf=Dataset.shelf, name=name).first()
    return Dataset.model_validate(stored.content) if stored else None


def source_of(project_id: int, dataset: Dataset) -> DataSource:
    sources = {source.name: source for source in DataSource.objects.usable_in(project_id)}
    if dataset.source not in sources:
        message = _("There is no data source {name}. There is {names}.")
        message = message.format(name=dataset.source, names=", ".join(sources))
        raise Refused(Problem(message, name="source"))
    return sources[dataset.source]


def store_shared(user: User, project: Project, shared: Shared) -> None:
    """Call with the project locked, and bring its drafts in step afterwards."""
    if clean_name(shared.name, "shared object") != shared.name:
        raise Refused(Problem(_("Type the name again, in composed characters."), name="name"))
    shelf, content = project.shared_objects.filter(shelf=shared.shelf), as_json(shared)
    old = shelf.filter(name=shared.name).first()
    if old and old.content == content:
        return
    if isinstance(shared, Dataset):
        from apps.tables.datasets.queries import rows_of

        rows_of(shared, source_of(project.pk, shared).dialect)
    if not old and shelf.count() >= MAX_SHARED:
        message = _("A project can have at most {count} of these. Delete some.")
        raise Refused(message.format(count=MAX_SHARED))
    stored = old or SharedObject(project=project, shelf=shared.shelf, name=shared.name)
    stored.content, stored.updated_by, stored.updated_at = content, user, timezone.now()
    stored.save()
    audit.record(user, "shared.save", f"{shared.shelf}:{shared.name}", project_id=project.pk)


@writes
def save_shared(*, user: User, project: Project, shared: Shared, was: str | None = None) -> None:
    """`was` is the name of the one being edited; without it, this is a new one."""
    lock_project(project.pk)
    if was != shared.name:
        if project.shared_objects.filter(shelf=shared.shelf, name=shared.name).exists():
            message = _("The name {name} is taken here. Choose another.")
            raise Refused(Problem(message.format(name=shared.name), name="name"))
        if was is not None:
            delete_shared(user=user, project=project, shelf=shared.shelf, name=was)
    store_shared(user, project, shared)
    follow_definitions(project.pk)


@writes
def delete_shared(*, user: User, project: Project, shelf: str, name: str) -> None:
    lock_project(project.pk)
    if users := where_used(project).get((shelf, name)):
        message = _("{name} is used by {tasks}, so it must keep its name. Change those first.")
        tasks = ", ".join(task.name for task in users)
        raise Refused(Problem(message.format(name=name, tasks=tasks), name="name"))
    if project.shared_objects.filter(shelf=shelf, name=name).delete()[0]:
        audit.record(user, "shared.delete", f"{shelf}:{name}", project_id=project.pk)
