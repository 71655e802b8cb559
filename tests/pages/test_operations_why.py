import html
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.template import RequestContext, Template
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext
from django.utils import translation
from django.utils.html import strip_tags

from apps.projects.models import Project
from apps.runs import leases, repair
from apps.runs.models import Process, Run
from apps.sources.models import DataSource
from apps.studio import live
from tests.engine import Engine, flow, instance, noop, shell, sql, state

MIDNIGHT = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def clock(time_machine):
    def at(**offset):
        time_machine.move_to(MIDNIGHT + timedelta(**offset), tick=False)

    at(minutes=-1)
    return at


@pytest.fixture
def render(people):
    def rendered(source, user="operator", **context):
        request = RequestFactory().get("/")
        request.user = people[user]
        return Template("{% load operations %}" + source).render(RequestContext(request, context))

    return rendered


@pytest.fixture
def why(render):
    def said(run, name=None, user="operator"):
        run = Run.objects.get(pk=run.pk)
        if name:
            row = instance(run, name)
            markup = render("{% why row %}", user, row=row)
            # A list reads less of each run, and must say the same.
            assert markup == render(
                "{% read_reasons rows %}{% why row %}", user, rows=[row], row=row
            )
        else:
            markup = render("{% why_run row %}", user, row=run)
        return html.unescape(strip_tags(markup))

    return said


def after(workflow, task, **fields):
    return [{"workflow": workflow, "task": task, **fields}]


def only_run(engine, name):
    return engine.workflow(name).runs.get()


def test_waiting_and_blocked_lead_to_the_root_cause(engine, why):
    engine.apply(flow("w", shell("a", "exit 3"), shell("b", after=["a"]), shell("c", after=["b"])))
    run = engine.trigger("w")
    assert why(run, "a") == "Queued, and about to start."
    claim = engine.claim()
    assert why(run) == why(run, "a") == ""
    assert why(run, "b") == "Waiting for a, which is running."
    assert why(run, "c") == "Waiting for b. Root cause: a is running."
    engine.complete(claim)
    assert why(run, "c").startswith("Blocked by a, which failed: ")
    assert why(run).startswith("a failed: ")


def test_reasons_are_whole_sentences_in_chinese(engine, why):
    engine.apply(flow("w", shell("a"), shell("b", after=["a"]), shell("c", after=["b"])))
    run = engine.trigger("w")
    engine.claim()
    with translation.override("zh-hans"):
        assert why(run, "b") == "正在等待 a，而后者正在运行。"
        assert why(run, "c") == "正在等待 b。根因：a 正在运行。"


def test_queued_says_what_is_wrong_with_the_workers(engine, why):
    engine.apply(flow("w", shell("a"), shell("b"), shell("far", queue="gpu")))
    Process.objects.update(capacity=1)
    run = engine.trigger("w")
    engine.claim()
    assert why(run, "far") == "Queued, but no live worker serves the queue gpu."
    assert why(run, "b") == "Queued, as the workers of the queue default are busy with 1 task."
    leases.retire(engine.worker)
    assert "no live worker" in why(run, "b")


def test_a_gate_names_who_holds_it(engine, why):
    engine.apply(flow("one", shell("a", exclusive=True)), flow("q", sql("s", "select 1")))
    DataSource.objects.update(concurrency_cap=1)
    first, second = engine.trigger("one"), engine.trigger("one")
    reader, other = engine.trigger("q"), engine.trigger("q")
    while engine.claim():
        pass
    assert f"exclusive and a in run {first.pk} is running" in why(second, "a")
    assert f"cap of the data source warehouse, in use by s in run {reader.pk}" in why(other, "s")


def test_turns_and_a_slot_in_use(clock, engine, why):
    engine.apply(flow("w", shell("a"), schedule="0 * * * *"))
    clock(hours=1)
    engine.schedule()
    first, second = engine.workflow("w").runs.order_by("plan_time")
    engine.claim()
    manual = engine.trigger("w", MIDNIGHT)
    engine.claim()
    assert why(second) == "a is waiting for its turn, which the run of 2024-03-01 00:00 has."
    assert why(manual, "a") == f"Queued while a in run {first.pk} executes the same slot."


def test_a_retry_says_when(clock, engine, why):
    engine.apply(flow("w", shell("a", "exit 1", retries=1, retry_delay=300)))
    run = engine.run("w")
    assert "a is waiting for attempt 2 at 2024-03-01 00:04:00 (in 5 min)" in why(run)


