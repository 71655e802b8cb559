"""Which dates, groups and slots a request comes to."""

import random
from datetime import UTC, date, datetime

import pytest

from apps.backfills.layout import lay_out
from apps.backfills.preview import preview
from apps.errors import Refused
from tests.backfills.driving import DAILY, HOURLY, asking, drain, start
from tests.engine import flow, params, shell, sub

NOW = datetime(2024, 3, 1, 12, tzinfo=UTC)


def laid_out(engine, *arguments, **fields):
    return lay_out(engine.user, asking(engine, *arguments, **fields), NOW)


def hours_then_day(engine):
    engine.apply(
        flow("hourly", shell("load"), schedule=HOURLY),
        flow("daily", shell("sum", after=["hourly.load"]), schedule=DAILY),
    )


@pytest.mark.parametrize(
    ("last", "fields", "expected"),
    [
        (13, {"groups": 2}, [[11, 12], [13]]),
        (13, {"groups": 2, "order": "desc"}, [[13, 12], [11]]),
        (12, {"groups": 12}, [[11], [12]]),
        (18, {"groups": 3}, [[11, 12, 13], [14, 15, 16], [17, 18]]),
    ],
)
def test_dates_are_cut_into_contiguous_groups(engine, last, fields, expected):
    engine.apply(flow("w", shell("a")))
    layout = laid_out(engine, "w", 11, last, **fields)
    assert [[day.day for day in group] for group in layout.groups] == expected


@pytest.mark.parametrize(
    ("fields", "plan_time"),
    [
        ({}, "2024-01-12 00:00"),
        ({"schedule": DAILY}, "2024-01-12 02:00"),
        ({"schedule": DAILY, "timezone": "Asia/Shanghai"}, "2024-01-11 18:00"),
    ],
)
def test_a_date_runs_the_slots_of_the_day_after(engine, fields, plan_time):
    engine.apply(flow("w", shell("a"), **fields))
    [run] = laid_out(engine, "w").runs_on(date(2024, 1, 11))
    assert (f"{run.tick.plan_time:%F %R}", run.tick.period) == (plan_time, "2024-01-12")


def test_the_day_that_loses_an_hour_has_23_slots(engine):
    engine.apply(flow("w", shell("a"), schedule=HOURLY, timezone="Europe/Berlin"))
    assert laid_out(engine, "w", "2023-03-25").instance_count == 23


def test_slots_not_yet_due_are_left_out_and_listed(engine):
    engine.apply(flow("w", shell("a"), schedule=HOURLY))
    layout = laid_out(engine, "w", "2024-02-28", "2024-03-01")
    assert layout.counts == {date(2024, 2, 28): 24, date(2024, 2, 29): 13}
    assert [(row.business_date.day, row.slot_count) for row in layout.not_due] == [
        (29, 11),
        (1, 24),
    ]


@pytest.mark.parametrize(("window_for_all", "count"), [(False, 4), (True, 3)])
def test_the_time_window_binds_slower_tasks_only_when_asked(engine, window_for_all, count):
    hours_then_day(engine)
    window = {"time_from": "05:00", "time_to": "07:00", "window_for_all": window_for_all}
    assert laid_out(engine, "load", **window).counts == {date(2024, 1, 11): count}


def test_a_close_that_would_go_stale_is_added_with_its_downstream_and_can_be_unticked(engine):
    closing = shell("close", after=["daily.load"]), shell("send", after=["close"])
    engine.apply(
        flow("daily", shell("load"), schedule=DAILY),
        flow("monthly", *closing, schedule="0 4 3 * *"),
    )
    close, send = engine.task("close").pk, engine.task("send").pk
    layout = laid_out(engine, "load", 11, 13)
    stale = [(slot.task_id, slot.tick.period, slot.added) for slot in layout.stale]
    assert stale == [(close, "2024-02-03", True), (send, "2024-02-03", True)]
    assert layout.instance_count == 5
    unticked = laid_out(engine, "load", 11, 13, stale_unticked=[(close, "2024-02-03")])
    assert ([slot.added for slot in unticked.stale], unticked.instance_count) == ([False], 3)
    assert laid_out(engine, "load", "2024-02-10").stale == []


def test_the_hours_that_feed_the_first_day_are_offered(engine):
    hours_then_day(engine)
    layout = laid_out(engine, "load", 11, 12)
    assert {slot.business_date.day for slot in layout.upstream_offered} == {10}
    assert [slot.added for slot in layout.upstream_offered] == [False] * 24
    assert [slot.business_date.day for slot in layout.stale] == [13]
    assert layout.instance_count == 51
    assert laid_out(engine, "load", 11, 12, add_upstream_slots=True).instance_count == 75


def test_a_task_that_depends_on_itself_adds_no_date(engine):
    itself = {"task": "a", "period": "previous"}
    engine.apply(flow("w", shell("a", after=[itself]), schedule=DAILY))
    assert laid_out(engine, "w", 11, 13, add_upstream_slots=True).instance_count == 3
    for fields, advice in (({"groups": 2}, "Use one group"), ({"order": "desc"}, "ascending")):
        with pytest.raises(Refused, match=f"cross-cycle.*{advice}"):
            laid_out(engine, "w", 11, 13, **fields)


