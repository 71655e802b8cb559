"""From the names in a call or a command to the request that the form would make."""

from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from apps.api.backfill_schemas import OPTIONS, BackfillIn, Bulk
from apps.backfills.request import Request, Selection
from apps.errors import Refused
from apps.params.times import parse_plan_time
from apps.params.wording import nearest, quoted
from apps.projects.models import Project, Role, User
from apps.studio.models import KEPT, Workflow
from apps.studio.plans import load_plans
from apps.studio.task_names import TaskName

# How far behind ours a caller's clock may be.
CLOCK_SLACK = timedelta(minutes=5)


def request_from(user: User, project: Project, body: BackfillIn) -> Request:
    start_at = parse_plan_time(body.start_at, project.timezone) if body.start_at else None
    if start_at and start_at < timezone.now() - CLOCK_SLACK:
        raise Refused(f"The start, {start_at}, has passed. Give a later one, or none to start now.")
    return Request(
        selection=_selection(_Names(user, project), body),
        dates=body.dates.on(body.basis),
        start_at=start_at,
        values=body.params,
        **{name: getattr(body, name) for name in OPTIONS},
    )


def _selection(names: "_Names", body: BackfillIn) -> Selection:
    if (body.task is None) == (body.workflow is None):
        raise Refused("Give either a task, as workflow.task, or a whole workflow.")
    if body.task and body.task.project not in (None, names.project.name):
        raise Refused(f"The task must be in {names.project.name}, where the backfill starts.")
    task = names.task(body.task) if body.task else None
    workflow = task.workflow if task else names.workflow(body.workflow or "")
    fields: dict[str, object] = {}
    match body.downstream:
        case Bulk(projects=[_, *_] as projects):
            fields = {"downstream": "projects", "project_ids": [*map(names.operated, projects)]}
        case Bulk(outputs=[_, *_] as outputs):
            fields = {"downstream": "outputs", "outputs": "\n".join(outputs)}
        case Bulk(children=children, ends=ends):
            fields = {
                "downstream": "children" if children else "ends",
                "chosen_ids": [names.task(name, workflow.name).pk for name in children or ends],
            }
        case "all":
            fields = {"downstream": "all"}
        case int(levels) if levels:
            fields = {"downstream": "list", "levels": levels}
    return Selection.checked(
        fields
        | {
            "workflow_id": workflow.pk,
            "task_id": task.pk if task else None,
            "excluded_outputs": "\n".join(body.exclude),
            "added_ids": [names.task(name, workflow.name).pk for name in body.add],
            "leave_out_paused": body.leave_out_paused,
        }
    )


class _Found(NamedTuple):
    pk: int
    workflow: Workflow


class _Names:
    """Names are those in production, whatever a draft has renamed or moved since."""

    def __init__(self, user: User, project: Project) -> None:
        self.user, self.project = user, project
        self._tasks: dict[str, dict[tuple[str, str], _Found]] = {}

    def workflow(self, name: str) -> Workflow:
        workflows = self.project.workflows.filter(KEPT)
        if found := workflows.filter(name=name.strip()).first():
            return found
        close = nearest(name, workflows.values_list("name", flat=True))
        advice = f"Did you mean {close}?" if close else "Check its name."
        raise Refused(f"{self.project.name} has no workflow {quoted(name)}. {advice}")

    def operated(self, name: str) -> int:
        projects = Project.objects.open_to(self.user, Role.OPERATOR)
        if found := projects.filter(name=name.strip()).first():
            return found.pk
        raise Refused(f"You operate no project named {quoted(name)}. Correct it, or remove it.")

    def task(self, name: TaskName, within: str = "") -> _Found:
        tasks = self._submitted(name.project or self.project.name)

        def find(project: str | None, workflow: str, task: str) -> _Found | None:
            return tasks.get((workflow, task))

        found = name.resolve(find, within=within)
        # A script made on its own goes by its name alone.
        alone = None if name.workflow else tasks.get((name.task, name.task))
        if found := found or (alone if alone and alone.workflow.solo else None):
            return found
        typed = ".".join(filter(None, (name.workflow, name.task)))
        same = next((f"{workflow}.{task}" for workflow, task in tasks if task == typed), None)
        close = same or nearest(typed, map(".".join, tasks))
        advice = f"Did you mean {close}?" if close else "Write workflow.task, and submit it first."
        raise Refused(f"There is no submitted task {quoted(name.dotted)}. {advice}")

    def _submitted(self, project: str) -> dict[tuple[str, str], _Found]:
        if project not in self._tasks:
            projects = Project.objects.open_to(self.user).filter(name=project)
            workflows = Workflow.objects.filter(KEPT, project__in=projects)
            versions = {w.version_id: w for w in workflows.defer("draft", "eras") if w.version_id}
            self._tasks[project] = {
                (versions[pk].name, node.name): _Found(task_id, versions[pk])
                for pk, plan in load_plans(versions).items()
                for task_id, node in plan.nodes.items()
            }
        return self._tasks[project]
