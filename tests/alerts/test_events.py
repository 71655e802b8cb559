from datetime import UTC, datetime, time

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from apps.alerts import receivers
from apps.alerts.causes import cause_of
from apps.alerts.models import Alert, Event
from apps.executors.job import Outcome
from apps.runs import repair, sweeps
from apps.runs.attempts import finish_attempt
from apps.runs.models import Run
from apps.runs.reruns import RerunChoice
from apps.studio.live import switch_schedule
from apps.studio.models import Workflow
from tests.backfills.driving import drain, start
from tests.engine import flow, instance, noop, shell, sql, state

FAILED = Outcome("failed", error="The disk is full.")
SUCCEEDED = Outcome("succeeded")


def end(engine, name, outcome):
    run = engine.trigger(name)
    finish_attempt(engine.claim().attempt, outcome)
    return run


def test_a_failure_has_its_link_and_error_once_no_retry_is_left(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load", "echo no such file; exit 3", retries=1)))
    run = engine.trigger("sales")
    engine.complete(engine.claim())
    assert not Event.objects.exists()
    engine.work()
    alerts.step()
    assert not hook.received
    alerts.flush()
    assert hook.titles == ["[shop] sales › load failed"]
    body = hook.received[0]["message"]
    assert f"https://loom.example/p/shop/instances/{instance(run, 'load').pk}/" in body
    assert "| Last output: no such file" in body


def test_recovery_is_the_first_success_even_of_a_repaired_run(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load")))
    end(engine, "sales", SUCCEEDED)
    run = end(engine, "sales", FAILED)
    alerts.flush()
    repair.rerun(user=engine.user, run=run, choice=RerunChoice(only_failed=True))
    engine.work()
    alerts.flush()
    end(engine, "sales", SUCCEEDED)
    alerts.flush()
    end(engine, "sales", FAILED)
    alerts.flush()
    failed = "[shop] sales › load failed"
    assert hook.titles == [failed, "[shop] sales recovered", failed]


def test_a_recovery_that_is_already_untrue_is_not_sent(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load")))
    for outcome in (FAILED, SUCCEEDED, FAILED):
        end(engine, "sales", outcome)
    alerts.flush()
    assert hook.titles == ["[shop] 2 failures with one cause, in sales"]


def test_an_older_dates_success_is_no_recovery(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load")))

    def run_for(day, *failing):
        engine.trigger("sales", datetime(2024, 3, day, tzinfo=UTC))
        engine.pretend(failing)
        alerts.flush()
        return hook.titles[1:]

    assert run_for(2, "load") == run_for(1) == []
    assert run_for(3) == ["[shop] sales recovered"]


def test_rules_choose_workflows_and_events_and_never_double_up(engine, alerts, hook):
    engine.apply(flow("sales", shell("a")), flow("stock", shell("b")))
    channel = alerts.channel(hook.url)
    for _ in range(2):
        alerts.rule(channel, on_recovery=False, workflow_ids=[engine.workflow("stock").pk])
    for outcome in (FAILED, SUCCEEDED):
        end(engine, "sales", outcome)
        end(engine, "stock", outcome)
    alerts.flush()
    assert hook.titles == ["[shop] stock › b failed"]


def test_a_temporary_run_neither_fails_nor_recovers(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load")))
    end(engine, "sales", FAILED)
    for outcome in (FAILED, SUCCEEDED):
        run = engine.trigger("sales")
        Run.objects.filter(pk=run.pk).update(trigger="temporary", origin="temporary")
        finish_attempt(engine.claim().attempt, outcome)
    assert Event.objects.count() == 1


def test_a_backfills_failures_are_grouped_and_its_successes_are_no_recovery(
    engine, alerts, hook, team
):
    engine.apply(flow("sales", shell("load")))
    start(engine, "sales", 11, 14, on_failure="go_on")
    drain(engine, failing=["load 11", "load 12", "load 13"])
    alerts.flush()
    assert hook.titles == ["[shop] 3 failures with one cause, in sales"]


@pytest.mark.parametrize("watched", [[], ["sales"], ["archive"]])
def test_a_child_runs_failure_is_reported_once(engine, alerts, hook, watched):
    hand_over = {"name": "hand over", "kind": "subworkflow", "workflow": "archive", "retries": 1}
    engine.apply(flow("sales", hand_over), flow("archive", shell("store", "exit 4")))
    alerts.rule(alerts.channel(hook.url), workflow_ids=[engine.workflow(n).pk for n in watched])
    run = engine.trigger("sales")
    for _ in range(4):
        engine.work()
        sweeps.review_nudged()
    assert state(run) == "failed"
    alerts.flush()
    assert hook.titles == ["[shop] sales › hand over › store failed"]
    store = instance(instance(run, "hand over").child_run, "store")
    assert f"/instances/{store.pk}/" in hook.received[0]["message"]


def test_a_hundred_failures_from_one_cause_make_one_message(engine, alerts, hook, team):
    engine.apply(*(flow(f"feed {n}", shell("load")) for n in range(20)))

    def fail(n):
        error = f'No route to "db-{n}" at 2024-03-04 01:{n % 60:02} for ods.orders_{n} (pid {n})'
        end(engine, f"feed {n % 20}", Outcome("failed", error=error))

    for n in range(100):
        fail(n)
        if n % 20 == 0:
            alerts.step(seconds=1)
    alerts.flush()
    assert hook.titles == ["[shop] 100 failures with one cause, in 20 workflows"]
    for n in range(5):
        fail(n)
        alerts.flush(minutes=5)
    assert len(hook.received) == 1
    end(engine, "feed 0", FAILED)
    alerts.flush()
    alerts.flush(hours=1)
    assert hook.titles[1:] == [
        "[shop] feed 0 › load failed",
        "[shop] Still going on: 5 failures with one cause, in 5 workflows",
    ]


def test_different_scripts_that_fail_alike_have_one_cause(engine, alerts, hook, team):
    refused = "fetch() { echo connection refused; return 7; }\n"
    tasks = [
        sql("a", "select * from orders"),
        sql("b", "select 1;\nselect count(*) as n\nfrom refunds where total > 0"),
        sql("c", "select 'x'::int"),
        shell("d", f"{refused}fetch orders"),
        shell("e", f"\n{refused}fetch refunds --all"),
    ]
    engine.apply(flow("sales", *tasks))
    engine.run("sales")
    alerts.flush()
    assert list(team.alerts.order_by("subject").values_list("count", flat=True)) == [2, 1, 2]


def test_no_reminder_follows_a_recovery(engine, alerts, hook, team):
    engine.apply(flow("sales", shell("load")))
    for outcome in (FAILED, FAILED, SUCCEEDED):
        end(engine, "sales", outcome)
        alerts.flush()
    alerts.flush(hours=2)
    assert hook.titles == ["[shop] sales › load failed", "[shop] sales recovered"]
    alerts.step(days=31)
    assert not Alert.objects.exists() and not Event.objects.exists()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Table with name users is gone\nDid you mean a?", "Table with name orders is gone", True),
        ("No such file: /in/2024-01-01.csv", "No such file: /data/x.parquet", True),
        ("KeyError: 'a b'", "KeyError: 'c'", True),
        ("Lock held since Mon Jan 4 by 9f3ab2", "Lock held since Tue Feb 15 by c81d", True),
        ("no rows for sales", "no rows for stock", True),
        ("`a x` failed.\nLast output: refused", "`b` failed.\nLast output: refused", True),
        ("`a` failed.\nLast output: refused", "`a` failed.\nLast output: disk full", False),
        ("`curl x` failed with exit code 1.", "`psql y` failed with exit code 1.", False),
        ("KeyError: 'a'", "ValueError: 'a'", False),
        ("can't read, won't retry", "can't write, won't retry", False),
        ("第3行连接失败", "第41行连接失败", True),
        ("连接失败", "磁盘已满", False),
    ],
)
def test_causes(one, other, same):
    assert (cause_of(one, ["sales"]) == cause_of(other, ["stock"])) is same


def test_an_event_shares_the_fate_of_its_transaction(engine, team):
    engine.apply(flow("sales", shell("load")))
    engine.trigger("sales")
    attempt = engine.claim().attempt
    with transaction.atomic():
        finish_attempt(attempt, FAILED)
        assert Event.objects.count() == 1
        transaction.set_rollback(True)
    assert not Event.objects.exists()


def test_a_bug_in_alerts_does_not_fail_the_transition(engine, team, monkeypatch, caplog):
    def broken(*_, **__):
        Event.objects.create(channel=team, workflow_id=None)

    monkeypatch.setattr(receivers, "report_trouble", broken)
    monkeypatch.setattr(receivers, "_report_recovery", broken)
    engine.apply(flow("sales", shell("load")))
    assert state(end(engine, "sales", FAILED)) == "failed"
    assert state(end(engine, "sales", SUCCEEDED)) == "succeeded"
    assert caplog.text.count("could not be stored") == 2


def test_a_successful_run_costs_one_query(engine, team):
    engine.apply(flow("sales", noop("a"), noop("b", after=["a"])))
    with CaptureQueriesContext(connection) as queries:
        assert engine.run("sales").state == "succeeded"
    assert len([query for query in queries if "alerts_" in query["sql"]]) == 1


def test_a_workflow_that_is_set_aside_is_reported_once(engine, alerts, hook, team):
    engine.apply(flow("sales", noop("a"), schedule={"cron": "0 1 * * *"}))
    alerts.rule(team, done_by=time(1, 1))
    Workflow.objects.update(eras={"eras": "unreadable"})
    for _ in range(3):
        alerts.flush(minutes=45)
        engine.schedule()
    assert hook.titles == ["[shop] The scheduler set sales aside"]
    assert "ValidationError" in hook.received[0]["message"]


def late_plan_times():
    events = Event.objects.filter(kind="late").order_by("plan_time")
    return [f"{event.subject} {event.plan_time:%d %H:%M}" for event in events]


def test_not_done_by_is_in_the_workflows_zone_and_needs_no_run(engine, alerts, hook):
    # It is 08:30 in Shanghai, and this is due at 06:00 there on the day after its plan time.
    nightly = {"schedule": {"cron": "0 23 * * *"}, "timezone": "Asia/Shanghai"}
    engine.apply(flow("sales", noop("a"), **nightly), flow("by hand", noop("b")))
    channel = alerts.channel(hook.url)
    alerts.rule(channel, done_by=time(6))
    alerts.rule(channel, done_by=time(7))
    alerts.flush(hours=21, minutes=29)
    assert not hook.received
    for _ in range(4):
        alerts.flush(minutes=50)
    assert hook.titles == ["[shop] sales is not done"]
    body = hook.received[0]["message"]
    assert "2024-03-04 23:00 Asia/Shanghai" in body and "by 06:00. No run was made." in body


def test_faster_workflows_go_by_minutes_and_done_slots_are_left_alone(engine, alerts, hook):
    engine.apply(flow("hourly", shell("a"), schedule={"cron": "0 * * * *"}))
    rule = {"on_failure": False, "on_recovery": False, "done_by": time(1, 5), "done_within": 20}
    alerts.rule(alerts.channel(hook.url), **rule)
    for outcome in (SUCCEEDED, FAILED, FAILED):
        alerts.step(minutes=30)
        engine.schedule()
        attempt = engine.claim().attempt
        alerts.step(minutes=10)
        finish_attempt(attempt, outcome)
        if attempt.instance.run.plan_time.hour == 3:
            engine.run("hourly", attempt.instance.run.plan_time)
        alerts.step(minutes=20)
    assert late_plan_times() == ["hourly 04 02:00"]
    assert "a: The disk is full." in hook.received[0]["message"]
    switch_schedule(user=engine.user, workflow=engine.workflow("hourly"), on=False)
    alerts.flush(hours=3)
    assert late_plan_times() == ["hourly 04 02:00"]


def test_a_stuck_minutely_workflow_does_not_flood_the_channel(engine, alerts, hook):
    engine.apply(flow("feed", noop("a"), schedule={"cron": "* * * * *"}))
    alerts.rule(alerts.channel(hook.url), done_within=1)
    for _ in range(10):
        alerts.flush(seconds=50)
    assert len(late_plan_times()) == 9
    assert hook.titles == ["[shop] feed is not done"]


def test_a_deadline_that_the_clocks_skip_falls_right_after_the_gap(engine, alerts, hook):
    alerts.step(days=5, hours=12)
    engine.apply(flow("ny", noop("a"), schedule={"cron": "0 1 * * *"}, timezone="America/New_York"))
    alerts.rule(alerts.channel(hook.url), done_by=time(2, 30))
    alerts.step(hours=18, minutes=29)
    assert late_plan_times() == []
    alerts.step(minutes=1)
    assert late_plan_times() == ["ny 10 06:00"]
