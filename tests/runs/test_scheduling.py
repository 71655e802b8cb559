"""Due runs, turns, catching up, the switch and gaps."""

from datetime import UTC, datetime

from apps.runs import scheduling
from apps.runs.models import Gap
from apps.studio.live import switch_schedule
from apps.studio.models import Workflow
from tests.engine import flow, instance, log, shell, state

DAILY = "0 2 * * *"


def days(engine, name="w"):
    return [run.plan_time.day for run in engine.scheduled(name)]


def run_states(engine):
    return [run.state for run in engine.scheduled("w")]


def gaps():
    return [(gap.reason, gap.first.day, gap.last.day, gap.count) for gap in Gap.objects.all()]


def test_a_slot_gets_one_run_when_it_is_due_and_the_past_gets_none(engine, clock):
    task = shell("a", "echo ${sys_plan_datetime}")
    engine.apply(flow("w", task, schedule=DAILY, timezone="Asia/Shanghai"))
    clock.reach("2024-03-01 17:59:59")
    assert engine.scheduled("w") == []
    clock.reach("2024-03-01 18:00")
    clock.reach("2024-03-01 18:30")
    engine.work()
    [run] = engine.scheduled("w")
    assert (run.period, log(run, "a")) == ("2024-03-02", "2024-03-02 02:00:00\n")


def test_moving_the_daily_time_neither_repeats_nor_skips_a_day(engine, clock):
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    clock.reach("2024-03-02 03:00")
    engine.apply(flow("w", shell("a"), schedule="0 20 * * *"))
    clock.reach("2024-03-03 12:00")
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    clock.reach("2024-03-04 23:00")
    assert days(engine) == [2, 3, 4]


def test_a_submit_that_overlaps_a_plan_time_does_not_stop_the_schedule(engine, clock):
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    clock.reach("2024-03-02 02:00")
    clock.set("2024-03-02 01:59:59")
    engine.apply(flow("w", shell("a", "echo changed"), schedule=DAILY))
    clock.reach("2024-03-03 02:00")
    assert (days(engine), engine.workflow("w").fault) == ([2, 3], "")


def test_slots_missed_in_downtime_take_turns_oldest_first(engine, clock):
    engine.apply(flow("w", shell("a"), shell("b", after=["a"]), schedule=DAILY))
    clock.reach("2024-03-04 12:00")
    assert run_states(engine) == ["running", "waiting", "waiting"]
    assert instance(engine.scheduled("w")[1], "a").hold == "turn"
    order = []
    while claim := engine.claim():
        assert engine.claim() is None
        order.append(claim.attempt.instance.run.plan_time.day)
        engine.finish(claim)
    assert order == [2, 2, 3, 3, 4, 4]


def test_a_retry_keeps_the_turn_a_failure_passes_it_and_a_rerun_waits_for_it(engine, clock):
    engine.apply(flow("w", shell("a", retries=1, retry_delay=60), schedule=DAILY))
    clock.reach("2024-03-04 12:00")
    engine.pretend(failing=["a"])
    assert run_states(engine) == ["running", "waiting", "waiting"]
    clock.wait(60)
    engine.finish(engine.claim(), "failed")
    assert run_states(engine) == ["failed", "running", "waiting"]
    engine.rerun(engine.scheduled("w")[0])
    engine.finish(engine.claim())
    assert run_states(engine) == ["running", "succeeded", "waiting"]


def test_manual_runs_and_workflows_that_allow_overlap_take_no_turns(engine, clock):
    engine.apply(
        flow("w", shell("a"), schedule=DAILY, allow_overlap=True),
        flow("turns", shell("b"), schedule=DAILY),
    )
    clock.reach("2024-03-03 12:00")
    assert run_states(engine) == ["running", "running"]
    assert state(engine.trigger("turns")) == "running"


def test_past_the_cap_the_oldest_slots_are_listed_as_missed(engine, clock, monkeypatch):
    monkeypatch.setattr(scheduling, "CATCH_UP_RUNS", 3)
    monkeypatch.setattr(scheduling, "BATCH_INSTANCES", 2)
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    clock.reach("2024-03-10 12:00")
    assert (days(engine), gaps()) == ([8, 9, 10], [("missed", 2, 7, 6)])


def test_the_switch_survives_submit_and_switching_on_never_runs_the_past(engine, clock):
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    switch_schedule(user=engine.user, workflow=engine.workflow("w"), on=False)
    clock.reach("2024-03-02 12:00")
    engine.apply(flow("w", shell("a", "echo changed"), schedule=DAILY))
    clock.reach("2024-03-03 12:00")
    clock.set("2024-03-04 12:00")
    switch_schedule(user=engine.user, workflow=engine.workflow("w"), on=True)
    clock.reach("2024-03-05 12:00")
    assert (days(engine), gaps()) == ([5], [("off", 2, 4, 3)])


def test_a_schedule_runs_only_while_it_is_valid(engine, clock):
    schedule = {"cron": DAILY, "valid_from": "2024-03-03", "valid_until": "2024-03-04"}
    engine.apply(flow("w", shell("a"), schedule=schedule))
    clock.reach("2024-03-09 12:00")
    assert (days(engine), engine.workflow("w").next_due) == ([3, 4], None)


def test_a_workflow_that_throws_is_set_aside_while_the_others_go_on(engine, clock):
    engine.apply(flow("bad", shell("a"), schedule=DAILY), flow("w", shell("b"), schedule=DAILY))
    eras = engine.workflow("bad").eras
    Workflow.objects.filter(name="bad").update(eras={"eras": "damaged"})
    clock.reach("2024-03-02 02:00")
    bad = engine.workflow("bad")
    assert (days(engine), days(engine, "bad")) == ([2], [])
    assert "eras" in bad.fault
    assert bad.next_due == datetime(2024, 3, 2, 2, tzinfo=UTC)
    Workflow.objects.filter(name="bad").update(eras=eras)
    clock.wait(60)
    assert (days(engine, "bad"), engine.workflow("bad").fault) == ([2], "")
