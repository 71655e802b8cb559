"""A workflow's schedule, in every form that it can take."""

from datetime import date, datetime, time
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from apps.errors import Problem, Refused
from apps.studio.schedules import fields
from apps.studio.schedules.clock import (
    END_OF_TIME,
    FIRST_DAY,
    LAST_DAY,
    Pattern,
    Rate,
    firings,
    rate_of,
)
from apps.studio.schedules.cron import clean_cron, read_cron
from apps.studio.schedules.fields import FieldError
from apps.studio.schedules.words import schedule_words

Kind = Literal["minutes", "hours", "daily", "weekly", "monthly", "cron"]
TimeOfDay = Annotated[time, BeforeValidator(fields.read_time)]
Day = Annotated[date, BeforeValidator(fields.read_date)]

_FIELDS_OF_KIND = {
    "minutes": ("every", "window_start", "window_end"),
    "hours": ("every", "window_start", "window_end"),
    "daily": ("at",),
    "weekly": ("weekdays", "at"),
    "monthly": ("days", "at"),
    "cron": ("cron",),
}
_EXAMPLES = {"every": "5", "weekdays": "[1, 5]", "days": "[1, last]", "cron": "'0 2 * * *'"}


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Annotated[Kind, BeforeValidator(fields.plain)]
    every: Annotated[int, BeforeValidator(fields.read_every)] | None = None
    window_start: TimeOfDay = time(0, 0)
    window_end: TimeOfDay = time(23, 59)
    at: TimeOfDay = time(0, 0)
    weekdays: Annotated[tuple[int, ...], BeforeValidator(fields.read_weekdays)] = ()
    days: Annotated[tuple[int | Literal["last"], ...], BeforeValidator(fields.read_days)] = ()
    cron: Annotated[str, BeforeValidator(lambda typed: clean_cron(str(typed)))] = ""
    valid_from: Day | None = None
    valid_until: Day | None = None
    values: dict[str, Annotated[str, BeforeValidator(fields.read_value)]] = Field(
        default_factory=dict
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_typed(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"kind": "cron", "cron": data}
        if not isinstance(data, dict):
            return data
        given = fields.without_blanks(data)
        return {"kind": "cron", **given} if "cron" in given else given

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        own = _FIELDS_OF_KIND[self.kind]
        if own[0] in _EXAMPLES and not getattr(self, own[0]):
            raise FieldError(
                own[0],
                _("A schedule of kind '{kind}' needs '{name}'. Give it, such as {example}.").format(
                    kind=self.kind, name=own[0], example=_EXAMPLES[own[0]]
                ),
            )
        for kind, names in _FIELDS_OF_KIND.items():
            for name in names:
                if name not in own and getattr(self, name) != Schedule.model_fields[name].default:
                    raise FieldError(
                        name,
                        _(
                            "A schedule of kind '{kind}' does not use '{name}' ({value}). "
                            "Remove it, or choose the kind '{other}'."
                        ).format(kind=self.kind, name=name, value=getattr(self, name), other=kind),
                    )
        if self._step > 1440:
            unit = _("hours") if self.kind == "hours" else _("minutes")
            raise FieldError(
                "every",
                _(
                    "Every {every} {unit} is longer than a day, and the count starts "
                    "again each day. Use a shorter interval, or a weekly or monthly "
                    "schedule."
                ).format(every=self.every, unit=unit),
            )
        if self.window_start > self.window_end:
            raise FieldError(
                "window_end",
                _(
                    "The window ends at {window_end:%H:%M}, before it starts at "
                    "{window_start:%H:%M}. Swap them, or cross midnight with a cron such "
                    "as '0 22-23,0-6 * * *'."
                ).format(window_end=self.window_end, window_start=self.window_start),
            )
        if self.valid_from and self.valid_until and self.valid_from > self.valid_until:
            raise FieldError(
                "valid_until",
                _(
                    "The schedule never fires: it is valid until {valid_until}, before it"
                    " starts on {valid_from}. Swap the dates."
                ).format(valid_until=self.valid_until, valid_from=self.valid_from),
            )
        return self

    def __hash__(self) -> int:
        return hash((self.kind, self.every, self.at, self.cron, self.weekdays, self.days))

    @property
    def _step(self) -> int:
        return (self.every or 0) * (60 if self.kind == "hours" else 1)

    @property
    def pattern(self) -> Pattern:
        return _pattern(self)

    @property
    def rate(self) -> Rate:
        return self.pattern.rate

    @property
    def words(self) -> str:
        return schedule_words(self)


@lru_cache(maxsize=4096)
def _pattern(schedule: Schedule) -> Pattern:
    days = ",".join("L" if day == "last" else str(day) for day in schedule.days)
    day_fields = f"{days or '*'} * {','.join(map(str, schedule.weekdays)) or '*'}"
    if schedule.cron:
        cron = read_cron(schedule.cron)
        minutes = frozenset(hour * 60 + minute for hour in cron.hours for minute in cron.minutes)
        day_fields = schedule.cron.split(maxsplit=2)[2]
    elif schedule.every:
        start, end = _minute(schedule.window_start), _minute(schedule.window_end)
        minutes = frozenset(range(start, end + 1, schedule._step))
    else:
        minutes = frozenset({_minute(schedule.at)})
    pattern = Pattern(minutes, rate_of(minutes), day_fields)
    return pattern.between(schedule.valid_from, schedule.valid_until)


def _minute(at: time) -> int:
    return at.hour * 60 + at.minute


def parse_schedule(data: str | dict[str, Any]) -> Schedule:
    """A string is a cron."""
    return fields.validated(Schedule, data)


def check_fires(schedule: Schedule, timezone: str, now: datetime) -> None:
    if next(firings(schedule.pattern, timezone, now, END_OF_TIME), None):
        return
    if not any(
        Pattern(frozenset(), "daily", schedule.pattern.day_fields).days(FIRST_DAY, LAST_DAY)
    ):
        name, cause = (
            "cron",
            _("no date matches '{cron}'. Change its day or weekday").format(cron=schedule.cron),
        )
    elif schedule.valid_until:
        name = "valid_until"
        cause = _("it has no time left by {valid_until}. Move that date later, or clear it").format(
            valid_until=schedule.valid_until
        )
    else:
        name, cause = (
            "valid_from",
            _("{valid_from} is too far off. Choose an earlier date").format(
                valid_from=schedule.valid_from
            ),
        )
    raise Refused(Problem(_("The schedule never fires: {cause}.").format(cause=cause), name=name))
