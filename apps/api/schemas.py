"""What the API takes and gives."""

from datetime import date, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, Field

from apps.documents import Document
from apps.params.parameter import Source
from apps.runs.models import Instance, Run, State, Trigger

T = TypeVar("T")

# A number or a boolean is taken as the text that JSON spells it with.
Text = Annotated[
    str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, int | float) else v)
]
PlanTime = Annotated[
    str | None, Field(description="ISO 8601. Without an offset it is read in the time zone.")
]


class Page(BaseModel):
    limit: int = Field(100, ge=0, le=1_000)
    offset: int = Field(0, ge=0, lt=2**63)


class Listing(BaseModel, Generic[T]):
    items: list[T]
    count: int


class Message(BaseModel):
    message: str
    line: int | None = None
    field: str | None = Field(None, description="Of a project document: `workflows[0].schedule`.")


class Errors(BaseModel):
    errors: list[Message]


class Exported(BaseModel):
    document: dict[str, Any]
    unsubmitted: list[str] = Field(description="Workflows whose drafts differ from production.")


class LogTail(BaseModel):
    text: str
    next: int = Field(description="Send it as `after` to get what follows.")
    more: bool = Field(description="Whether more is there already.")


class LogCursor(BaseModel):
    after: int = Field(0, ge=0, lt=2**63)


class EvalIn(Document):
    value: Text
    plan_time: PlanTime = None
    timezone: str = "UTC"


class EvalOut(BaseModel):
    value: str


class TriggerIn(Document):
    plan_time: PlanTime = None
    params: dict[str, Text] = {}


class RerunIn(Document):
    only_failed: bool = False
    version: Literal["original", "latest"] = "original"
    repeat_all: bool = Field(default=False, description="Also rerun tasks that are not repeatable.")


class Created(BaseModel):
    id: int


class RunFilter(Page):
    workflow: str | None = None
    state: State | None = None
    trigger: Trigger | None = None


def _local(moment: datetime | None, run: Run) -> str | None:
    return moment.astimezone(ZoneInfo(run.timezone)).isoformat() if moment else None


Moment = Annotated[str | None, Field(json_schema_extra={"format": "date-time"})]


class RunOut(BaseModel):
    id: int
    workflow: str
    state: State
    trigger: Trigger
    plan_time: Moment
    business_date: date
    created_at: Moment
    finished_at: Moment

    @classmethod
    def of(cls, run: Run) -> "RunOut":
        return cls(
            id=run.pk,
            workflow=run.workflow.name,
            state=State(run.state),
            trigger=Trigger(run.trigger),
            plan_time=_local(run.plan_time, run),
            business_date=run.business_date,
            created_at=_local(run.created_at, run),
            finished_at=_local(run.finished_at, run),
        )


class InstanceOut(BaseModel):
    id: int
    run: int
    workflow: str
    task: str
    state: State
    dry_run: bool
    attempts: int
    plan_time: Moment
    business_date: date
    started_at: Moment
    finished_at: Moment

    @classmethod
    def of(cls, instance: Instance, run: Run) -> "InstanceOut":
        return cls(
            id=instance.pk,
            run=run.pk,
            workflow=run.workflow.name,
            task=instance.name,
            state=State(instance.state),
            dry_run=instance.dry_run,
            attempts=instance.tries,
            plan_time=_local(run.plan_time, run),
            business_date=run.business_date,
            started_at=_local(instance.started_at, run),
            finished_at=_local(instance.finished_at, run),
        )


class ResultOut(BaseModel):
    columns: list[str]
    types: list[str]
    rows: list[list[Any]]
    truncated: bool
    note: str
    statement: int = 0
    figure: str = ""


class ShadowedOut(BaseModel):
    source: Source
    value: str | None


class ParameterOut(BaseModel):
    name: str
    value: str | None
    source: Source
    expression: str | None
    shadowed: list[ShadowedOut]
    type: str
    steps: list[tuple[str, str]]
    set_by: str
    set_at: str


class InstanceDetail(InstanceOut):
    """The rest is of the newest attempt."""

    child_run: int | None = None
    script: str = ""
    error: str = ""
    outputs: dict[str, str] = {}
    results: list[ResultOut] = []
    params: list[ParameterOut] = []
    log_expired_at: datetime | None = None
    results_expired_at: datetime | None = None
