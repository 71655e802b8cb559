"""Which upstream slots an instance waits for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from heapq import merge
from itertools import groupby, islice
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from apps.errors import Problem, Refused
from apps.languages import listed
from apps.studio.schedules import fields
from apps.studio.schedules.clock import DAY, INSTANT, day_start, local_day
from apps.studio.schedules.fields import FieldError
from apps.studio.schedules.offsets import clean_offset, read_offset
from apps.studio.schedules.schedule import Schedule
from apps.studio.schedules.timeline import UNSCHEDULED, Era, Tick, Timeline

MAX_SLOTS = 150_000  # A quarter of minutely slots.
MAX_SPAN_DAYS = 1100

WindowKind = Literal["default", "same_day", "latest", "offsets", "periods"]
OffsetText = Annotated[str, BeforeValidator(clean_offset)]


class Window(BaseModel):
    """With offsets, `start` is included and `end` is not: -1d to 0d is all of yesterday."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: WindowKind = "default"
    start: OffsetText | None = None
    end: OffsetText | None = None
    # What metrics need: the default window, and the earlier business dates of these periods.
    periods: tuple[Literal["7d", "30d", "mtd"], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _accept_typed(cls, data: Any) -> Any:
        data = {"kind": data} if isinstance(data, str) else data
        if not isinstance(data, dict):
            return data
        given = fields.without_blanks(data)
        kind = given.get("kind", "offsets" if given.keys() & {"start", "end"} else "default")
        return {**given, "kind": "_".join(fields.plain(kind).replace("-", " ").split())}

    @model_validator(mode="after")
    def _check_offsets(self) -> Self:
        if self.kind != "offsets":
            if self.start or self.end:
                raise FieldError(
                    "kind",
                    _("A '{kind}' window has no offsets. Remove them, or use 'offsets'.").format(
                        kind=self.kind
                    ),
                )
            return self
        if not (self.start and self.end):
            raise FieldError(
                "end" if self.start else "start",
                _("The window needs a start and an end. For all of yesterday, use -1d and 0d."),
            )
        span = read_offset(self.end).rough_days - read_offset(self.start).rough_days
        if span <= 0:
            raise FieldError(
                "end",
                _(
                    "The window from {start} to {end} is empty, as its end is not "
                    "included. Make the end later: -1d to 0d is all of yesterday."
                ).format(start=self.start, end=self.end),
            )
        if span > MAX_SPAN_DAYS:
            raise FieldError(
                "start",
                _(
                    "The window from {start} to {end} is longer than {most:,} days. Shorten it."
                ).format(start=self.start, end=self.end, most=MAX_SPAN_DAYS),
            )
        return self


DEFAULT_WINDOW = Window()


def parse_window(data: str | dict[str, Any]) -> Window:
    """A string is a kind."""
    return fields.validated(Window, data)


@dataclass(frozen=True, slots=True)
class _Place:
    """A downstream slot, in its own zone."""

    plan_time: datetime
    day: date
    daily: bool
    era: Era

    def start_of(self, day: date) -> datetime:
        return day_start(day, self.era.timezone)


def _place(timeline: Timeline, plan_time: datetime) -> _Place:
    era = timeline.era_for(plan_time) or Era(since=plan_time, schedule=None, timezone="UTC")
    tick = timeline.tick_at(plan_time)
    day = (tick and tick.day) or local_day(plan_time, era.timezone)
    return _Place(plan_time, day, (era.schedule or UNSCHEDULED).rate == "daily", era)


def _place_before(timeline: Timeline, place: _Place) -> _Place:
    if place.era.schedule and (tick := timeline.previous_before(place.plan_time)):
        return _place(timeline, tick.plan_time)
    # The very first slot looks back as if its own schedule had always been in force.
    always = (place.era.schedule or UNSCHEDULED).model_copy(update={"valid_from": None})
    timeline = Timeline().changed(always, place.era.timezone, place.plan_time)
    tick = timeline.previous_before(place.plan_time, before_first_submit=True)
    return _place(timeline, tick.plan_time) if tick else place


@dataclass(frozen=True, slots=True)
class _Upstream:
    timeline: Timeline
    before_first_submit: bool
    seen_from: str

    def between(self, start: datetime, end: datetime, only_daily: bool = False) -> Iterator[Tick]:
        """Start included, end not."""
        for tick in self.timeline.ticks(
            start - INSTANT,
            end,
            before_first_submit=self.before_first_submit,
            only_daily=only_daily,
        ):
            at = tick.plan_time
            if at in (start, end) and self._carried_over_midnight(tick):
                at -= INSTANT
            if start <= at < end:
                yield tick

    def latest_before(self, end: datetime) -> list[Tick]:
        tick = self.timeline.previous_before(end, before_first_submit=self.before_first_submit)
        return [tick] if tick else []

    def _carried_over_midnight(self, tick: Tick) -> bool:
        """A slot in a gap that ends at midnight still belongs to the day before."""
        era = self.timeline.era_for(tick.plan_time)
        same_zone = era is not None and era.timezone == self.seen_from
        return same_zone and tick.day == local_day(tick.plan_time, self.seen_from) - DAY


def needed_slots(
    *,
    downstream: Timeline,
    upstream: Timeline,
    plan_time: datetime,
    window: Window = DEFAULT_WINDOW,
    previous: bool = False,
    before_first_submit: bool = False,
) -> list[Tick]:
    """The upstream slots, oldest first, that the downstream's instance at `plan_time` waits for."""
    place = _place(downstream, plan_time.astimezone(UTC))
    if previous:
        place = _place_before(downstream, place)
    timezone = place.era.timezone
    source = _Upstream(upstream, before_first_submit, timezone)
    if window.kind == "latest":
        return source.latest_before(place.plan_time + INSTANT)
    end = place.start_of(place.day + DAY)
    if window.start and window.end:
        end = read_offset(window.end).from_start_of(place.day, timezone)
        slots = source.between(read_offset(window.start).from_start_of(place.day, timezone), end)
    elif window.kind == "same_day":
        slots = source.between(place.start_of(place.day), end)
    elif place.daily:
        slots = _since_last_day(source, place, _place_before(downstream, place))
    else:
        end = place.plan_time + INSTANT
        slots = _since_last_time(source, place, _place_before(downstream, place))
    if window.kind == "periods":
        days = max((_days_before(period, place.day - DAY) for period in window.periods), default=0)
        earlier = source.between(place.start_of(place.day - days * DAY), place.start_of(place.day))
        slots = (tick for tick, _same in groupby(merge(earlier, slots)))
    needed = list(islice(slots, MAX_SLOTS + 1))
    if len(needed) > MAX_SLOTS:
        message = _(
            "The window for {day} holds more than {most:,} upstream slots. Choose a "
            "shorter window, or the latest slot only."
        ).format(day=place.day, most=MAX_SLOTS)
        raise Refused(Problem(message, name="window"))
    return needed or source.latest_before(end)


def _days_before(period: str, business_date: date) -> int:
    return (business_date.day if period == "mtd" else int(period.removesuffix("d"))) - 1


# The upstream's rate can change inside a window, so each slot is judged by its own.


def _since_last_day(source: _Upstream, place: _Place, last: _Place) -> Iterator[Tick]:
    today, tomorrow = place.start_of(place.day), place.start_of(place.day + DAY)
    # The last slot's day is taken in its own zone, so that a change of zone leaves no hole.
    start = min(last.start_of(last.day), place.start_of(place.day - DAY))
    days_from = min(last.start_of(last.day + DAY), today)
    times = (tick for tick in source.between(start, today) if not tick.day)
    yield from merge(times, source.between(days_from, today, only_daily=True))
    for index, tick in enumerate(source.between(today, tomorrow)):
        if index == 0 or tick.day:
            yield tick


def _since_last_time(source: _Upstream, place: _Place, last: _Place) -> Iterator[Tick]:
    today, tomorrow = place.start_of(place.day), place.start_of(place.day + DAY)
    recent = source.between(last.plan_time + INSTANT, place.plan_time + INSTANT)
    days = source.between(today, tomorrow, only_daily=True)
    return merge((tick for tick in recent if not tick.day), days)


def previous_slot(
    timeline: Timeline, plan_time: datetime, *, before_first_submit: bool = False
) -> Tick | None:
    """What a task that depends on itself waits for. Its very first slot waits for nothing."""
    return timeline.previous_before(plan_time, before_first_submit=before_first_submit)


_DEFAULT_WORDS = {
    (True, True): gettext_lazy(
        "every slot after the day of its previous slot, through its plan day"
    ),
    (True, False): (
        gettext_lazy(
            "every slot from the day of its previous slot through the first slot of its plan day"
        )
    ),
    (False, True): gettext_lazy("the slot of its plan day, even a later one"),
    (False, False): gettext_lazy("every slot after its previous slot, through its plan time"),
}


def describe_window(
    *,
    downstream: Schedule | None,
    upstream: Schedule | None,
    window: Window = DEFAULT_WINDOW,
    previous: bool = False,
) -> str:
    """Words that follow "Waits for"."""
    own, other = downstream or UNSCHEDULED, upstream or UNSCHEDULED
    daily, upstream_daily = own.rate == "daily", other.rate == "daily"
    every_day = daily and own.pattern.day_fields == "* * *"
    day = _("the plan day")
    if previous:
        day = _("the day before") if every_day else _("the previous slot's plan day")
    if window.kind == "periods":
        spans = {
            "7d": _("the last 7 days"),
            "30d": _("the last 30 days"),
            "mtd": _("the month so far"),
        }
        words = _("every slot of {periods}, through its business date")
        return words.format(periods=listed(spans[period] for period in window.periods))
    if window.kind == "latest":
        moment = _("the previous slot's plan time") if previous else _("the plan time")
        return _("the latest slot at or before {moment}").format(moment=moment)
    if window.kind == "offsets":
        words = _(
            "every slot from {start} up to but not including {end}, counted from the start of {day}"
        ).format(start=window.start, end=window.end, day=day)
    elif window.kind == "same_day" or (every_day and upstream_daily):
        words = (
            _("the slot of {day}").format(day=day)
            if upstream_daily
            else _("every slot of {day}").format(day=day)
        )
    elif every_day and not previous:
        words = _("every slot of the day before, and the first slot of the plan day")
    else:
        words = str(_DEFAULT_WORDS[daily, upstream_daily])
        if previous:
            words = _("what its previous slot waits for: {words}").format(words=words)
    if other.pattern.day_fields != "* * *":
        words = _("{words} (if there is none, the latest earlier slot)").format(words=words)
    return words
