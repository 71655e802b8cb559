from itertools import product

import pytest

from apps.errors import Refused
from apps.studio.schedules.schedule import parse_schedule
from apps.studio.schedules.windows import describe_window, needed_slots, parse_window, previous_slot
from tests.schedules.helpers import NEW_YORK, at, shown, submitted

DAILY, LATER, MONTHLY, MONDAYS = "0 2 * * *", "0 5 * * *", "0 2 3 * *", "0 5 * * MON"
HOURLY, SIX_HOURLY = "0 * * * *", "0 */6 * * *"


def needed(downstream, upstream, plan_time, window="default", **options):
    return needed_slots(
        downstream=downstream,
        upstream=upstream,
        plan_time=at(plan_time),
        window=parse_window(window),
        **options,
    )


@pytest.mark.parametrize(
    ("down", "up", "window", "previous", "first", "last", "count"),
    [
        (DAILY, LATER, "default", False, "02-03 05:00", "02-03 05:00", 1),
        (MONTHLY, LATER, "default", False, "01-04 05:00", "02-03 05:00", 31),
        (DAILY, HOURLY, "default", False, "02-02 00:00", "02-03 00:00", 25),
        (HOURLY, LATER, "default", False, "02-03 05:00", "02-03 05:00", 1),
        (HOURLY, "*/15 * * * *", "default", False, "02-03 01:15", "02-03 02:00", 4),
        (DAILY, MONDAYS, "default", False, "01-29 05:00", "01-29 05:00", 1),
        (HOURLY, SIX_HOURLY, "default", False, "02-03 00:00", "02-03 00:00", 1),
        (DAILY, LATER, "default", True, "02-02 05:00", "02-02 05:00", 1),
        (DAILY, HOURLY, "Same day", False, "02-03 00:00", "02-03 23:00", 24),
        (DAILY, HOURLY, "latest", False, "02-03 02:00", "02-03 02:00", 1),
        (DAILY, LATER, "latest", False, "02-02 05:00", "02-02 05:00", 1),
        (DAILY, HOURLY, {"start": "-1d", "end": 0}, False, "02-02 00:00", "02-02 23:00", 24),
        (
            DAILY,
            HOURLY,
            {"start": "-1 Day + 6h", "end": "90m"},
            False,
            "02-02 06:00",
            "02-03 01:00",
            20,
        ),
        (
            DAILY,
            "* * * * *",
            {"start": "-1mon", "end": "0d"},
            False,
            "01-03 00:00",
            "02-02 23:59",
            44640,
        ),
    ],
)
def test_windows(down, up, window, previous, first, last, count):
    slots = needed(submitted(down), submitted(up), "2024-02-03 02:00", window, previous=previous)
    assert (*shown([slots[0], slots[-1]]), len(slots)) == (first, last, count)


def test_days_are_the_downstreams():
    down, up = submitted(DAILY, "Asia/Shanghai"), submitted("0 20 * * *", NEW_YORK)
    assert [slot.period for slot in needed(down, up, "2024-02-02 18:00")] == ["2024-02-02"]


def test_a_slot_carried_over_midnight_keeps_its_day():
    both = submitted("30 23 * * *", "America/Nuuk")
    for tick in both.ticks(at("2024-03-28"), at("2024-04-03")):
        assert needed_slots(downstream=both, upstream=both, plan_time=tick.plan_time) == [tick]


def test_the_first_slot_looks_back_by_its_own_schedule():
    changed = submitted(DAILY, since="2024-02-02 10:00").changed(
        parse_schedule(MONTHLY), "UTC", at("2024-02-02 11:00")
    )
    for down in (changed, submitted({"cron": MONTHLY, "valid_from": "2024-02-01"})):
        assert len(needed(down, submitted(LATER), "2024-02-03 02:00")) == 31
        assert previous_slot(down, at("2024-02-03 02:00")) is None
        assert previous_slot(down, at("2024-03-03 02:00")).period == "2024-02-03"


def test_slots_before_the_first_submit_are_for_backfills():
    down, up = submitted(MONTHLY), submitted(LATER, since="2024-02-01")
    assert len(needed(down, up, "2024-02-03 02:00")) == 3
    assert needed(down, up, "2024-01-03 02:00") == []
    assert len(needed(down, up, "2024-02-03 02:00", before_first_submit=True)) == 31


def test_windows_follow_the_schedule_in_force():
    up = submitted(SIX_HOURLY).changed(parse_schedule(LATER), "UTC", at("2024-02-02 07:00"))
    slots = needed(submitted(DAILY), up, "2024-02-03 02:00")
    assert shown(slots) == ["02-02 00:00", "02-02 06:00", "02-03 05:00"]


@pytest.mark.parametrize(
    ("down_cron", "up_cron", "up_zone"),
    list(product(*[[DAILY, MONDAYS, MONTHLY, SIX_HOURLY]] * 2, [NEW_YORK, "Australia/Lord_Howe"])),
)
def test_consecutive_default_windows_cover_the_upstream(down_cron, up_cron, up_zone):
    down, up = submitted(down_cron, NEW_YORK), submitted(up_cron, up_zone)
    down = down.changed(parse_schedule(down_cron), "Asia/Shanghai", at("2024-03-20"))
    covered = {
        slot
        for tick in down.ticks(at("2024-02-01"), at("2024-05-10"))
        for slot in needed_slots(downstream=down, upstream=up, plan_time=tick.plan_time)
    }
    wanted = set(up.ticks(at("2024-02-10"), at("2024-04-20")))
    assert wanted
    assert wanted <= covered


def test_too_many_slots(monkeypatch):
    monkeypatch.setattr("apps.studio.schedules.windows.MAX_SLOTS", 24)
    with pytest.raises(Refused, match="more than 24 upstream slots"):
        needed(submitted(DAILY), submitted(HOURLY), "2024-02-03 02:00")


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("sometimes", "'sometimes'"),
        ({"start": "-1d"}, "a start and an end"),
        ({"start": "-1", "end": "0d"}, "not an offset"),
        ({"start": "0d", "end": "0d"}, "empty"),
        ({"start": "-4y", "end": "0d"}, "longer than"),
        ({"start": "-99y", "end": "0d"}, "ten years"),
        ({"start": "6h-1d", "end": "0d"}, "largest first"),
        ({"kind": "latest", "end": "0d"}, "no offsets"),
    ],
)
def test_bad_windows(data, said):
    with pytest.raises(Refused, match=said):
        parse_window(data)


@pytest.mark.parametrize(
    ("down", "up", "window", "previous", "words"),
    [
        (DAILY, LATER, "default", False, "the slot of the plan day"),
        (DAILY, LATER, "default", True, "the slot of the day before"),
        (HOURLY, LATER, "default", False, "the slot of its plan day, even a later one"),
        (DAILY, HOURLY, "same_day", False, "every slot of the plan day"),
        (DAILY, HOURLY, "latest", False, "the latest slot at or before the plan time"),
    ],
)
def test_words(down, up, window, previous, words):
    assert words == describe_window(
        downstream=parse_schedule(down),
        upstream=parse_schedule(up),
        window=parse_window(window),
        previous=previous,
    )
