"""What authors write about a workflow and its tasks, in a draft or in a version."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from apps.documents import Document
from apps.executors.job import OutputSpec
from apps.params.parameter import Parameter
from apps.studio.schedules.schedule import Schedule
from apps.studio.schedules.windows import Window
from apps.tables.definition import Setting
from apps.tables.kinds import DEFINED_KINDS, Definitions
from apps.tables.library import Library

DEFAULT_QUEUE = "default"
MAX_TASKS = 5_000
MAX_PARAMETERS = 1_000
WEEK = 7 * 24 * 3600


class Kind(StrEnum):
    SQL = "sql"
    PYTHON = "python"
    SHELL = "shell"
    SUBWORKFLOW = "subworkflow"
    NOOP = "noop"
    TABLE = "table"
    DATASET = "dataset"
    DATAFLOW = "dataflow"

    @property
    def has_script(self) -> bool:
        return self in (Kind.SQL, Kind.PYTHON, Kind.SHELL)

    @property
    def is_defined(self) -> bool:
        """Whether its SQL is compiled from a definition."""
        return self in DEFINED_KINDS

    @property
    def runs_sql(self) -> bool:
        return self is Kind.SQL or self in DEFINED_KINDS

    @property
    def language(self) -> str:
        return "sql" if self.runs_sql else self.value

    @property
    def executes(self) -> bool:
        return self.has_script or self in DEFINED_KINDS


class Mode(StrEnum):
    NORMAL = "normal"
    PAUSED = "paused"
    DRY_RUN = "dry_run"


class Edge(Document):
    """To an upstream task. Whether it crosses workflows follows from where that task is."""

    task_id: int
    previous: bool = False
    window: Window = Window()
    # It follows from the task's definition, and nobody drew it.
    derived: bool = False


class Execution(Document):
    """The settings that a project document and a draft spell the same way."""

    outputs: Annotated[tuple[OutputSpec, ...], Field(max_length=200)] = ()
    produces: Annotated[tuple[str, ...], Field(max_length=200)] = ()
    mode: Mode = Mode.NORMAL
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    retry_delay: Annotated[float, Field(ge=0, le=WEEK)] = 0
    timeout: Annotated[float, Field(gt=0, le=WEEK)] | None = None
    priority: Annotated[int, Field(ge=-100, le=100)] = 0
    queue: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,50}$")] = DEFAULT_QUEUE
    exclusive: bool = False
    repeatable: bool = True
    autocommit: bool = False
    # A named Python environment, for Python and Shell tasks.
    environment: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,50}$")] = ""


class TaskSettings(Execution, Definitions):
    library: Library = Library()
    source_id: int | None = None
    # The workflow that a sub-workflow task starts.
    child_id: int | None = None
    after: Annotated[tuple[Edge, ...], Field(max_length=MAX_TASKS)] = ()

    def setting(self, dialect: str) -> Setting:
        return Setting(dialect, self.library, frozenset(each.output for each in self.outputs))


class TaskOutline(Document):
    """A task without its script."""

    name: str
    kind: Kind
    # Only rows that somebody touched or added; the others follow from the script.
    params: tuple[Parameter, ...] = ()
    settings: TaskSettings = TaskSettings()


class TaskSpec(TaskOutline):
    script: str = ""


class WorkflowSettings(Document):
    timezone: str
    params: tuple[Parameter, ...] = ()
    schedule: Schedule | None = None
    allow_overlap: bool = False
