"""What Submit asks of logical tables, and the confirmations that it takes."""

from collections.abc import Collection, Iterable, Iterator

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.projects import audit
from apps.projects.models import User
from apps.studio.models import Task
from apps.studio.specs import Kind, TaskSettings
from apps.studio.world import Outline, World
from apps.tables.logical.changes import Change, approvals
from apps.tables.models import Approval
from apps.tables.names import table_key
from apps.transactions import writes


@writes
def approve(*, user: User, task: Task, keys: Collection[str], development: bool = False) -> None:
    """Let the next run of this draft's definition make the changes with these keys."""
    settings = task.settings
    assert settings.table
    assert settings.source_id
    known = approvals(task.project_id, settings.source_id, settings.table, development)
    new = sorted(set(keys).difference(known.values_list("change", flat=True)))
    Approval.objects.bulk_create(
        Approval(
            project_id=task.project_id,
            source_id=settings.source_id,
            development=development,
            definition=settings.table.digest,
            change=key,
        )
        for key in new
    )
    if new:
        subject = f"task:{task.pk}"
        audit.record(user, "table.confirm", subject, project_id=task.project_id, changes=new)


def _place(settings: TaskSettings) -> tuple[int | None, str]:
    return settings.source_id, table_key(settings.table.name if settings.table else "")


def removed_columns(task_id: int, new: TaskSettings, production: World) -> list[Change]:
    """The drops that show without asking the source: production's fields that `new` lacks."""
    home = production.home(task_id)
    old = home.tasks[task_id].settings if home else None
    if not (old and old.table and new.table and _place(old) == _place(new)):
        return []
    kept = {column.name.lower() for column in new.table.columns}
    return [Change("drop", c.name) for c in old.table.columns if c.name.lower() not in kept]


def table_problems(outline: Outline, world: World) -> Iterator[Problem]:
    tables = {pk: task for pk, task in outline.tasks.items() if task.settings.table}
    if not tables:
        return
    project_id, production = outline.workflow.project_id, World()
    makers = _makers(project_id, world)
    for task_id, task in tables.items():
        settings = task.settings
        assert settings.table
        causes = [
            _("{task}: {other} defines the table {table} too. Rename one of the tables.").format(
                task=task.name, other=name, table=settings.table.name
            )
            for other, name in makers.get(_place(settings), {}).items()
            if other != task_id
        ]
        if drops := removed_columns(task_id, settings, production):
            approved = approvals(project_id, settings.source_id or 0, settings.table, False)
            keys = set(approved.values_list("change", flat=True))
            causes += drop_refusals(task.name, (d for d in drops if d.key not in keys))
        yield from (Problem(cause, name="table", task_id=task_id) for cause in causes)


def drop_refusals(task: str, drops: Iterable[Change]) -> list[str]:
    message = _(
        "{task}: this would drop the column {name}, with its values in every partition. Put the "
        "field back, or confirm the drop: in Submit, or by applying with confirm_table_changes."
    )
    return [message.format(task=task, name=drop.name) for drop in drops]


def _makers(project_id: int, world: World) -> dict[tuple[int | None, str], dict[int, str]]:
    """The tasks that would be in production, by the physical table that each writes."""
    tasks = Task.objects.filter(project=project_id, kind=Kind.TABLE, workflow__deleted_at=None)
    makers: dict[tuple[int | None, str], dict[int, str]] = {}
    for task_id, workflow_id in tasks.values_list("pk", "submitted_in"):
        world.outline(workflow_id)
        if home := world.known_home(task_id):
            place = _place(home.tasks[task_id].settings)
            makers.setdefault(place, {})[task_id] = home.full_name(task_id)
    return makers
