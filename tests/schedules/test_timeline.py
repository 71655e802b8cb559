import random
from datetime import timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from apps.studio.schedules.schedule import parse_schedule
from apps.studio.schedules.timeline import Tick, Timeline
from tests.schedules.helpers import NEW_YORK, at, shown, submitted

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
CLOCK_CHANGES = {
    NEW_YORK: ("2024-03-10", "2024-11-03"),
    "Australia/Lord_Howe": ("2024-04-07", "2024-10-06"),
    "America/Havana": ("2024-03-10", "2024-11-03"),
    "America/Santiago": ("2024-04-07", "2024-09-08"),
    "America/Nuuk": ("2024-03-31", "2024-10-27"),
    "Pacific/Chatham": ("2024-04-07", "2024-09-29"),
}


@pytest.mark.parametrize(
    ("cron", "day", "times"),
    [
        ("30 2 * * *", "2024-03-10", ["03:00 EDT"]),
        ("30 1 * * *", "2024-11-03", ["01:30 EDT"]),
        ("30 2,14 * * *", "2024-03-10", ["03:00 EDT", "14:30 EDT"]),
        ("30 1,14 * * *", "2024-11-03", ["01:30 EDT", "14:30 EST"]),
        ("30 1-3 * * *", "2024-03-10", ["01:30 EST", "03:30 EDT"]),
        ("30 1-3 * * *", "2024-11-03", ["01:30 EDT", "01:30 EST", "02:30 EST", "03:30 EST"]),
        ("*/30 1 * * *", "2024-11-03", ["01:00 EDT", "01:30 EDT", "01:00 EST", "01:30 EST"]),
        ("*/30 2 * * *", "2024-03-10", ["03:00 EDT"]),
    ],
)
def test_clock_changes(cron, day, times):
    ticks = submitted(cron, NEW_YORK).ticks(at(day, NEW_YORK), at(f"{day} 23:59", NEW_YORK))
    assert shown(ticks, NEW_YORK, "%H:%M %Z") == times


@pytest.mark.parametrize(
    ("zone", "day"), [(zone, day) for zone, days in CLOCK_CHANGES.items() for day in days]
)
def test_against_watching_the_clock(zone, day):
    start = at(day, zone) - 2 * DAY
    real = [start + MINUTE * n for n in range(4 * 1440)]
    walls = [moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for moment in real]

    def check(cron, expected):
        timeline = submitted(cron, zone)
        ticks = list(timeline.ticks(real[0], real[-1]))
        assert [tick.plan_time for tick in ticks] == expected, cron
        for earlier, later in pairwise(ticks):
            assert earlier.period < later.period
            assert timeline.previous_before(later.plan_time) == earlier
            assert timeline.tick_at(later.plan_time.astimezone(ZoneInfo(zone))) == later

    for hour in (0, 1, 2, 3, 23):
        for minute in (0, 15, 30, 50):
            first = walls[0].replace(hour=hour, minute=minute)
            due = [first + DAY * n for n in range(5) if walls[0] < first + DAY * n <= walls[-1]]
            # A fixed time runs when the clock first reaches it.
            reached = [next(t for t, w in zip(real, walls, strict=True) if w >= d) for d in due]
            check(f"{minute} {hour} * * *", reached)
    for step in (1, 15, 30):
        matching = [t for t, wall in zip(real, walls, strict=True) if wall.minute % step == 0]
        check(f"*/{step} * * * *", matching[1:] if matching[0] == start else matching)
    for minute in (0, 20, 45):
        ticks = submitted(f"{minute} * * * *", zone).ticks(real[0], real[-1])
        gaps = {(b.plan_time - a.plan_time) / MINUTE for a, b in pairwise(ticks)}
        assert gaps == {60} or (zone == "Australia/Lord_Howe" and max(gaps) <= 90)


