"""Variables, values that come with a trigger, snapshots and temporary runs."""

from datetime import UTC, datetime

import pytest

from apps.errors import Refused
from apps.params.parameter import Parameter
from apps.runs.models import Slot
from apps.runs.triggers import run_draft
from tests.engine import flow, instance, log, params, record, shell, sql, state, states

pytestmark = pytest.mark.usefixtures("no_errors_logged")

SLOT = datetime(2024, 3, 2, 2, tzinfo=UTC)
N = [{"name": "n"}]


def producer_and_reader(**producer):
    return flow(
        "w",
        shell("make", outputs=N, **producer),
        shell("read", "echo ${n}", after=["make"]),
        params=params(n="static"),
        schedule="0 2 * * *",
    )


def try_draft(engine, *names, **options):
    ids = [engine.task(name).pk for name in names] or None
    return run_draft(user=engine.user, workflow=engine.workflow("w"), task_ids=ids, **options)


def test_the_nearest_producer_wins_and_a_task_value_beats_it(engine):
    engine.apply(
        flow(
            "w",
            shell("far", 'echo n=far > "$DATELOOM_OUTPUT"', outputs=N),
            shell("near", 'echo n=near+${n} > "$DATELOOM_OUTPUT"', outputs=N, after=["far"]),
            shell("between", after=["near"]),
            shell("read", "echo ${n}", after=["far", "between"]),
            shell("own", "echo ${n}", after=["near"], params=params(n="mine")),
            shell("aside", "echo ${n}"),
            params=params(n="static"),
        )
    )
    run = engine.run("w")
    logs = [log(run, name) for name in ("read", "own", "aside")]
    assert logs == ["near+far\n", "mine\n", "static\n"]


def test_a_variable_keeps_its_type_and_is_never_evaluated(engine):
    script = "select 7::integer as n, date '2024-01-02' as d, 'bizdate' as b, '$' || '[yyyy]' as e"
    engine.apply(
        flow(
            "w",
            sql("make", script, outputs=[{"name": name} for name in "ndbe"]),
            shell("read", 'echo "${n} ${d} ${b} ${e}"', after=["make"]),
        )
    )
    run = engine.run("w")
    assert log(run, "read") == "7 2024-01-02 bizdate $[yyyy]\n"
    assert [record(run, "read")[name]["type"] for name in "nd"] == ["INTEGER", "DATE"]


def test_a_variable_that_is_not_plain_never_goes_in_bare(engine):
    engine.apply(flow("w", shell("make", outputs=N), sql("read", "select ${n}", after=["make"])))
    run = engine.trigger("w")
    engine.finish(engine.claim(), n="1 or 1=1")
    engine.work()
    assert "stands outside quotes" in instance(run, "read").attempt.error


def test_a_rerun_reads_the_stored_variable_until_its_producer_runs_again(engine):
    engine.apply(producer_and_reader())
    run = engine.trigger("w")
    engine.finish(engine.claim(), n="1")
    engine.work()
    engine.rerun(run, "read")
    engine.work()
    assert log(run, "read") == "1\n"
    engine.rerun(run, "make", downstream=True)
    engine.finish(engine.claim(), n="2")
    engine.work()
    assert log(run, "read") == "2\n"


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("how", ["dry", "marked", "left out"])
def test_without_its_producer_a_reader_takes_the_slots_value_or_fails(engine, clock, how, stored):
    engine.apply(producer_and_reader())
    if stored:
        engine.trigger("w", SLOT)
        engine.finish(engine.claim(), n="stored")
        engine.pretend()
    if how == "dry":
        engine.apply(producer_and_reader(mode="dry_run"))
    if how == "left out":
        run = try_draft(engine, "read", plan_time=SLOT)
    else:
        run = engine.trigger("w", SLOT)
    if how == "marked":
        engine.act("mark", run, "make")
    engine.work()
    if stored:
        assert log(run, "read") == "stored\n"
    else:
        assert (state(run), log(run, "read")) == ("failed", "")
        assert "The variable n has no value" in instance(run, "read").attempt.error


