"""A year in New York, with two schedulers. The expected slots come from zoneinfo alone.

The hourly workflow runs on Sunday nights, when clocks change.
"""

from datetime import UTC, date, datetime, time, timedelta
from random import Random
from zoneinfo import ZoneInfo

from apps.runs.models import Attempt, Gap, Run
from tests.engine import flow, noop
from tests.runs.threads import together

ZONE = ZoneInfo("America/New_York")
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
START = datetime(2024, 1, 1, 0, 30, tzinfo=ZONE).astimezone(UTC)
END = datetime(2025, 1, 1, 12, tzinfo=ZONE).astimezone(UTC)
SPRING, AUTUMN = date(2024, 3, 10), date(2024, 11, 3)


def day_of(moment):
    return moment.astimezone(ZONE).date()


def at(day, hour, minute=0):
    return datetime.combine(day, time(hour, minute), ZONE).astimezone(UTC)


def expected_slots():
    days = [date(2024, 1, 1) + count * DAY for count in range(367)]
    hours = [
        (START + HOUR / 2 + n * HOUR).astimezone(ZONE) for n in range((END - START) // HOUR + 1)
    ]
    wanted = [h for h in hours if h.isoweekday() == 7 and h.hour in (1, 2, 3)]
    return {
        "hourly": [hour.astimezone(UTC) for hour in wanted],
        "daily": [at(day, 3) if day == SPRING else at(day, 2, 30) for day in days],
        "monthly": [at(day, 1, 30) for day in days if day.day == 1],
    }


def expected_windows(slots):
    hourly, daily, monthly = slots.values()
    for before, now in zip([START, *daily], daily, strict=False):
        today = at(day_of(now), 0)
        hours = [h for h in hourly if at(day_of(now) - DAY, 0) <= h < today]
        hours += [h for h in hourly if today <= h < at(day_of(now) + DAY, 0)][:1]
        hours = hours or [h for h in hourly if h < today][-1:]
        months = [m for m in monthly if m <= before][-1:]
        yield ("daily", now), {("hourly", h) for h in hours} | {("monthly", m) for m in months}
    for before, now in zip([START - DAY, *monthly], monthly, strict=False):
        days = [d for d in daily if day_of(before) < day_of(d) <= day_of(now)]
        yield ("monthly", now), {("daily", d) for d in days}
    for before, now in zip([START - DAY, *hourly], hourly, strict=False):
        last_day = [("daily", d) for d in daily if d <= before][-1:]
        yield ("hourly", now), {("hourly", before), *last_day} if before > START else set()


def test_every_slot_runs_once_after_its_whole_window(engine, clock, no_errors_logged):
    clock.traveller.move_to(START)
    last_hour, last_day, last_month = (
        {"task": f"{name}.t", "period": "previous", "window": "latest"}
        for name in ("hourly", "daily", "monthly")
    )
    engine.apply(
        flow("hourly", noop("t", after=[last_hour, last_day]), schedule="0 1-3 * * 0"),
        flow("daily", noop("t", after=["hourly.t", last_month]), schedule="30 2 * * *"),
        flow("monthly", noop("t", after=["daily.t"]), schedule="30 1 1 * *"),
        timezone=ZONE.key,
    )
    rng = Random(0)
    big_steps = [START + DAY * (day + rng.random()) for day in range(0, 366, 7)]
    small_steps = [at(day, 0) + n * HOUR / 2 for day in (SPRING, AUTUMN) for n in range(10)]
    for now in sorted([*big_steps, *small_steps, END]):
        clock.traveller.move_to(now)
        together(engine.schedule, engine.schedule)
        assert not Run.objects.filter(plan_time__gt=now).exists()
        engine.work()

    slots = expected_slots()
    assert {name: [run.plan_time for run in engine.scheduled(name)] for name in slots} == slots
    nights = [[h for h in slots["hourly"] if at(d, 1) <= h <= at(d, 3)] for d in (SPRING, AUTUMN)]
    assert list(map(len, nights)) == [2, 4]
    assert set(Run.objects.values_list("state", flat=True)) == {"succeeded"}
    assert not Gap.objects.exists()

    attempts = Attempt.objects.select_related("instance__run__workflow").in_bulk()
    slot_of = {
        pk: (a.instance.run.workflow.name, a.instance.run.plan_time) for pk, a in attempts.items()
    }
    assert len(attempts) == Run.objects.count()
    used = {
        slot_of[pk]: {slot_of[up] for up in a.upstream_attempt_ids} for pk, a in attempts.items()
    }
    assert used == dict(expected_windows(slots))
    assert all(up < pk for pk, attempt in attempts.items() for up in attempt.upstream_attempt_ids)
