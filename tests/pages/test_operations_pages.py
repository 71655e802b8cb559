import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.backfills.services import stop
from apps.runs import leases, scheduling
from apps.runs.models import Instance, Process
from apps.runs.triggers import run_draft
from apps.runs.views.operations import grid, listings
from apps.studio.models import Workflow
from tests.backfills.driving import drain, start
from tests.engine import flow, instance, noop, shell, sql, states, sub

MIDNIGHT = datetime(2024, 3, 1, tzinfo=UTC)
DAILY = "0 0 * * *"


@pytest.fixture
def clock(time_machine):
    def at(**offset):
        time_machine.move_to(MIDNIGHT + timedelta(**offset), tick=False)

    at(minutes=-1)
    return at


@pytest.fixture
def overview(engine, visit):
    leases.register(leases.SCHEDULER)
    # Leases follow the database's clock, which does not travel.
    Process.objects.update(lease_until=datetime(2999, 1, 1, tzinfo=UTC))
    return lambda query="": visit("operator").get(f"/p/shop/overview/{query}")


def troubles(response):
    return response.context["night"].troubles


def test_a_good_night_and_a_failed_draft_are_fine(engine, people, overview):
    assert "Nothing is in production yet" in overview().text
    engine.apply(flow("good", noop("a")), flow("bad", shell("b", "exit 1")))
    run_draft(user=people["developer"], workflow=engine.workflow("bad"))
    engine.run("good")
    assert "All is well" in overview().text


def test_a_failure_shows_while_its_run_goes_on(engine, overview):
    engine.apply(
        flow("w", {"name": "a", "kind": "python", "script": "raise OSError('<b>')"}, shell("b"))
    )
    run = engine.trigger("w")
    engine.complete(engine.claim())
    page = overview()
    assert troubles(page) == ["1 run failed"]
    assert "OSError: &lt;b&gt;" in page.text
    assert f'data-instance="{instance(run, "a").pk}"' in page.text


def test_a_list_gives_the_cause_without_the_statement(engine, overview):
    engine.apply(flow("w", sql("a", "select 1;\nselect error('no rows')")))
    engine.run("w")
    assert ">Line 2: Invalid Input Error: no rows<" in overview().text


def test_one_failing_workflow_does_not_hide_another(engine, overview, visit, monkeypatch):
    monkeypatch.setattr(listings, "RUNS_A_WORKFLOW", 1)
    engine.apply(flow("rare", shell("a")), flow("often", shell("a")))
    rare, *often = (engine.trigger(name).pk for name in ("rare", "often", "often", "often"))
    engine.pretend(failing=["a"])
    page = overview()
    assert [run.pk for run in page.context["night"].failed.runs] == [often[-1], rare]
    assert "2 more runs of often" in page.text
    [dialog] = re.findall(r'hx-get="([^"]+,\d+)"', page.text)
    assert "Rerun 3 instances" in visit("operator").get(unescape(dialog)).text


def test_failures_age_until_the_slot_is_made_good(clock, engine, overview, monkeypatch):
    engine.apply(flow("w", shell("a", "exit 1")))
    engine.run("w", MIDNIGHT)
    clock(days=2)
    assert troubles(overview()) == []
    assert "1 older failure" in overview().text
    assert troubles(overview("?days=3")) == ["1 run failed"]
    monkeypatch.setattr(listings, "EARLIER_COUNTED", 1)
    assert "1+ older failure" in overview().text
    engine.apply(flow("w", shell("a")))
    engine.run("w", MIDNIGHT)
    assert "older failure" not in overview().text


def test_late_is_slow_overdue_or_long_queued(clock, engine, overview):
    engine.apply(
        flow("slow", noop("a")),
        flow("due", noop("b"), schedule=DAILY),
        flow("far", shell("c", queue="gpu")),
    )
    for _ in range(3):
        engine.run("slow")
    engine.trigger("slow")
    engine.claim()
    assert troubles(overview()) == []
    engine.trigger("far")
    clock(minutes=9)
    page = overview()
    assert troubles(page) == ["no worker serves gpu", "3 late"]
    assert "has run for 10 min" in page.text
    assert "Due 9 min ago and not started" in page.text


def test_missed_slots_faults_and_dead_processes(clock, engine, overview, monkeypatch):
    monkeypatch.setattr(scheduling, "CATCH_UP_RUNS", 3)
    engine.apply(flow("w", noop("a"), schedule=DAILY))
    clock(days=4, minutes=1)
    engine.schedule()
    engine.work()
    assert troubles(overview()) == ["2 slots missed"]
    engine.run("w", MIDNIGHT)
    Workflow.objects.update(fault="KeyError: 7")
    Process.objects.all().delete()
    assert troubles(overview()) == [
        "no scheduler is running",
        "no worker is running",
        "1 slot missed",
        "1 workflow set aside",
    ]


def test_the_list_shows_schedules_and_is_searched_by_task(engine, visit):
    engine.apply(
        flow("nightly", noop("load orders"), schedule={"kind": "daily", "at": "02:30"}),
        flow("other", noop("x")),
    )
    runs = [engine.run("nightly", MIDNIGHT + timedelta(days=n)) for n in range(14)]
    page = visit("viewer").get("/p/shop/workflows/", {"q": " LOAD  orders "})
    [(_, _, strip, _)] = page.context["rows"]
    assert [run.pk for run in strip] == [run.pk for run in runs[2:]]
    assert "Every day at 02:30" in page.text
    assert "Trigger" not in page.text


