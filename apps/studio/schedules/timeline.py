"""The schedules that a workflow has had, and the slots that they make."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict

from apps.studio.schedules.clock import (
    DAY,
    END_OF_TIME,
    INSTANT,
    START_OF_TIME,
    Pattern,
    day_start,
    firings,
)
from apps.studio.schedules.schedule import Schedule

UNSCHEDULED = Schedule(kind="daily")


class Tick(NamedTuple):
    """A slot. `period` is its key: the plan day if daily or slower, else the UTC minute."""

    plan_time: datetime
    period: str

    @property
    def day(self) -> date | None:
        """The plan day of a slot that is daily or slower."""
        return None if self.period.endswith("Z") else date.fromisoformat(self.period)


class Era(BaseModel):
    """Makes the slots after `since`, through the next era's `since`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    since: Annotated[AwareDatetime, AfterValidator(lambda since: since.astimezone(UTC))]
    schedule: Schedule | None
    timezone: str
    # Plan days before this one had their slot in an earlier era.
    first_day: date | None = None


class _Stretch(NamedTuple):
    pattern: Pattern
    timezone: str
    after: datetime = START_OF_TIME
    through: datetime = END_OF_TIME


def _walk(
    stretches: Sequence[_Stretch], after: datetime, through: datetime, backwards: bool = False
) -> Iterator[Tick]:
    after, through = _utc(after), _utc(through)
    for pattern, timezone, start, end in reversed(stretches) if backwards else stretches:
        daily = pattern.rate == "daily"
        for at, day in firings(pattern, timezone, max(after, start), min(through, end), backwards):
            yield Tick(at, day.isoformat() if daily else f"{at.isoformat()[:16]}Z")


