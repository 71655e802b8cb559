"""Dependencies across workflows and cycles."""

import html
import re
from datetime import UTC, datetime

import pytest

from apps.runs.models import Slot
from apps.runs.repair import mark_slots
from apps.studio.live import switch_schedule
from apps.studio.schedules import windows
from apps.studio.tree import delete_workflows
from tests.engine import flow, instance, shell, state, states

pytestmark = pytest.mark.usefixtures("no_errors_logged")

SLOT = datetime(2024, 3, 2, 2, tzinfo=UTC)


def upstream(schedule="0 2 * * *", **load):
    return flow("up", shell("load", **load), schedule=schedule)


def pair(engine, schedule="0 2 * * *", **load):
    tasks = shell("use", after=["up.load"]), shell("then", after=["use"])
    engine.apply(upstream(schedule, **load), flow("down", *tasks, schedule="0 1 * * *"))


def downstream_run(engine):
    return engine.scheduled("down")[-1]


def switch_off(engine):
    switch_schedule(user=engine.user, workflow=engine.workflow("up"), on=False)


def test_a_daily_task_waits_for_the_same_day_without_a_worker(engine, clock):
    pair(engine)
    clock.reach("2024-03-02 01:00")
    run = downstream_run(engine)
    assert (run.state, instance(run, "use").hold, engine.claim()) == ("waiting", "slots", None)
    clock.reach("2024-03-02 02:00")
    assert engine.pretend() == ["load", "use", "then"]


def test_a_daily_task_waits_for_yesterdays_hours_since_the_first_submit(engine, clock):
    pair(engine, "0 */4 * * *")
    clock.reach("2024-03-02 01:00")
    waits = instance(downstream_run(engine), "use").waits.order_by("slot__period")
    assert [wait.slot.plan_time.hour for wait in waits] == [16, 20, 0]
    assert engine.pretend() == ["load"] * 3 + ["use", "then"]


@pytest.mark.parametrize("repair", ["rerun", "mark", "manual run"])
def test_a_failed_slot_blocks_and_any_repair_releases(engine, clock, repair):
    pair(engine)
    clock.reach("2024-03-02 02:00")
    engine.pretend(failing=["load"])
    run, [failed] = downstream_run(engine), engine.scheduled("up")
    assert (run.state, states(run)) == ("blocked", {"use": "blocked", "then": "blocked"})
    if repair == "rerun":
        engine.rerun(failed)
        assert states(run) == {"use": "waiting", "then": "waiting"}
    elif repair == "mark":
        engine.act("mark", failed)
    else:
        engine.trigger("up", SLOT)
    engine.pretend()
    assert state(run) == "succeeded"


def test_a_manual_run_at_another_time_satisfies_nothing_and_waits_for_nothing(engine, clock):
    pair(engine)
    clock.reach("2024-03-02 01:00")
    engine.trigger("up", SLOT.replace(minute=1))
    engine.trigger("down")
    assert engine.pretend() == ["load", "use", "then"]
    assert downstream_run(engine).state == "waiting"


def test_a_slot_follows_the_last_attempt_that_started(engine, clock):
    engine.apply(upstream())
    clock.reach("2024-03-02 02:00")
    engine.pretend()
    engine.act("stop", engine.trigger("up", SLOT))
    assert Slot.objects.get().state == "succeeded"
    engine.trigger("up", SLOT)
    engine.pretend(failing=["load"])
    assert Slot.objects.get().state == "failed"


def test_one_slot_is_never_executed_twice_at_once(engine, clock):
    engine.apply(upstream())
    clock.reach("2024-03-02 02:00")
    same, _ = engine.trigger("up", SLOT), engine.trigger("up", SLOT.replace(day=1))
    scheduled = engine.claim()
    assert engine.pretend() == ["load"]
    assert instance(same, "load").hold == "slot"
    engine.finish(scheduled)
    assert (engine.pretend(), state(same)) == (["load"], "succeeded")


@pytest.mark.parametrize(("mode", "expected"), [("dry_run", "succeeded"), ("paused", "blocked")])
def test_a_dry_run_satisfies_its_slot_and_a_paused_task_blocks(engine, clock, mode, expected):
    pair(engine, mode=mode)
    clock.reach("2024-03-02 02:00")
    engine.pretend()
    assert downstream_run(engine).state == expected