def test_a_variable_crosses_workflows_and_a_rerun_keeps_it(engine, clock):
    engine.apply(
        flow("up", shell("make", outputs=N), schedule="0 2 * * *"),
        flow("w", shell("read", "echo ${n}", after=["up.make"]), schedule="0 1 * * *"),
    )
    clock.reach("2024-03-02 02:00")
    made = engine.claim()
    engine.finish(made, n="first")
    engine.work()
    [run] = engine.scheduled("w")
    assert instance(run, "read").attempt.upstream_attempt_ids == [made.attempt.pk]
    engine.trigger("up", SLOT)
    engine.finish(engine.claim(), n="second")
    logs = [log(run, "read")]
    for latest in (False, True):
        engine.rerun(run, latest=latest)
        engine.work()
        logs.append(log(run, "read"))
    assert logs == ["first\n", "first\n", "second\n"]


def test_a_triggers_value_replaces_the_default_and_may_be_an_expression(engine):
    engine.apply(flow("w", shell("a", "echo ${dt} ${kept}"), params=params(dt="x", kept="k")))
    run = engine.run("w", SLOT, dt="$[yyyyMMdd-1]")
    assert log(run, "a") == "20240301 k\n"
    assert [record(run, "a")["dt"][key] for key in ("source", "set_by")] == ["trigger", "admin"]
    with pytest.raises(Refused, match="no parameter named td"):
        engine.trigger("w", td="1")


def test_a_schedules_value_goes_in_bare_but_a_typed_one_is_checked(engine, clock):
    schedule = {"cron": "0 2 * * *", "values": {"sum": "1 + 1"}}
    engine.apply(flow("w", sql("a", "select ${sum}"), params=params(sum="0"), schedule=schedule))
    clock.reach("2024-03-02 02:00")
    typed = engine.run("w", sum="1 + 1")
    [run] = engine.scheduled("w")
    assert (run.state, instance(run, "a").attempt.script) == ("succeeded", "select 1 + 1")
    assert record(run, "a")["sum"]["set_by"] == "the schedule"
    assert "stands outside quotes" in instance(typed, "a").attempt.error


def test_a_run_keeps_the_globals_and_code_that_it_began_with(engine):
    def submit(word):
        tasks = shell("a"), shell("b", f"echo {word} ${{shared}}", after=["a"])
        engine.apply(flow("w", *tasks), params=params(shared=word))

    submit("old")
    run = engine.trigger("w")
    engine.finish(engine.claim())
    submit("new")
    assert (log(engine.run("w"), "b"), log(run, "b")) == ("new new\n", "old old\n")


def test_a_prompt_beats_every_scope_and_changes_nothing_else(engine):
    engine.apply(producer_and_reader())
    run = try_draft(engine, "read", prompts=[Parameter(name="n", value="typed")])
    engine.work()
    assert (states(run), log(run, "read")) == ({"read": "succeeded"}, "typed\n")
    assert record(run, "read")["n"]["source"] == "prompt"
    assert [parameter.value for parameter in engine.workflow("w").settings.params] == ["static"]


def test_a_temporary_run_keeps_order_but_neither_waits_for_nor_satisfies_slots(engine, clock):
    tasks = shell("a"), shell("b", after=["a", "up.load"]), shell("c", after=["b"])
    engine.apply(
        flow("up", shell("load"), schedule="0 2 * * *"), flow("w", *tasks, schedule="0 2 * * *")
    )
    try_draft(engine, "c", "b", plan_time=SLOT)
    assert engine.pretend() == ["b", "c"]
    assert not Slot.objects.exists()


def test_selected_text_runs_once_whatever_the_tasks_mode(engine):
    engine.apply(flow("w", shell("a", "echo all", mode="paused", retries=2), shell("b")))
    run = try_draft(engine, "a", script="echo part; false")
    engine.work()
    assert (log(run, "a").splitlines()[0], instance(run, "a").tries) == ("part", 1)
    with pytest.raises(Refused, match="no later version"):
        engine.rerun(run, latest=True)
    with pytest.raises(Refused, match="one task only"):
        try_draft(engine, script="echo part")


def test_a_script_is_given_the_owner_that_its_task_has_now(engine, people):
    engine.apply(flow("w", shell("who", "echo ${sys_task_owner}")))
    engine.project.tasks.update(owner=people["developer"])
    assert log(engine.run("w"), "who") == "developer\n"
