"""Sub-workflows."""

import pytest

from apps.runs.models import Run
from apps.runs.nudges import nudge
from apps.transactions import writes
from tests.engine import flow, instance, log, params, record, shell, sql, state, states, sub

pytestmark = pytest.mark.usefixtures("no_errors_logged")


def family(engine, second=(), workflow=(), **call):
    engine.apply(
        flow("w", sub("call", "child", **call), shell("last", after=["call"]), **dict(workflow)),
        flow("child", shell("one"), shell("two", after=["one"], **dict(second))),
    )


def child_of(run, name="call"):
    return instance(run, name).child_run


def test_the_task_holds_no_worker_and_ends_as_its_child_does(engine):
    family(engine)
    run = engine.trigger("w")
    assert engine.claim().attempt.worker is None
    engine.sweep()
    child = child_of(run)
    assert (child.trigger, child.plan_time, child.period) == ("parent", run.plan_time, "")
    engine.pretend(failing=["two"])
    assert states(run) == {"call": "failed", "last": "blocked"}
    assert "two: It broke." in instance(run, "call").attempt.error


def test_a_rerun_resumes_a_failed_child_and_repeats_one_that_succeeded(engine):
    family(engine)
    run = engine.trigger("w")
    engine.pretend(failing=["two"])
    engine.rerun(run, "call")
    assert engine.pretend() == ["call", "two", "last"]
    engine.rerun(run, "call")
    assert engine.pretend() == ["call", "one", "two"]
    assert (state(run), Run.objects.count()) == ("succeeded", 2)


def test_a_retry_resumes_the_child(engine):
    family(engine, retries=1)
    engine.trigger("w")
    assert engine.pretend(failing=["two"]) == ["call", "one", "two", "call", "two"]


@pytest.mark.parametrize(
    ("value", "given", "goes_in"),
    [
        pytest.param("1 + 1", {}, True, id="saved on the task"),
        pytest.param("${own}", {}, True, id="saved on the workflow"),
        pytest.param("${shared}", {}, True, id="saved by an admin"),
        pytest.param("${own}", {"own": "1 + 1"}, False, id="from a trigger"),
        pytest.param("1 + ${n}", {}, False, id="built from a variable"),
    ],
)
def test_a_passed_value_is_trusted_as_far_as_its_origin(engine, value, given, goes_in):
    passing = sub("call", "middle", params=params(x=value), after=["make"])
    engine.apply(
        flow("w", shell("make", outputs=[{"name": "n"}]), passing, params=params(own="1 + 1")),
        flow("middle", sub("call", "child", params=params(y="${x}")), params=params(x="0")),
        flow("child", sql("use", "select ${y}"), params=params(y="0")),
        params=params(shared="1 + 1"),
    )
    run = engine.trigger("w", **given)
    engine.finish(engine.claim(), n="1")
    engine.pretend()
    child = child_of(child_of(run))
    assert [record(child, "use")["y"][key] for key in ("source", "value")] == ["trigger", "1 + 1"]
    assert state(run) == ("succeeded" if goes_in else "failed")
    assert ("outside quotes" in instance(child, "use").attempt.error) is not goes_in


def test_a_passed_value_is_not_evaluated_again(engine):
    word = [{"name": "x", "value": "bizdate", "constant": True}]
    engine.apply(
        flow("w", sub("call", "child", params=word)),
        flow("child", shell("use", "echo ${x}"), params=params(x="0")),
    )
    assert log(child_of(engine.run("w")), "use") == "bizdate\n"


def test_stop_reaches_nested_children_and_a_rerun_resumes_them(engine):
    family(engine)
    engine.apply(flow("top", sub("outer", "w")))
    run = engine.trigger("top")
    *_, running = (engine.claim() for _ in range(3))
    engine.act("stop", run)
    inner = child_of(child_of(run, "outer"))
    assert instance(inner, "one").attempt.stop_requested
    assert state(run) == "running"
    engine.finish(running, "stopped")
    assert set(Run.objects.values_list("state", flat=True)) == {"stopped"}
    engine.rerun(run)
    assert engine.pretend() == ["outer", "call", "one", "two", "last"]
    assert state(run) == "succeeded"


def test_a_timeout_stops_the_child_and_fails_the_task(engine, clock):
    family(engine, timeout=60)
    run = engine.trigger("w")
    _, running = engine.claim(), engine.claim()
    clock.wait(59)
    assert not instance(child_of(run), "one").attempt.stop_requested
    clock.wait(1)
    assert instance(child_of(run), "one").attempt.stop_requested
    engine.finish(running, "stopped")
    assert state(run) == "failed"
    assert "timeout of 60 s" in instance(run, "call").attempt.error


def test_the_parent_follows_a_child_that_is_repaired_directly(engine):
    family(engine)
    run = engine.trigger("w")
    engine.pretend(failing=["two"])
    engine.rerun(child_of(run), "two")
    assert states(run) == {"call": "running", "last": "waiting"}
    engine.pretend(failing=["two"])
    assert state(run) == "failed"
    engine.act("mark", child_of(run), "two")
    assert (engine.pretend(), state(run)) == (["last"], "succeeded")


def test_a_pause_inside_the_child_blocks_the_parent(engine):
    family(engine, second={"mode": "paused"})
    run = engine.trigger("w")
    engine.pretend()
    assert (state(run), instance(run, "call").hold) == ("blocked", "child")
    engine.act("resume", child_of(run))
    assert (engine.pretend(), state(run)) == (["two", "last"], "succeeded")


def test_a_child_repaired_during_the_retry_delay_is_not_run_again(engine, clock):
    family(engine, retries=1, retry_delay=60)
    run = engine.trigger("w")
    engine.pretend(failing=["two"])
    engine.rerun(child_of(run), "two")
    engine.pretend()
    clock.wait(60)
    assert engine.pretend() == ["call", "last"]


def test_an_old_success_of_the_child_does_not_undo_a_stop(engine):
    family(engine)
    run = engine.trigger("w")
    engine.pretend()
    engine.rerun(run, "call")
    engine.act("stop", run)
    writes(nudge)([instance(run, "call").pk])
    assert states(run)["call"] == "stopped"


def test_repairing_a_child_does_not_take_another_runs_turn(engine, clock):
    family(engine, workflow={"schedule": "0 2 * * *"})
    clock.reach("2024-03-02 02:00")
    engine.pretend(failing=["two"])
    clock.reach("2024-03-03 02:00")
    old, new = engine.scheduled("w")
    _, running = engine.claim(), engine.claim()
    engine.rerun(child_of(old), "two")
    assert engine.pretend() == ["two"]
    assert (states(old), state(new)) == ({"call": "succeeded", "last": "waiting"}, "running")
    engine.finish(running)
    engine.pretend()
    assert state(old) == state(new) == "succeeded"


def test_the_childs_version_is_fixed_with_the_parent_and_never_goes_back(engine):
    def submit(word):
        engine.apply(
            flow("w", sub("call", "child")), flow("child", shell("a", f"echo {word}; false"))
        )

    def printed():
        engine.work()
        return log(child_of(run), "a").split()[0]

    submit("first")
    run = engine.trigger("w")
    submit("second")
    assert printed() == "first"
    engine.rerun(run, latest=True)
    assert printed() == "second"
    submit("third")
    engine.rerun(child_of(run), latest=True)
    assert printed() == "third"
    engine.rerun(run)
    assert printed() == "third"