def test_pauses_stops_and_marks_say_by_what(engine, people, why):
    engine.apply(flow("w", shell("a", mode="paused"), *map(shell, "bcde")))
    live.pause_task(user=people["operator"], task=engine.task("b"), paused=True)
    run = engine.trigger("w")
    for name, action in zip("cde", ("pause", "stop", "mark"), strict=True):
        ids = [instance(run, name).pk]
        repair.act(user=people["operator"], run=run, action=repair.Action(action), instance_ids=ids)
    assert [why(run, name) for name in "abcde"] == [
        "Paused by the mode in its task's settings.",
        "Paused, because its task was paused when the run was made.",
        "Paused by operator.",
        "Stopped by operator.",
        "Marked succeeded by operator.",
    ]


def test_a_sub_workflow_leads_into_its_child(engine, why):
    starter = {"name": "start", "kind": "subworkflow", "workflow": "child"}
    engine.apply(flow("child", shell("inner", "exit 1")), flow("w", starter))
    run = engine.run("w")
    assert why(run, "start").startswith(
        "Failed with its child run of child. Root cause: child / inner in run "
    )


def test_blocked_slots_are_followed_across_workflows(clock, engine, why):
    daily = "0 0 * * *"
    engine.apply(
        flow("raw", shell("pull", "exit 1"), shell("load", after=["pull"]), schedule=daily),
        flow("mart", shell("build", after=after("raw", "load")), schedule=daily),
        flow("mail", shell("send", after=after("mart", "build")), schedule=daily),
    )
    clock()
    engine.schedule()
    assert why(only_run(engine, "mail"), "send").endswith("is queued, and about to start.")
    engine.work()
    assert why(only_run(engine, "mail"), "send").startswith(
        "Blocked by the 2024-03-01 slot of mart / build. "
        f"Root cause: raw / pull in run {only_run(engine, 'raw').pk} failed: "
    )


def test_slots_are_counted(clock, engine, why):
    engine.apply(
        flow("hourly", noop("tick"), schedule="0 * * * *"),
        flow("daily", noop("sum", after=after("hourly", "tick")), schedule="0 0 * * *"),
    )
    clock(hours=22)
    engine.schedule()
    engine.work()
    clock(hours=24)
    engine.schedule()
    said = why(engine.workflow("daily").runs.latest("plan_time"), "sum")
    assert said.startswith(
        "Waiting for 2 of 25 slots of hourly / tick, among them 2024-03-01 23:00"
    )


def test_a_missed_slot_can_be_marked_by_operators_of_its_project(clock, engine, people, why, visit):
    other = Engine(Project.objects.create(name="vault"), people["root"])
    other.apply(flow("hidden", noop("source"), schedule="0 0 * * *"))
    engine.user = people["root"]
    edge = after("hidden", "source", project="vault")
    engine.apply(flow("w", noop("use", after=edge), schedule="0 0 * * *"))
    live.switch_schedule(user=people["root"], workflow=other.workflow("hidden"), on=False)
    clock()
    engine.schedule()
    run = only_run(engine, "w")
    assert why(run, "use") == (
        "Blocked by the 2024-03-01 slot of a task of another project, "
        "which was missed or switched off."
    )
    assert why(run, "use", "root").endswith("Trigger the slot Mark succeeded")
    url = f"/p/vault/tasks/{other.task('source').pk}/slots/mark/?waiter={instance(run, 'use').pk}"
    assert visit("admin").post(url).status_code == 404
    assert "Mark 1 slot succeeded" in visit("root").get(url).text
    assert visit("root").post(url).status_code == 204
    engine.work()
    assert state(run) == "succeeded"


def test_names_stay_text_and_a_list_costs_fixed_queries(engine, render):
    def queries(size):
        below = [noop(f"t{n}", after=["a&b"]) for n in range(size)]
        engine.apply(flow("w", shell("a&b", "exit 1"), *below))
        runs = [engine.run("w") for _ in range(size)]
        rows = list(runs[0].instances.all())
        with CaptureQueriesContext(connection) as made:
            markup = render(
                "{% for row in rows %}{% why row %}{% endfor %}"
                "{% read_reasons runs %}{% for run in runs %}{% why_run run %}{% endfor %}",
                rows=rows,
                runs=runs,
            )
        assert markup.count(">a&amp;b</a>") == 2 * size
        return len(made)

    assert queries(2) == queries(8)


def test_waiting_looks_past_a_success_to_the_rerun_above_it(engine, why):
    engine.apply(flow("w", shell("a"), shell("b", after=["a"]), shell("c", after=["b"])))
    run = engine.run("w")
    engine.rerun(run, "a", "c")
    assert why(run, "c") == "Waiting for a, which is queued, and about to start."
    assert why(run, "b") == ""
