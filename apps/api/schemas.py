"""What the API takes and gives."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.db.models.expressions import Combinable
from pydantic import BaseModel, BeforeValidator, Field

from apps.documents import Document
from apps.params.context import business_date
from apps.params.parameter import Source
from apps.runs.models import State, Trigger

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

    def rows(
        self, objects: QuerySet[Any], columns: Sequence[str], *order: str | Combinable
    ) -> list[Any]:
        """Ids alone come from an index, so a deep page skips no whole rows."""
        ids = objects.order_by(*order).values_list("pk", flat=True)[self.offset :][: self.limit]
        page = objects.model.objects.filter(pk__in=list(ids))
        return list(page.order_by(*order).values_list(*columns))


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


def local(moment: datetime | None, zone: str) -> str | None:
    return moment.astimezone(ZoneInfo(zone)).isoformat() if moment else None


Moment = Annotated[str | None, Field(json_schema_extra={"format": "date-time"})]


class RunOut(BaseModel):
    # What `of` takes. A model for each row would cost more than the rest of the call.
    COLUMNS: ClassVar = (
        *("pk", "workflow__name", "state", "trigger"),
        *("timezone", "plan_time", "created_at", "finished_at"),
    )

    id: int
    workflow: str
    state: State
    trigger: Trigger
    plan_time: Moment
    business_date: date
    created_at: Moment
    finished_at: Moment

    @classmethod
    def of(cls, row: Sequence[Any]) -> "RunOut":
        pk, workflow, state, trigger, zone, plan_time, created_at, finished_at = row
        return cls(
            id=pk,
            workflow=workflow,
            state=state,
            trigger=trigger,
            plan_time=local(plan_time, zone),
            business_date=business_date(plan_time, zone),
            created_at=local(created_at, zone),
            finished_at=local(finished_at, zone),
        )


class InstanceOut(BaseModel):
    COLUMNS: ClassVar = (
        *("pk", "run", "run__workflow__name", "name", "state", "dry_run", "tries"),
        *("run__timezone", "run__plan_time", "started_at", "finished_at"),
    )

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
    def of(cls, row: Sequence[Any]) -> "InstanceOut":
        pk, run, workflow, task, state, dry_run, tries, zone, plan_time, started_at, ended_at = row
        return cls(
            id=pk,
            run=run,
            workflow=workflow,
            task=task,
            state=state,
            dry_run=dry_run,
            attempts=tries,
            plan_time=local(plan_time, zone),
            business_date=business_date(plan_time, zone),
            started_at=local(started_at, zone),
            finished_at=local(ended_at, zone),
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
