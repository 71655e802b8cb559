"""The shape of a project as the API and files give it."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from apps.documents import Document
from apps.errors import Refused
from apps.projects.names import clean_name
from apps.projects.parameters import ParameterEntry
from apps.studio.schedules.windows import Window
from apps.studio.specs import MAX_PARAMETERS, MAX_TASKS, Execution, Kind
from apps.studio.task_names import TaskName
from apps.tables.kinds import DEFINED_KINDS, Definitions
from apps.tables.library import Shelves

MAX_WORKFLOWS = 5_000


def _name(text: str) -> str:
    try:
        return clean_name(text, "name")
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


def _once_each(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"The {what} {name} is listed twice")


def _parameters(entries: list[ParameterEntry]) -> list[ParameterEntry]:
    _once_each("parameter", (entry.name for entry in entries))
    return entries


Name = Annotated[str, AfterValidator(_name)]
Parameters = Annotated[
    list[ParameterEntry], Field(max_length=MAX_PARAMETERS), AfterValidator(_parameters)
]


class Upstream(TaskName):
    period: Literal["same", "previous"] = "same"
    window: Window = Window()


class TaskDocument(Execution, Definitions):
    name: Name
    kind: Kind
    script: str = ""
    source: str | None = Field(None, description="Where its SQL runs. The default is `warehouse`.")
    workflow: str | None = Field(None, description="The workflow that a sub-workflow task starts.")
    owner: str | None = None
    params: Parameters = []
    after: Annotated[list[str | Upstream], Field(max_length=MAX_TASKS)] = []

    @model_validator(mode="after")
    def fits_its_kind(self) -> Self:
        if self.script and not self.kind.has_script:
            raise ValueError(f"A {self.kind} task has no script")
        if self.source and not self.kind.runs_sql:
            raise ValueError(f"A {self.kind} task has no source")
        for kind in DEFINED_KINDS:
            if getattr(self, kind) and self.kind != kind:
                raise ValueError(f"Only a {kind} task has `{kind}`")
        if self.kind.is_defined and not self.definition:
            raise ValueError(f"A {self.kind} task needs `{self.kind}`")
        if self.workflow and self.kind is not Kind.SUBWORKFLOW:
            raise ValueError("Only a subworkflow task names a workflow")
        return self


class WorkflowDocument(Document):
    name: Name
    schedule: str | dict[str, Any] | None = Field(None, description="A cron, or a schedule form.")
    timezone: str | None = None
    allow_overlap: bool = False
    params: Parameters = []
    tasks: Annotated[list[TaskDocument], Field(max_length=MAX_TASKS)] = []

    @model_validator(mode="after")
    def names_differ(self) -> Self:
        _once_each("task", (task.name for task in self.tasks))
        return self


class ProjectDocument(Shelves):
    project: Name
    timezone: str | None = None
    params: Parameters = []
    workflows: Annotated[list[WorkflowDocument], Field(max_length=MAX_WORKFLOWS)] = []

    @model_validator(mode="after")
    def names_differ(self) -> Self:
        _once_each("workflow", (workflow.name for workflow in self.workflows))
        for shelf in Shelves.model_fields:
            _once_each(
                shelf.removesuffix("s").replace("_", " "), (s.name for s in getattr(self, shelf))
            )
        return self
