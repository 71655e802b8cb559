"""A project as its document: in a stable order, without defaults and without secrets."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F, Q

from apps.documents import as_json
from apps.params.parameter import Parameter
from apps.projects.models import Project, User
from apps.projects.parameters import ParameterEntry
from apps.sources.models import WAREHOUSE, DataSource
from apps.studio.changes import scripts_of, specs_of, submitted_settings
from apps.studio.following import load_shelves
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan, load_plans, submitted_nodes
from apps.studio.project_document import HIDDEN, TaskDocument, Upstream, WorkflowDocument
from apps.studio.schedules.schedule import Schedule
from apps.studio.specs import Edge, TaskSpec, WorkflowSettings

Json = dict[str, Any]
# What people look for first. Every other field follows, in the order of its model.
TASK_FIELDS = tuple(
    dict.fromkeys(("name", "kind", "source", "workflow", "script", "after", "params"))
    | TaskDocument.model_fields
)
WORKFLOW_FIELDS = tuple(WorkflowDocument.model_fields)


def spelled_entry(entry: ParameterEntry, *, in_task: bool) -> Json:
    """Without what goes without saying."""
    spelled = as_json(entry)
    if entry.secret:
        spelled.pop("constant", None)
    elif in_task and entry.value is None and not entry.ignore:
        spelled.pop("inherited", None)
    return spelled


def spelled_parameter(parameter: Parameter, *, in_task: bool = False) -> Json:
    fields = parameter.model_dump(include=set(ParameterEntry.model_fields))
    if parameter.secret_id is not None:
        fields |= {"secret": True, "value": None}
    return spelled_entry(ParameterEntry(**fields), in_task=in_task)


def spelled_schedule(schedule: Schedule | None) -> str | Json | None:
    if schedule is None:
        return None
    spelled = as_json(schedule)
    if spelled.keys() == {"kind", "cron"}:
        return schedule.cron
    for time in spelled.keys() & {"at", "window_start", "window_end"}:
        spelled[time] = f"{getattr(schedule, time):%H:%M}"
    if schedule.values:
        spelled["values"] = dict(sorted(schedule.values.items()))
    return spelled


def spelled_upstream(upstream: Upstream, *, within: str) -> str | Json:
    spelled = as_json(upstream)
    if upstream.workflow == within and not upstream.project and "." not in upstream.task:
        del spelled["workflow"]
    return upstream.task if len(spelled) == 1 else spelled


def _given(fields: Json, order: Iterable[str]) -> Json:
    return {key: fields[key] for key in order if fields.get(key) not in (None, "", [])}


def unsubmitted_ids(project: Project, workflows: Collection[Workflow]) -> set[int]:
    """Those of the workflows whose draft is not what production has."""
    load_plans(w.version_id for w in workflows if w.version_id)
    found = {w.pk for w in workflows if not w.version_id or w.settings != submitted_settings(w)}
    in_step = Q(deleted_at=None, submitted_in=F("workflow"), digest=F("submitted_digest"))
    gone = Q(deleted_at__isnull=False, submitted_in=None)
    changed = project.tasks.exclude(in_step | gone)
    for home, runs_in, deleted_at in changed.values_list("workflow", "submitted_in", "deleted_at"):
        found.update([runs_in] if deleted_at else [home, runs_in])
    return found & {workflow.pk for workflow in workflows}


@dataclass(frozen=True)
class _Row:
    name: str
    workflow_id: int
    submitted_in_id: int | None
    owner: str


class Exporter:
    """Of production, or with `drafts` of the drafts. It reads each thing once."""

    def __init__(self, user: User, project: Project, *, drafts: bool = False) -> None:
        self.user, self.project, self.drafts = user, project, drafts
        self._by_id = project.workflows.in_bulk()
        self.live = sorted((w for w in self._by_id.values() if not w.deleted_at), key=str)
        self.workflows = {w.name: w for w in self.live if drafts or w.version_id}

    @cached_property
    def _rows(self) -> dict[int, _Row]:
        columns = "pk", "name", "workflow", "submitted_in", "owner__username"
        return {pk: _Row(*row) for pk, *row in self.project.tasks.values_list(*columns)}

    @cached_property
    def _sources(self) -> dict[int, str]:
        return dict(DataSource.objects.usable_in(self.project.pk).values_list("pk", "name"))

    def document(self, only: Collection[str] | None = None) -> Json:
        chosen = [w for name, w in self.workflows.items() if only is None or name in only]
        workflows = list(self.described(chosen))
        return self.head() | ({"workflows": workflows} if workflows else {})

    def head(self) -> Json:
        """All but the workflows."""
        head = {
            "project": self.project.name,
            "timezone": self.project.timezone,
            "params": self._globals(),
            "folders": sorted(self.folders.values()),
        }
        for shelf, entries in as_json(load_shelves(self.project.pk)).items():
            head[shelf] = sorted(entries, key=lambda entry: entry["name"])
        return _given(head, head)

    @cached_property
    def folders(self) -> dict[int, str]:
        return dict(self.project.folders.values_list("pk", "path"))

    def _globals(self) -> list[Json]:
        entries = []
        for row in sorted(self.project.parameters.all(), key=lambda row: row.name):
            entries.append(entry := spelled_parameter(row.parameter))
            if row.workflow_ids is not None and entry.get("secret"):
                allowed = set(row.workflow_ids)
                entry["workflows"] = [n for n, w in self.workflows.items() if w.pk in allowed]
        return entries

    def described(self, workflows: Collection[Workflow]) -> Iterator[Json]:
        if self.drafts:
            drafts: dict[int, dict[int, TaskSpec]] = {workflow.pk: {} for workflow in workflows}
            for task in Task.objects.filter(workflow__in=drafts, deleted_at=None):
                # A task made while this is read waits for the next export.
                if task.pk in self._rows:
                    drafts[task.workflow_id][task.pk] = task.spec
            return (self._workflow(w, w.settings, drafts[w.pk]) for w in workflows)
        plans = load_plans(w.version_id for w in workflows if w.version_id)
        scripts = scripts_of(node for plan in plans.values() for node in plan.nodes.values())
        return (
            self._workflow(w, submitted_settings(w), specs_of(submitted_nodes(w), scripts))
            for w in workflows
        )

    def _workflow(
        self, workflow: Workflow, settings: WorkflowSettings, specs: dict[int, TaskSpec]
    ) -> Json:
        owners = Counter(self._rows[task_id].owner for task_id in specs)
        owner = max(sorted(owners), key=owners.__getitem__, default=None)
        follows_project = settings.timezone == self.project.timezone
        is_chosen = not follows_project or workflow.draft.get("timezone") == settings.timezone
        by_name = sorted(specs.items(), key=lambda item: item[1].name)
        fields = as_json(settings) | {
            "name": workflow.name,
            "folder": self.folders.get(workflow.folder_id or 0),
            "single": workflow.solo or None,
            "owner": owner,
            "schedule": spelled_schedule(settings.schedule),
            "timezone": settings.timezone if is_chosen else None,
            "params": [spelled_parameter(parameter) for parameter in settings.params],
            "tasks": [self._task(pk, spec, workflow, owner) for pk, spec in by_name],
        }
        return _given(fields, WORKFLOW_FIELDS)

    def _task(self, task_id: int, spec: TaskSpec, workflow: Workflow, usual: str | None) -> Json:
        settings, owner = spec.settings, self._rows[task_id].owner
        # A dataset brings its own source.
        names_source = spec.kind.runs_sql and not settings.dataset
        source = self._sources.get(settings.source_id or 0) if names_source else None
        child = self._by_id.get(settings.child_id)
        fields = as_json(settings) | {
            "name": spec.name,
            "kind": spec.kind.value,
            "script": spec.script,
            "source": None if source == WAREHOUSE else source,
            "workflow": child.name if child else None,
            "owner": None if owner == usual else owner,
            "params": [spelled_parameter(parameter, in_task=True) for parameter in spec.params],
            "after": [self._edge(edge, workflow) for edge in settings.after if not edge.derived],
        }
        return _given(fields, TASK_FIELDS)

    def _edge(self, edge: Edge, own: Workflow) -> str | Json:
        project, workflow, task = self._name_of(edge.task_id)
        upstream = Upstream(
            project=project,
            workflow=workflow,
            task=task,
            period="previous" if edge.previous else "same",
            window=edge.window,
        )
        return spelled_upstream(upstream, within=own.name)

    def _name_of(self, task_id: int) -> tuple[str | None, str | None, str]:
        if row := self._rows.get(task_id):
            home = None if self.drafts else self._by_id.get(row.submitted_in_id)
            if home and home.version_id and (node := load_plan(home.version_id).nodes.get(task_id)):
                return None, home.name, node.name
            return None, self._by_id[row.workflow_id].name, row.name
        # Apply finds another project's task by its draft's name.
        readable = Task.objects.filter(pk=task_id, project__in=Project.objects.open_to(self.user))
        found = readable.values_list("project__name", "workflow__name", "name").first()
        return found or (None, None, f"{HIDDEN}{task_id}")
