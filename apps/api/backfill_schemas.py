"""What the calls about backfills take and give."""

from datetime import date, time
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, WrapValidator, create_model, model_validator
from pydantic_core import ValidationError

from apps.api.backfill_warnings import warnings_of
from apps.api.schemas import Moment, Text, local
from apps.backfills.models import Backfill
from apps.backfills.preview import Preview
from apps.backfills.progress import held_dates
from apps.backfills.request import MAX_LEVELS, MAX_OUTPUT_NAMES, Dates, Request
from apps.documents import Document
from apps.runs.models import State
from apps.studio.schedules.fields import read_days, read_time, read_weekdays
from apps.studio.task_names import TaskName

# The form's choices that a call spells as the form does.
OPTIONS = {
    name: (field.annotation, field)
    for name, field in Request.model_fields.items()
    if name not in ("selection", "dates", "start_at", "values", "stale_unticked")
}
Options = create_model("Options", __base__=Document, **OPTIONS)  # type: ignore[call-overload]

Named = Annotated[
    TaskName,
    BeforeValidator(
        lambda name: {"task": name.strip()} if isinstance(name, str) else name,
        json_schema_input_type=str | TaskName,
    ),
]
Names = Annotated[list[str], Field(max_length=MAX_OUTPUT_NAMES)]
Tasks = Annotated[list[Named], Field(max_length=MAX_OUTPUT_NAMES)]


class DatesIn(Document):
    first: Text = Field("", alias="from")
    last: Text = Field("", alias="to")
    weekdays: Annotated[tuple[int, ...], BeforeValidator(read_weekdays)] | None = None
    month_days: Annotated[tuple[int | Literal["last"], ...], BeforeValidator(read_days)] | None = (
        None
    )
    pasted: Text | list[Text] | None = Field(None, alias="list")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        has_range = bool(self.first or self.last)
        rules = sum(rule is not None for rule in (self.weekdays, self.month_days, self.pasted))
        if rules > 1 or has_range == (self.pasted is not None):
            raise ValueError("Give a list, or from and to, alone or with weekdays or month_days")
        return self

    def on(self, basis: str) -> Dates:
        fields: dict[str, object] = {"first": self.first, "last": self.last, "basis": basis}
        if self.pasted is not None:
            text = self.pasted if isinstance(self.pasted, str) else "\n".join(self.pasted)
            fields |= {"kind": "list", "text": text}
        for kind, days in (("weekdays", self.weekdays), ("month_days", self.month_days)):
            if days is not None:
                fields |= {"kind": kind, kind: days}
        return Dates.checked(fields)


class Bulk(Document):
    """Exactly one of these."""

    projects: Names = []
    outputs: Names = []
    children: Tasks = []
    ends: Tasks = []

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(bool(chosen) for _, chosen in self) != 1:
            raise ValueError("Choose one way")
        return self


def _downstream(value: object, validate: Any) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f'Give 0 to {MAX_LEVELS} levels, "all", or one of {{projects, outputs, children, '
            f"ends}} with a list of 1 to {MAX_OUTPUT_NAMES:,} names"
        ) from None


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("A number is needed")
    return value


Levels = Annotated[int, Field(ge=0, le=MAX_LEVELS), BeforeValidator(_no_boolean)]


class BackfillIn(Options):  # type: ignore[misc,valid-type]
    task: Named | None = Field(None, description="`workflow.task`.")
    workflow: str | None = Field(None, description="A whole workflow, instead of `task`.")
    downstream: Annotated[Levels | Literal["all"] | Bulk | None, WrapValidator(_downstream)] = None
    exclude: Names = Field([], description="Output names.")
    add: Tasks = Field([], description="More tasks, such as the producer of a variable.")
    leave_out_paused: bool = True
    dates: DatesIn
    basis: Literal["business", "plan"] = "business"
    time_from: Annotated[time, BeforeValidator(read_time)] = time(0, 0)
    time_to: Annotated[time, BeforeValidator(read_time)] = time(23, 59)
    start_at: str | None = Field(None, description="Without an offset, in the project's zone.")
    params: dict[str, Text] = {}
    add_stale_slots: bool = Field(True, description="Downstream slots outside the dates.")
    key: str = Field("", description="Sent again, it gives the same backfill, not a second one.")
    preview: bool = False
    fields: Names | None = Field(
        None, description="Of a logical table. Those that must go with them are added."
    )
    one_instance: bool = Field(False, description="For all the dates of an event fact table.")
    overwrite_history: bool = Field(
        False, description="Confirms today's rows in past partitions, if the preview warns of it."
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_left_out(cls, body: object) -> object:
        return {k: v for k, v in body.items() if v is not None} if isinstance(body, dict) else body


class PreviewOut(BaseModel):
    groups: list[list[date]]
    instance_count: int
    tasks: list[str]
    fields: list[str] = Field(description="Of a logical table; none if it is written whole.")
    not_due: list[date] = Field(description="Business dates with slots that are left out.")
    estimated_seconds: float | None
    warnings: list[str]

    @classmethod
    def of(cls, preview: Preview) -> "PreviewOut":
        layout = preview.layout
        tasks = layout.selected.tasks
        spared = set(layout.not_repeatable_ids)
        return cls(
            groups=[list(group) for group in layout.groups],
            instance_count=layout.instance_count,
            tasks=[task.full_name for task in tasks.values() if task.id not in spared],
            fields=list(layout.blueprint.fields),
            not_due=[late.business_date for late in layout.not_due],
            estimated_seconds=preview.estimate.seconds if preview.estimate else None,
            warnings=list(warnings_of(preview)),
        )


class BackfillOut(BaseModel):
    id: int
    name: str
    state: State
    first_date: date
    last_date: date
    date_count: int
    task_count: int
    instance_count: int = Field(description="With those that are not made yet.")
    held_at: list[date] = Field(description="Business dates whose failures hold their groups.")
    created_at: Moment
    start_at: Moment
    finished_at: Moment

    @classmethod
    def of(cls, backfill: Backfill) -> "BackfillOut":
        zone = backfill.project.timezone
        return cls(
            id=backfill.pk,
            name=backfill.name,
            state=State(backfill.state),
            first_date=backfill.first_date,
            last_date=backfill.last_date,
            date_count=backfill.date_count,
            task_count=backfill.task_count,
            instance_count=backfill.instance_count,
            held_at=held_dates(backfill),
            created_at=local(backfill.created_at, zone),
            start_at=local(backfill.start_at, zone),
            finished_at=local(backfill.finished_at, zone),
        )
