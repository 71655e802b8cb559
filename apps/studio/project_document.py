"""The shape of a project as the API and files give it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from apps.documents import Document
from apps.errors import Refused
from apps.projects.names import clean_name
from apps.projects.parameters import ParameterEntry
from apps.studio.folders import MAX_FOLDERS
from apps.studio.schedules.windows import Window
from apps.studio.specs import MAX_PARAMETERS, MAX_TASKS, Execution, Kind
from apps.studio.task_names import TaskName
from apps.tables.kinds import DEFINED_KINDS, Definitions
from apps.tables.library import Shelves

MAX_WORKFLOWS = 5_000
# With an id, it stands for an upstream task that the author may not read. No name has a slash.
HIDDEN = "hidden/"


def _name(text: str) -> str:
    try:
        return clean_name(text, "name")
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


def _once_each(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(_("The {what} {name} is listed twice").format(what=_(what), name=name))


def _renamed(former: Mapping[str, str | None]) -> dict[str, str]:
    """New names by old ones. A name that is still listed was not given up."""
    return {was: name for name, was in former.items() if was and was not in former}


def _parameters(entries: Sequence[ParameterEntry]) -> Sequence[ParameterEntry]:
    _once_each("parameter", (entry.name for entry in entries))
    return entries


Name = Annotated[str, AfterValidator(_name)]
Former = Annotated[Name | None, Field(description="Its last name: renamed, it keeps its history.")]
Parameters = Annotated[
    list[ParameterEntry], Field(max_length=MAX_PARAMETERS), AfterValidator(_parameters)
]


class GlobalEntry(ParameterEntry):
    workflows: Annotated[list[Name], Field(max_length=MAX_WORKFLOWS)] | None = Field(
        None, description="Only these may use a secret. Left out, that stays as it is."
    )

    @property
    def plain(self) -> ParameterEntry:
        return ParameterEntry(**self.model_dump(exclude={"workflows"}))


class Upstream(TaskName):
    period: Literal["same", "previous"] = "same"
    window: Window = Window()


def _task_named(given: object) -> object:
    return {"task": given} if isinstance(given, str) else given


class TaskDocument(Execution, Definitions):
    name: Name
    was: Former = None
    kind: Kind
    script: str = ""
    source: str | None = Field(None, description="Where its SQL runs. The default is `warehouse`.")
    workflow: str | None = Field(None, description="The workflow that a sub-workflow task starts.")
    owner: str | None = None
    params: Parameters = []
    after: Annotated[
        list[Annotated[Upstream, BeforeValidator(_task_named, str | Upstream)]],
        Field(max_length=MAX_TASKS),
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = []

    @model_validator(mode="after")
    def fits_its_kind(self) -> Self:
        if self.script and not self.kind.has_script:
            raise ValueError(_("A {kind} task has no script").format(kind=self.kind))
        if self.source and not self.kind.runs_sql:
            raise ValueError(_("A {kind} task has no source").format(kind=self.kind))
        for kind in DEFINED_KINDS:
            if getattr(self, kind) and self.kind != kind:
                raise ValueError(_("Only a {kind} task has `{kind}`").format(kind=kind))
        if self.kind.is_defined and not self.definition:
            raise ValueError(_("A {kind} task needs `{kind}`").format(kind=self.kind))
        if self.workflow and self.kind is not Kind.SUBWORKFLOW:
            raise ValueError(_("Only a subworkflow task names a workflow"))
        return self


class WorkflowDocument(Document):
    name: Name
    was: Former = None
    folder: str | None = Field(None, description="Such as `sales/daily`. Left out, it stays put.")
    single: bool | None = Field(None, description="A script on its own, named like its one task.")
    owner: str | None = Field(None, description="Of the tasks that name no owner.")
    schedule: str | dict[str, Any] | None = Field(None, description="A cron, or a schedule form.")
    timezone: str | None = None
    allow_overlap: bool = False
    params: Parameters = []
    tasks: Annotated[list[TaskDocument], Field(max_length=MAX_TASKS)] = []

    @model_validator(mode="after")
    def names_differ(self) -> Self:
        _once_each("task", (task.name for task in self.tasks))
        _once_each("task", (task.was for task in self.tasks if task.was))
        return self

    @property
    def renamed_tasks(self) -> dict[str, str]:
        # A script on its own is named like its workflow.
        return _renamed(
            {t.name: t.was or (self.was if t.name == self.name else None) for t in self.tasks}
        )


class ProjectDocument(Shelves):
    project: Name
    timezone: str | None = None
    params: Annotated[
        list[GlobalEntry], Field(max_length=MAX_PARAMETERS), AfterValidator(_parameters)
    ] = []
    folders: Annotated[list[str], Field(max_length=MAX_FOLDERS)] = []
    workflows: Annotated[list[WorkflowDocument], Field(max_length=MAX_WORKFLOWS)] = []

    @model_validator(mode="after")
    def names_differ(self) -> Self:
        _once_each("workflow", (workflow.name for workflow in self.workflows))
        _once_each("workflow", (workflow.was for workflow in self.workflows if workflow.was))
        for shelf in Shelves.model_fields:
            _once_each(
                shelf.removesuffix("s").replace("_", " "), (s.name for s in getattr(self, shelf))
            )
        return self

    @property
    def renamed_workflows(self) -> dict[str, str]:
        return _renamed({workflow.name: workflow.was for workflow in self.workflows})