def _utc(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError(f"{moment} has no time zone.")
    return moment.astimezone(UTC)


def _first_day(ticks: Iterable[Tick]) -> date | None:
    return next((tick.day for tick in ticks), None)


def _daily(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    return [stretch for stretch in stretches if stretch.pattern.rate == "daily"]


class Timeline(BaseModel):
    """With `before_first_submit`, the earliest schedule counts as always having been in force."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    eras: tuple[Era, ...] = ()

    def ticks(
        self,
        after: datetime,
        through: datetime | None = None,
        *,
        before_first_submit: bool = False,
        only_daily: bool = False,
    ) -> Iterator[Tick]:
        """The slots with after < plan time <= through, oldest first."""
        stretches = self._stretches(before_first_submit)
        return _walk(_daily(stretches) if only_daily else stretches, after, through or END_OF_TIME)

    def next_after(self, t: datetime) -> Tick | None:
        return next(self.ticks(t), None)

    def previous_before(self, t: datetime, *, before_first_submit: bool = False) -> Tick | None:
        stretches = self._stretches(before_first_submit)
        return next(_walk(stretches, START_OF_TIME, _utc(t) - INSTANT, backwards=True), None)

    def tick_at(self, plan_time: datetime) -> Tick | None:
        """The slot that a manual run at exactly this plan time stands for."""
        return next(self.runnable_ticks(_utc(plan_time) - INSTANT, plan_time), None)

    def runnable_ticks(self, after: datetime, through: datetime) -> Iterator[Tick]:
        """The slots open to manual runs and backfills, where no schedule is daily at 00:00."""
        # Time before the earliest schedule belongs to that schedule.
        first = next((i for i, era in enumerate(self.eras) if era.schedule), len(self.eras) - 1)
        eras = self.eras[first:] or (Era(since=START_OF_TIME, schedule=None, timezone="UTC"),)
        filled = (era.model_copy(update={"schedule": era.schedule or UNSCHEDULED}) for era in eras)
        return Timeline(eras=tuple(filled)).ticks(after, through, before_first_submit=True)

    def era_at(self, t: datetime) -> Era | None:
        t = _utc(t)
        begun = [era for era in self.eras if era.since <= t]
        # A slot at the very instant of a Submit was made by the era that it ended.
        if begun and begun[-1].since == t and any(self.ticks(t - INSTANT, t)):
            begun = [era for era in begun if era.since < t]
        return begun[-1] if begun else None

    def era_for(self, plan_time: datetime) -> Era | None:
        """As `era_at`, but the earliest schedule also stands for the time before it."""
        era = self.era_at(plan_time)
        first = next((each for each in self.eras if each.schedule), None)
        if first and _utc(plan_time) <= first.since:
            return first
        return era or (self.eras[-1] if self.eras else None)

    def changed(self, schedule: Schedule | None, timezone: str, now: datetime) -> "Timeline":
        """The timeline after a Submit. Slots through `now` stay as they are."""
        now = _utc(now)
        timing = schedule.model_copy(update={"values": {}}) if schedule else None
        if self._ends_with(timing, timezone):
            return self
        # The first era stays even if this host's clock is behind the one that made it.
        now = max(now, self.eras[0].since) if self.eras else now
        kept = Timeline(eras=tuple(era for era in self.eras if era.since <= now))
        if kept._ends_with(timing, timezone):
            return kept
        if timing and timing.rate == "daily":
            return kept._handed_over(timing, timezone, now)
        return kept._then(timing, timezone, now)

    def _ends_with(self, schedule: Schedule | None, timezone: str) -> bool:
        if not self.eras:
            return False
        last = self.eras[-1]
        timing = last.schedule.model_copy(update={"values": {}}) if last.schedule else None
        return (timing, last.timezone) == (schedule, timezone)

    def _then(self, schedule: Schedule | None, timezone: str, since: datetime) -> "Timeline":
        done = _first_day(_walk(_daily(self._stretches()), START_OF_TIME, since, backwards=True))
        first_day = done + DAY if done else None
        era = Era(since=since, schedule=schedule, timezone=timezone, first_day=first_day)
        return Timeline(eras=(*self.eras, era))

    def _handed_over(
        self, schedule: Schedule, timezone: str, now: datetime, may_bridge: bool = True
    ) -> "Timeline":
        """Begins a daily schedule, first letting the old one run a day that would be lost."""
        due = self.next_after(now)
        if not due or not (day := due.day):
            return self._then(schedule, timezone, now)
        that_day = _Stretch(schedule.pattern.between(day, day), timezone)
        if not any(_walk([that_day], START_OF_TIME, now)):
            return self._then(schedule, timezone, now)
        old = self.eras[-1]
        later_days = _Stretch(schedule.pattern.between(day + DAY, None), timezone)
        following = next(_walk([later_days], START_OF_TIME, END_OF_TIME), None)
        if following and following.plan_time <= due.plan_time and may_bridge and old.schedule:
            # Far to the east, each new slot comes before the old slot of the day before. One day
            # at the old zone's midnight closes the distance.
            bridged = self._then(at_midnight(old.schedule), old.timezone, due.plan_time)
            return bridged._handed_over(schedule, timezone, due.plan_time, may_bridge=False)
        tomorrow = day_start(day + DAY, old.timezone)
        begins = min(tomorrow, following.plan_time) if following else tomorrow
        return self._then(schedule, timezone, max(begins - INSTANT, due.plan_time))

    def _stretches(self, before_first_submit: bool = False) -> list[_Stretch]:
        stretches = []
        for index, era in enumerate(self.eras, 1):
            if era.schedule:
                pattern = era.schedule.pattern
                if era.first_day and pattern.rate == "daily":
                    pattern = pattern.between(era.first_day, None)
                end = self.eras[index].since if index < len(self.eras) else END_OF_TIME
                stretches.append(_Stretch(pattern, era.timezone, era.since, end))
        if before_first_submit and stretches:
            pattern, timezone, since, _ = stretches[0]
            # A time moved on the first day must not give that day two slots.
            taken = _first_day(_walk(_daily(stretches), since, END_OF_TIME))
            if taken and pattern.rate == "daily":
                pattern = pattern.between(None, taken - DAY)
            stretches.insert(0, _Stretch(pattern, timezone, through=since))
        return stretches


def at_midnight(schedule: Schedule) -> Schedule:
    cron = f"0 0 {schedule.pattern.day_fields}"
    return Schedule(
        kind="cron", cron=cron, valid_from=schedule.valid_from, valid_until=schedule.valid_until
    )


def upcoming(schedule: Schedule, timezone: str, now: datetime, count: int = 5) -> list[datetime]:
    ticks = _walk([_Stretch(schedule.pattern, timezone)], now, END_OF_TIME)
    return [tick.plan_time for tick in islice(ticks, count)]
