"""Which of a document's workflows production already has. It only reads, so it holds nobody up."""

from contextlib import suppress
from uuid import UUID

from apps.documents import as_json
from apps.errors import Refused
from apps.projects.models import Project, User
from apps.sources.models import WAREHOUSE
from apps.studio.export import Exporter, Json, spelled_entry, spelled_schedule, spelled_upstream
from apps.studio.plans import load_plans
from apps.studio.project_document import ProjectDocument, TaskDocument, Upstream, WorkflowDocument
from apps.studio.schedules.schedule import parse_schedule

# No part of a version.
LIVE = ("folder", "single", "owner", "was")


def unchanged_versions(user: User, project: Project, document: ProjectDocument) -> dict[str, UUID]:
    """By name, the version that was compared. One that it misses is only applied more slowly."""
    if document.timezone not in (None, project.timezone):
        return {}
    exporter = Exporter(user, project)
    plans = load_plans(w.version_id for w in exporter.workflows.values() if w.version_id)
    comparer = _Comparer(
        {
            name: {node.name for node in plans[workflow.version_id].nodes.values()}
            for name, workflow in exporter.workflows.items()
            if workflow.version_id
        },
        document,
    )
    named = {w.name: w for w in document.workflows if w.name in exporter.workflows}
    workflows, same = [exporter.workflows[name] for name in named], {}
    # Applying a workflow sees what was submitted meanwhile, and names a mistake.
    with suppress(KeyError):
        for workflow, exported in zip(workflows, exporter.described(workflows), strict=True):
            with suppress(Refused, KeyError):
                if workflow.version_id and comparer.matches(named[workflow.name], exported):
                    same[workflow.name] = workflow.version_id
    return same


def _without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys and value != []}


class _Comparer:
    """Spells a document as an export would."""

    def __init__(self, task_names: dict[str, set[str]], document: ProjectDocument) -> None:
        self.task_names = task_names
        self.former_workflows = document.renamed_workflows
        self.former_tasks = {(w.name, was) for w in document.workflows for was in w.renamed_tasks}

    def matches(self, described: WorkflowDocument, exported: Json) -> bool:
        spelled = described.model_dump(mode="json", exclude_defaults=True, exclude={"tasks"})
        spelled["params"] = [spelled_entry(entry, in_task=False) for entry in described.params]
        if described.schedule:
            spelled["schedule"] = spelled_schedule(parse_schedule(described.schedule))
        tasks = {task["name"]: task for task in exported.get("tasks", ())}
        return (
            _without(spelled, *LIVE) == _without(exported, *LIVE, "tasks")
            and tasks.keys() == {task.name for task in described.tasks}
            and not any(task.workflow in self.former_workflows for task in described.tasks)
            and all(
                (task.owner or described.owner)
                in (None, tasks[task.name].get("owner", exported["owner"]))
                and self._task(task, described.name) == _without(tasks[task.name], "owner")
                for task in described.tasks
            )
        )

    def _task(self, task: TaskDocument, workflow: str) -> Json:
        spelled = as_json(task) | {
            "params": [spelled_entry(entry, in_task=True) for entry in task.params],
            "after": [self._edge(upstream, workflow) for upstream in task.after],
        }
        is_usual = task.source == WAREHOUSE and not task.dataset
        return _without(spelled, "owner", "was", "source" if is_usual else "")

    def _edge(self, upstream: Upstream, within: str) -> str | Json:
        if found := upstream.resolve(self._find, within=within):
            upstream = upstream.model_copy(update=found)
        return spelled_upstream(upstream, within=within)

    def _find(self, project: str | None, workflow: str, task: str) -> Json | None:
        is_there = project is None and task in self.task_names.get(workflow, ())
        if is_there and (
            workflow in self.former_workflows or (workflow, task) in self.former_tasks
        ):
            raise KeyError(task)
        return {"workflow": workflow, "task": task} if is_there else None