@pytest.mark.parametrize(
    ("schedule", "first", "fields", "reason"),
    [
        (DAILY, "2024-03-01", {}, "in the future"),
        ("0 2 1 * *", "2025-01-11", {}, "in the future"),
        ("0 2 1 * *", 11, {}, "no slot on these dates"),
        (HOURLY, 11, {"time_from": "05:10", "time_to": "05:50"}, "time window 05:10 to 05:50"),
        (HOURLY, 11, {"time_from": "06:00", "time_to": "05:00"}, "Swap them"),
        (HOURLY, 11, {"time_from": "06:00+08:00"}, "without an offset"),
        (DAILY, "9999-12-31", {}, "9999|future"),
        (DAILY, 11, {"values": {"nope": "1"}}, "no parameter named nope"),
    ],
)
def test_a_request_that_cannot_run_is_refused_with_the_reason(
    engine, schedule, first, fields, reason
):
    engine.apply(flow("w", shell("a"), schedule=schedule))
    with pytest.raises(Refused, match=reason):
        laid_out(engine, "w", first, **fields)


def test_a_value_goes_to_the_workflows_that_have_it_unless_all_shadow_it(engine):
    own = shell("a", "echo ${region}", params=params(region="own"))
    heir = shell("b", "echo ${region}", after=["up.a"])
    engine.apply(
        flow("up", own, schedule=DAILY, params=params(region="eu")),
        flow("down", heir, schedule=DAILY, params=params(region="eu")),
    )
    parts = laid_out(engine, "a", values={"region": "us"}).blueprint.parts
    assert [[given.value for given in part.given] for part in parts.values()] == [[], ["us"]]
    with pytest.raises(Refused, match="would change nothing"):
        laid_out(engine, "up", values={"region": "us"})
    with pytest.raises(Refused, match="No selected workflow has a parameter named zone"):
        laid_out(engine, "a", values={"zone": "us"})


def test_tasks_that_are_not_repeatable_stay_out_until_confirmed(engine):
    tasks = shell("a"), shell("send", repeatable=False), sub("call", "child")
    engine.apply(flow("w", *tasks), flow("child", shell("mail", repeatable=False)))
    layout = laid_out(engine, "w")
    assert set(layout.not_repeatable_ids) == {engine.task("send").pk, engine.task("call").pk}
    assert (layout.instance_count, laid_out(engine, "w", repeat_all=True).instance_count) == (1, 3)
    with pytest.raises(Refused, match="send is not repeatable"):
        laid_out(engine, "send")


def test_only_missing_or_failed_slots_are_counted_and_run(engine):
    engine.apply(flow("w", shell("a"), shell("b", after=["a"]), schedule=DAILY))
    start(engine, "w", 11, 12)
    drain(engine, failing=["b 12"])
    backfill = start(engine, "w", 11, 13, only_missing_or_failed=True)
    assert (backfill.instance_count, drain(engine)) == (3, ["b 12", "a 13", "b 13"])
    with pytest.raises(Refused, match="No slot on these dates is missing or failed"):
        laid_out(engine, "w", 11, 13, only_missing_or_failed=True)


def test_a_preview_is_the_same_however_much_it_keeps_or_asks_at_once(engine, monkeypatch):
    engine.apply(flow("w", shell("a"), schedule=HOURLY))
    start(engine, "w", 12)
    engine.pretend()
    request = asking(engine, "w", 11, 13)
    assert preview(engine.user, request).states == {"succeeded": 24, "never ran": 48}
    monkeypatch.setattr("apps.backfills.preview_slots.PERIODS_A_QUERY", 10)
    found = preview(engine.user, request)
    assert found.layout.taken.popitem()
    assert found.states == {"succeeded": 24, "never ran": 48}


def test_a_backfill_past_the_limits_is_refused(engine):
    engine.apply(flow("w", *(shell(f"t{n}") for n in range(70)), schedule="* * * * *"))
    with pytest.raises(Refused, match="One date has 100,800 instances"):
        laid_out(engine, "w")


SCHEDULES = (DAILY, "30 13 * * *", "0 */6 * * *", "0 23 * * 1,4", "0 4 3 * *")
WINDOWS = ("default", "default", "same_day", "latest", {"start": "-3d", "end": "1d"})


def test_outside_slots_are_those_that_looking_at_every_window_finds(engine):
    rng = random.Random(1)
    for number in range(25):
        up, down = f"up{number}", f"down{number}"
        edge = {"task": f"{up}.a{number}", "window": rng.choice(WINDOWS)}
        zone = rng.choice(["UTC", "UTC", "Asia/Tokyo"])
        engine.apply(
            flow(up, shell(f"a{number}"), schedule=rng.choice(SCHEDULES[:4])),
            flow(down, shell("b", after=[edge]), schedule=rng.choice(SCHEDULES), timezone=zone),
        )
        days = ["2024-02-07", *(f"2024-02-{day:02}" for day in rng.sample(range(1, 30), 12))]
        layout = laid_out(engine, f"a{number}", dates={"kind": "list", "text": " ".join(days)})
        blueprint, (a, b) = layout.blueprint, layout.selected.tasks
        stale, feeding = set(), set()
        for day, tick in blueprint.part_of(b).calendar.between(date(2024, 1, 1), NOW.date()):
            [(_, window, _)] = blueprint.upstream_slots(b, tick)
            own = {slot for slot in window if blueprint.includes(a, slot)}
            if tick.plan_time <= NOW and day in layout.dates:
                feeding |= {slot for slot in window if slot.plan_time <= NOW} - own
            elif tick.plan_time <= NOW and own:
                stale.add(tick)
        assert {slot.tick for slot in layout.stale} == stale
        assert {slot.tick for slot in layout.upstream_offered} == feeding
        count = sum(len(run.task_ids) for day in layout.dates for run in layout.runs_on(day))
        assert layout.instance_count == count + len(stale)