def test_switches_need_an_operator(engine, visit):
    engine.apply(flow("w", noop("a"), schedule=DAILY))
    switch = f"/p/shop/workflows/{engine.workflow('w').pk}/switch/"
    pause = f"/p/shop/tasks/{engine.task('a').pk}/pause/"
    for name, status in (("viewer", 403), ("outsider", 404), ("operator", 204)):
        assert engine.workflow("w").schedule_on
        assert visit(name).post(switch).status_code == status
        assert visit(name).post(pause, {"paused": "on"}).status_code == status
    assert not engine.workflow("w").schedule_on
    assert states(engine.run("w")) == {"a": "paused"}
    assert "toast" in visit("operator").post(switch, {"on": "on"})["HX-Trigger"]
    assert engine.workflow("w").schedule_on


def test_the_grid_pages_through_runs_and_keeps_removed_tasks(engine, people, visit, monkeypatch):
    monkeypatch.setattr(grid, "RUNS", 2)
    engine.apply(flow("w", noop("kept"), shell("gone", "exit 1")))
    ids = [engine.run("w", MIDNIGHT + timedelta(days=n // 2)).pk for n in range(6)]
    engine.apply(flow("w", noop("kept")))
    run_draft(user=people["developer"], workflow=engine.workflow("w"))

    def get(**query):
        return visit("viewer").get(f"/p/shop/workflows/{engine.workflow('w').pk}/", query).context

    def shown(**query):
        return [ids.index(column.run.pk) for column in get(**query)["columns"]]

    assert shown() == shown(after=ids[4]) == [5, 4]
    assert shown(before=ids[3]) == shown(after=ids[0]) == [2, 1]
    assert [(line.name, line.retired) for line in get()["lines"]] == [
        ("kept", False),
        ("gone", True),
    ]
    assert [line.name for line in get(troubled=1)["lines"]] == ["gone"]
    assert [line.name for line in get(q="KE")["lines"]] == ["kept"]


def test_the_trend_marks_the_median(clock, engine, visit):
    engine.apply(flow("w", noop("a")))
    for hour, seconds in enumerate((10, 40, 20)):
        clock(hours=hour)
        engine.trigger("w")
        claim = engine.claim()
        clock(hours=hour, seconds=seconds)
        engine.complete(claim)
    page = visit("viewer").get(f"/p/shop/tasks/{engine.task('a').pk}/history/")
    assert re.findall(r'height="([\d.]+)%" rx', page.text) == ["25.00", "100.00", "50.00"]
    assert "median 20 s" in page.text


def test_pages_are_private_and_cost_fixed_queries(clock, engine, overview, visit):
    def queries(size):
        edge = [{"workflow": "w0", "task": "t0-0"}]
        engine.apply(
            *(
                flow(f"w{n}", *(shell(f"t{n}-{m}", "exit 1") for m in range(size)), schedule=DAILY)
                for n in range(size)
            ),
            *(flow(f"d{n}", noop(f"u{n}", after=edge), schedule=DAILY) for n in range(size)),
        )
        clock(days=2 * size)
        engine.schedule()
        engine.work()
        counts = []
        workflow, task = engine.workflow("w0").pk, engine.task("u0").pk
        for path in ("overview/", "workflows/", f"workflows/{workflow}/", f"tasks/{task}/history/"):
            assert visit("outsider").get(f"/p/shop/{path}").status_code == 404
            client = visit("operator")
            client.get(f"/p/shop/{path}")
            with CaptureQueriesContext(connection) as made:
                assert client.get(f"/p/shop/{path}").status_code == 200
            counts.append(len(made))
        return counts

    queries(1)  # So that both of the others have older failures to list.
    assert queries(2) == queries(3)


def test_a_child_run_that_stands_still_is_late(clock, engine, overview):
    engine.apply(flow("kid", shell("far", queue="gpu")), flow("w", sub("hand", "kid")))
    engine.run("w")
    clock(minutes=10)
    page = overview()
    assert troubles(page) == ["no worker serves gpu", "1 late"]
    assert "no live worker serves the queue gpu" in page.text


def test_a_failed_run_says_why_its_rest_stands_still(engine, overview):
    engine.apply(flow("w", shell("a", "exit 1"), shell("far", queue="gpu")))
    engine.run("w")
    assert "no live worker serves the queue gpu" in overview().text


def test_a_drafts_mistyped_queue_is_no_trouble_of_production(engine, people, overview):
    engine.apply(flow("w", shell("far", queue="gpuu")))
    run_draft(user=people["developer"], workflow=engine.workflow("w"))
    assert troubles(overview()) == []


def test_switching_off_says_that_dependants_will_be_blocked(engine, visit):
    engine.apply(
        flow("up", noop("a"), schedule=DAILY), flow("w", noop("b", after=["up.a"]), schedule=DAILY)
    )
    answer = visit("operator").post(f"/p/shop/workflows/{engine.workflow('up').pk}/switch/")
    assert "1 task elsewhere will be blocked" in answer["HX-Trigger"]


def test_a_held_or_failed_backfill_needs_attention_until_it_is_made_good(engine, overview):
    engine.apply(flow("v", shell("b")))
    held = start(engine, "v", 11, 12)
    Instance.objects.update(queued_at=MIDNIGHT)
    assert troubles(overview()) == []
    drain(engine, failing=["b 11"])
    assert troubles(overview()) == ["1 backfill held"]
    stop(user=engine.user, backfill=held)
    start(engine, "v", 13)
    drain(engine, failing=["b 13"])
    assert troubles(overview()) == ["1 backfill failed"]
    start(engine, "v", 13)
    drain(engine)
    assert troubles(overview()) == []