@pytest.mark.parametrize(
    ("old", "new", "now", "expected"),
    [
        ("0 2 * * *", "0 10 * * *", "01:00", ["01-05 10:00", "01-06 10:00"]),
        ("0 2 * * *", "0 10 * * *", "02:00", ["01-05 02:00", "01-06 10:00"]),
        ("0 10 * * *", "0 2 * * *", "01:00", ["01-05 02:00", "01-06 02:00"]),
        ("0 10 * * *", "0 2 * * *", "05:00", ["01-05 10:00", "01-06 02:00"]),
        ("0 10 * * *", "0 0 * * *", "05:00", ["01-05 10:00", "01-06 00:00"]),
        ("0 10 * * *", None, "05:00", []),
        (None, "0 2 * * *", "05:00", ["01-06 02:00"]),
        ("0 1,9 * * *", "0 8 * * *", "05:00", ["01-05 01:00", "01-05 08:00", "01-06 08:00"]),
        ("0 8 * * *", "0 1,13 * * *", "05:00", ["01-05 13:00", "01-06 01:00"]),
    ],
)
def test_changing_the_schedule(old, new, now, expected):
    timeline = submitted(old).changed(new and parse_schedule(new), "UTC", at(f"2024-01-05 {now}"))
    assert shown(timeline.ticks(at("2024-01-04 23:59"), at("2024-01-06 12:00"))) == expected


def test_unchanged_timing_and_changing_back():
    timeline, now = submitted("0 10 * * *"), at("2024-01-05 05:00")
    same = parse_schedule({"cron": "0 10 * * *", "values": {"region": "east"}})
    assert timeline.changed(same, "UTC", now) is timeline
    moved = timeline.changed(parse_schedule("0 2 * * *"), "UTC", now)
    assert moved.era_at(at("2024-01-05 10:00")) == timeline.eras[0]
    assert moved.changed(same, "UTC", now + MINUTE) == timeline


def test_manual_runs_stand_for_slots():
    timeline = submitted("0 2 * * *", since="2024-01-05")
    past = at("2023-06-01 02:00")
    assert timeline.tick_at(past) == Tick(past, "2023-06-01")
    assert timeline.tick_at(past + MINUTE) is None
    assert timeline.next_after(past).period == "2024-01-05"
    assert timeline.era_at(past) is None
    assert submitted(None, NEW_YORK).tick_at(at("2019-01-05", NEW_YORK)).period == "2019-01-05"
    assert submitted("0 * * * *").tick_at(past).period == "2023-06-01T02:00Z"


@pytest.mark.parametrize("only_daily", [True, False])
def test_random_changes_repeat_nothing_and_keep_the_past(only_daily):
    zones = [*CLOCK_CHANGES, "Asia/Shanghai", "America/Los_Angeles", "UTC"]
    for seed in range(200):
        rng, timeline = random.Random(seed), Timeline()
        start = now = at(rng.choice(["2024-03-06", "2024-03-27", "2024-10-24"]))
        zone = rng.choice(zones)
        for _ in range(10):
            zone = rng.choice(zones) if rng.random() < 0.4 else zone
            cron = f"{rng.choice([0, 30])} {rng.randrange(24)} * * *"
            if not only_daily:
                cron = rng.choice([cron, cron, None, "0 */5 * * *", "0 3 * * MON,THU"])
            before = list(timeline.ticks(start, now))
            timeline = timeline.changed(cron and parse_schedule(cron), zone, now)
            assert list(timeline.ticks(start, now)) == before
            now += MINUTE * 30 * rng.randrange(rng.choice([4, 80]))
        assert Timeline.model_validate_json(timeline.model_dump_json()) == timeline
        ticks = list(timeline.ticks(start - 3 * DAY, now + 5 * DAY, before_first_submit=True))
        assert len({tick.period for tick in ticks}) == len(ticks), seed
        assert all(a.plan_time < b.plan_time for a, b in pairwise(ticks)), seed
        if only_daily:
            days = [tick.day for tick in timeline.ticks(start, now + 5 * DAY)]
            assert {b - a for a, b in pairwise(days)} == {DAY}, seed
