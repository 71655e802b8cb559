"""The tables of a workflow's and a project's parameters."""

from abc import abstractmethod

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.params.context import Context
from apps.params.parameter import Parameter, Source
from apps.projects.models import GlobalParameter, Project, Role, User
from apps.projects.parameters import ParameterEntry, by_name
from apps.studio import drafts, shared
from apps.studio.changes import submitted_settings
from apps.studio.models import Workflow
from apps.studio.scoping import Scoping
from apps.studio.views.parameters.messages import Action
from apps.studio.views.parameters.table import Sheet, Table, this_minute
from apps.studio.world import draft_outline


def shared_context(zone: str) -> Context:
    return Context(this_minute(), zone, 0, "<task>", "<owner>")


class SharedTable(Table):
    zone: str

    @abstractmethod
    def subject(self, name: str) -> str:
        """Of the parameter's audit events."""

    @abstractmethod
    def in_production(self) -> list[shared.Production]:
        """The submitted workflows that can see this table."""


class WorkflowTable(SharedTable):
    source = Source.WORKFLOW

    def __init__(self, user: User, workflow: Workflow) -> None:
        url = reverse("workflow_parameters", args=[workflow.project.name, workflow.pk])
        super().__init__(user, workflow.project, url)
        self.workflow, self.zone = workflow, workflow.settings.timezone

    def sheet(self) -> Sheet:
        scoping = Scoping(draft_outline(self.workflow))
        rows, settings = scoping.workflow_params, scoping.outline.settings
        submitted = by_name(submitted_settings(self.workflow).params)
        variables = {
            name: [(task_id, scoping.task_name(task_id)) for task_id in task_ids]
            for name, task_ids in scoping.producers.items()
        }
        return Sheet(
            list(rows.values()),
            {Source.WORKFLOW: rows, Source.GLOBAL: scoping.globals},
            shared_context(self.zone),
            settings.schedule,
            badges={name: _("Not submitted") for name in rows if rows[name] != submitted.get(name)},
            below={
                "variables": list(variables.items()),
                "problems": scoping.rival_producers(),
                "leaving": [name for name in submitted if name not in rows],
            },
        )

    def row(self, name: str) -> Parameter | None:
        return by_name(self.workflow.settings.params).get(name)

    def save(self, entry: ParameterEntry) -> None:
        drafts.save_workflow_parameter(user=self.user, workflow=self.workflow, entry=entry)

    def act(self, action: Action) -> dict[str, object]:
        user, workflow, name = self.user, self.workflow, action.name
        match action.do:
            case "add":
                name = self.free_name(name)
                self.save(ParameterEntry(name=name))
            case "remove":
                shared.remove_workflow_parameter(user=user, workflow=workflow, name=name)
            case "rename":
                name = self.free_name(action.to)
                shared.rename_workflow_parameter(
                    user=user, workflow=workflow, name=action.name, to=name
                )
        return {"name": name, "changed": True}

    def subject(self, name: str) -> str:
        return f"workflow:{self.workflow.pk}:{name}"

    def in_production(self) -> list[shared.Production]:
        return shared.in_production(self.project, pk=self.workflow.pk)


class GlobalTable(SharedTable):
    """A saved global takes effect at once, so an edit waits until it is confirmed."""

    source = Source.GLOBAL
    editor_role = Role.ADMIN
    saves_itself = False

    def __init__(self, user: User, project: Project) -> None:
        super().__init__(user, project, reverse("global_parameters", args=[project.name]))
        self.zone = project.timezone

    def sheet(self) -> Sheet:
        stored = list(self.project.parameters.all())
        rows = by_name(row.parameter for row in stored)
        badges = {row.name: _audience(row) for row in stored if rows[row.name].secret_id}
        context = shared_context(self.zone)
        return Sheet(list(rows.values()), {Source.GLOBAL: rows}, context, badges=badges)

    def row(self, name: str) -> Parameter | None:
        stored = self.project.parameters.filter(name=name).first()
        return stored.parameter if stored else None

    def save(self, entry: ParameterEntry) -> None:
        shared.change_global(user=self.user, project=self.project, entry=entry)

    def act(self, action: Action) -> dict[str, object]:
        name = action.name
        match action.do:
            case "add":
                name = self.free_name(name)
                self.unsaved[name] = Parameter(name=name)
                return {"name": name, "unsaved": True}
            case "rename":
                name = self.free_name(action.to)
                shared.rename_global(
                    user=self.user, project=self.project, name=action.name, to=name
                )
        return {"name": name, "changed": True}

    def subject(self, name: str) -> str:
        return f"global:{name}"

    def in_production(self) -> list[shared.Production]:
        return shared.in_production(self.project)


def _audience(secret: GlobalParameter) -> str:
    if secret.workflow_ids is None:
        return _("All workflows")
    count = len(secret.workflow_ids)
    return ngettext("{count} workflow", "{count} workflows", count).format(count=count)