@pytest.mark.parametrize("release", ["mark", "manual run"])
@pytest.mark.parametrize("waits_first", [True, False])
def test_a_switched_off_slot_blocks_until_released(engine, clock, waits_first, release):
    pair(engine)
    switch_off(engine)
    if waits_first:
        clock.reach("2024-03-02 01:00")
    clock.reach("2024-03-02 02:00")
    run = downstream_run(engine)
    [wait] = instance(run, "use").waits.all()
    assert (run.state, wait.slot.state) == ("blocked", "missed")
    if release == "mark":
        mark_slots(user=engine.user, project_id=engine.project.pk, slot_ids=[wait.slot_id])
    else:
        engine.trigger("up", SLOT)
    engine.pretend()
    assert state(run) == "succeeded"


def test_the_backfill_offered_for_a_missed_slot_leaves_out_what_has_run(engine, clock, visit):
    pair(engine)
    switch_off(engine)
    clock.reach("2024-03-02 02:00")
    client = visit("admin")
    page = client.get(f"/p/{engine.project.name}/runs/{downstream_run(engine).pk}/").text
    offered = html.unescape(re.search(r'href="([^"]*backfills/new/\?task[^"]*from=[^"]*)', page)[1])
    assert "Start 1 instance" in client.get(offered).text
    engine.trigger("up", SLOT)
    engine.pretend()
    assert "Start 1 instance" not in client.get(offered).text


def test_a_waiter_follows_a_slot_whose_time_is_moved(engine, clock):
    pair(engine)
    clock.reach("2024-03-02 01:00")
    pair(engine, "0 5 * * *")
    switch_off(engine)
    clock.reach("2024-03-02 03:00")
    engine.sweep()
    assert downstream_run(engine).state == "waiting"
    clock.reach("2024-03-02 05:00")
    assert downstream_run(engine).state == "blocked"


def test_a_waiter_learns_that_its_slot_will_never_come(engine, clock):
    pair(engine)
    clock.reach("2024-03-02 01:00")
    pair(engine, "0 2 15 * *")
    assert engine.pretend() == ["use", "then"]


def test_a_slot_of_a_deleted_workflow_offers_only_a_mark(engine, clock, visit):
    pair(engine)
    clock.reach("2024-03-02 01:00")
    engine.apply(flow("down", shell("use"), schedule="0 1 * * *"))
    delete_workflows(user=engine.user, workflows=[engine.workflow("up")])
    engine.sweep()
    page = visit("admin").get(f"/p/{engine.project.name}/runs/{downstream_run(engine).pk}/").text
    assert "whose workflow was deleted" in page and "/slots/mark/" in page
    assert "Trigger the slot" not in page and "backfills/new/?task" not in page


def test_a_task_that_depends_on_itself_blocks_later_cycles_until_repaired(engine, clock):
    own = [{"task": "load", "period": "previous"}]
    engine.apply(upstream(after=own))
    clock.reach("2024-03-04 12:00")
    assert engine.pretend(failing=["load"]) == ["load"]
    assert [run.state for run in engine.scheduled("up")] == ["failed", "blocked", "blocked"]
    engine.rerun(engine.scheduled("up")[0])
    assert engine.pretend() == ["load"] * 3


def test_two_workflows_may_feed_each_other_across_cycles(engine, clock):
    pair(engine, after=[{"task": "down.then", "period": "previous"}])
    clock.reach("2024-03-03 12:00")
    assert engine.pretend() == ["load", "use", "then"] * 2


def test_a_run_that_waits_for_a_slot_lets_a_later_one_have_the_turn(engine, clock):
    pair(engine)
    clock.reach("2024-03-03 02:00")
    engine.finish(engine.claim(), "failed")
    engine.pretend()
    assert [run.state for run in engine.scheduled("down")] == ["blocked", "succeeded"]


def test_a_window_past_the_limit_fails_only_its_own_task(engine, clock, monkeypatch):
    tasks = shell("first"), shell("use", after=["first", "up.load"])
    engine.apply(upstream("0 */4 * * *"), flow("down", *tasks, schedule="0 1 * * *"))
    monkeypatch.setattr(windows, "MAX_SLOTS", 2)
    clock.reach("2024-03-02 01:00")
    engine.pretend()
    run = downstream_run(engine)
    assert states(run) == {"first": "succeeded", "use": "failed"}
    assert "Choose a shorter window" in instance(run, "use").attempt.error
