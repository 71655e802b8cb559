"""Writes a document's workflows into drafts."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.parameter import Parameter
from apps.params.times import check_timezone
from apps.projects.models import Project, User
from apps.projects.parameters import ParameterEntry, by_name, parameter_from
from apps.sources.models import WAREHOUSE, DataSource
from apps.studio.changes import submitted_settings
from apps.studio.document_places import at
from apps.studio.document_tree import DocumentTree
from apps.studio.drafts import write_settings, write_spec
from apps.studio.export import spelled_entry, spelled_parameter
from apps.studio.library import find_dataset
from apps.studio.live import set_owner
from apps.studio.models import Task, Workflow
from apps.studio.plans import submitted_nodes
from apps.studio.project_document import HIDDEN, TaskDocument, Upstream, WorkflowDocument
from apps.studio.schedules.schedule import parse_schedule
from apps.studio.specs import Edge, Execution, TaskSettings, TaskSpec
from apps.tables.kinds import DEFINED_KINDS


class DocumentWriter:
    def __init__(self, tree: DocumentTree, *, overwrite_drafts: bool) -> None:
        self.tree, self.user, self.project = tree, tree.user, tree.project
        self.workflows, self.overwrite_drafts = tree.workflows, overwrite_drafts
        self.sources = dict(DataSource.objects.usable_in(self.project.pk).values_list("name", "pk"))
        # What it wrote, by task id.
        self.specs: dict[int, TaskSpec] = {}
        self.new_secrets: list[str] = []

    def write(self, described: WorkflowDocument) -> None:
        workflow = self.workflows[described.name]
        saved = workflow.settings.params, submitted_settings(workflow).params
        with at("schedule"):
            schedule = parse_schedule(described.schedule) if described.schedule else None
        with at("timezone"):
            zone = described.timezone and check_timezone(described.timezone)
        with at("owner"):
            usual_owner = self._owner(described.owner)
        draft = {
            "timezone": zone,
            "allow_overlap": described.allow_overlap,
            "schedule": schedule,
            "params": self._parameters(described.params, *saved, holder=workflow.name),
        }
        write_settings(self.user, workflow, draft, follow=False)
        for index, each in enumerate(described.tasks):
            task = self.tree.tasks[workflow.name][each.name]
            with at(f"tasks[{index}]", each.name):
                self._write_task(task, each, workflow)
                owner = self._owner(each.owner) or usual_owner
                if owner and owner.pk != task.owner_id:
                    set_owner(user=self.user, task=task, owner=owner)
                    self.tree.rearranged.add(workflow.name)

    def _owner(self, name: str | None) -> User | None:
        owner = self.tree.user_named(name) if name else None
        if name and owner is None:
            message = _("The owner {name} is not a member of this project.")
            raise Refused(Problem(message.format(name=name), name="owner"))
        return owner

    def _write_task(self, task: Task, described: TaskDocument, workflow: Workflow) -> None:
        source, child = described.source or WAREHOUSE, self.workflows.get(described.workflow or "")
        with at("source"):
            self._check_source(source, described)
        if described.workflow and child is None:
            message = _("There is no workflow named {workflow}.").format(
                workflow=described.workflow
            )
            raise Refused(Problem(message, name="workflow"))
        draft = task.outline
        submitted = submitted_nodes(workflow).get(task.pk, draft)
        edges = []
        for index, upstream in enumerate(described.after):
            with at(f"after[{index}]"):
                had = (*draft.settings.after, *submitted.settings.after)
                edges.append(self._edge(upstream, workflow, had))
        settings = TaskSettings(
            **{
                name: getattr(described, name) for name in (*Execution.model_fields, *DEFINED_KINDS)
            },
            source_id=self.sources[source] if described.kind.runs_sql else None,
            child_id=child.pk if child else None,
            after=tuple(dict.fromkeys(edges)),
        )
        params = self._parameters(
            described.params,
            draft.params,
            submitted.params,
            holder=f"{workflow.name}.{task.name}",
            in_task=True,
        )
        spec = TaskSpec(
            name=described.name,
            kind=described.kind,
            script=described.script,
            params=params,
            settings=settings,
        )
        with at("script"):
            write_spec(self.user, task, spec, follow=False)
        self.specs[task.pk] = spec

    def _check_source(self, source: str, described: TaskDocument) -> None:
        if source not in self.sources:
            raise Refused(
                _("There is no data source {source}. There is {sources}.").format(
                    source=source, sources=", ".join(self.sources)
                )
            )
        if described.dataset and described.source:
            name = described.dataset.name
            if (dataset := find_dataset(self.project, name)) and dataset.source != source:
                message = _("The dataset {name} is on {source}. Leave this task's source out.")
                raise Refused(message.format(name=name, source=dataset.source))

    def _parameters(
        self,
        entries: Sequence[ParameterEntry],
        drafted: Iterable[Parameter],
        submitted: Iterable[Parameter],
        *,
        holder: str,
        in_task: bool = False,
    ) -> tuple[Parameter, ...]:
        # Giving up a draft gives up its secrets too.
        saved = by_name((*drafted, *submitted) if self.overwrite_drafts else (*submitted, *drafted))
        parameters = []
        for index, entry in enumerate(entries):
            old, spelled = saved.get(entry.name), spelled_entry(entry, in_task=in_task)
            # A row made in the browser knows more than a document can say.
            if old and spelled_parameter(old, in_task=in_task) == spelled:
                parameters.append(old)
                continue
            if in_task and entry.value is None and not (entry.secret or entry.ignore):
                entry = entry.model_copy(update={"inherited": True})
            with at(f"params[{index}]"):
                new = parameter_from(
                    entry,
                    old,
                    user=self.user,
                    project_id=self.project.pk,
                    by_hand=old.by_hand if old and old.secret_id and entry.secret else in_task,
                )
            if new.secret_id and new.secret_id != (old and old.secret_id):
                self.new_secrets.append(f"{holder}.{entry.name}")
            parameters.append(new)
        return tuple(parameters)

    def _edge(self, upstream: Upstream, own: Workflow, had: Iterable[Edge]) -> Edge:
        if upstream.task.startswith(HIDDEN):
            task_id = next(
                (e.task_id for e in had if upstream.task == f"{HIDDEN}{e.task_id}"), None
            )
        else:
            task_id = upstream.resolve(self._find, within=own.name)
        if task_id is None:
            raise Refused(
                _("It is after {dotted}, but there is no such task.").format(dotted=upstream.dotted)
            )
        return Edge(task_id=task_id, previous=upstream.period == "previous", window=upstream.window)

    def _find(self, project: str | None, workflow: str, name: str) -> int | None:
        if project in (None, self.project.name):
            if workflow in self.tree.tasks:
                task = self.tree.tasks[workflow].get(name)
                return task.pk if task else None
            if workflow in self.tree.untouched:
                nodes = submitted_nodes(self.workflows[workflow])
                return next((pk for pk, node in nodes.items() if node.name == name), None)
        projects = Project.objects.open_to(self.user).filter(name=project or self.project.name)
        tasks = Task.objects.filter(
            project__in=projects,
            workflow__name=workflow,
            workflow__deleted_at=None,
            name=name,
            deleted_at=None,
        )
        return tasks.values_list("pk", flat=True).first()
