"""Stop, mark, pause and rerun."""

from datetime import UTC, datetime

import pytest

from apps.errors import Refused
from tests.engine import flow, instance, log, params, shell, state, states

pytestmark = pytest.mark.usefixtures("no_errors_logged")


def chain(**b):
    return flow("w", shell("a"), shell("b", after=["a"], **b), shell("c", after=["b"]))


def test_stopped_shows_only_once_the_worker_says_so_and_is_never_retried(engine):
    engine.apply(chain(retries=3))
    run = engine.trigger("w")
    engine.finish(engine.claim())
    claim = engine.claim()
    engine.act("stop", run)
    assert states(run) == {"a": "succeeded", "b": "running", "c": "stopped"}
    assert (state(run), instance(run, "b").attempt.stop_requested) == ("running", True)
    engine.finish(claim, "failed")
    assert (state(run), engine.claim()) == ("stopped", None)


def test_stopping_one_instance_blocks_its_descendants(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.act("stop", run, "b")
    assert engine.pretend() == ["a"]
    assert states(run) == {"a": "succeeded", "b": "stopped", "c": "blocked"}


def test_stop_cancels_a_retry(engine, clock):
    engine.apply(flow("w", shell("a", retries=1, retry_delay=5)))
    run = engine.trigger("w")
    engine.pretend(failing=["a"])
    engine.act("stop", run)
    clock.wait(5)
    assert (state(run), engine.claim()) == ("stopped", None)


def test_a_mark_releases_descendants_whatever_is_above_it(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.pretend(failing=["a"])
    engine.act("mark", run, "b")
    assert engine.pretend() == ["c"]
    assert (instance(run, "b").marked, instance(run, "b").acted_by) == (True, engine.user)


def test_a_running_instance_is_neither_marked_paused_nor_rerun(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.claim()
    assert engine.act("mark", run, "a") == engine.act("pause", run, "a") == []
    with pytest.raises(Refused, match="a is still running"):
        engine.rerun(run, "a")


def test_pause_takes_an_instance_off_the_queue_until_resume(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.act("pause", run, "a")
    assert (engine.claim(), state(run), states(run)["c"]) == (None, "blocked", "blocked")
    engine.act("resume", run, "a")
    assert engine.pretend() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("failing", "names", "choice", "expected"),
    [
        pytest.param("", "b", {}, "b", id="one"),
        pytest.param("", "b", {"downstream": True}, "bc", id="with downstream"),
        pytest.param("", "", {}, "abc", id="all"),
        pytest.param("b", "", {"only_failed": True}, "bc", id="only what failed"),
        pytest.param("", "ac", {}, "ac", id="a selection"),
    ],
)
def test_what_a_rerun_executes(engine, failing, names, choice, expected):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.pretend(failing)
    engine.rerun(run, *names, **choice)
    assert engine.pretend() == list(expected)
    assert state(run) == "succeeded"


def test_a_rerun_with_nothing_to_do_is_refused(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.pretend()
    with pytest.raises(Refused, match="nothing to rerun"):
        engine.rerun(run, only_failed=True)


def test_a_task_that_is_not_repeatable_needs_confirming_in_bulk(engine):
    engine.apply(chain(repeatable=False))
    run = engine.trigger("w")
    engine.pretend()
    assert [spared.name for spared in engine.rerun(run).spared] == ["b"]
    assert engine.pretend() == ["a", "c"]
    engine.rerun(run, repeat_all=True)
    assert engine.pretend() == ["a", "b", "c"]
    engine.rerun(run, "b")
    assert engine.pretend() == ["b"]


def test_a_rerun_keeps_the_order_across_a_task_that_it_skips(engine):
    engine.apply(chain(repeatable=False))
    run = engine.trigger("w")
    engine.pretend()
    engine.rerun(run)
    first = engine.claim()
    assert engine.claim() is None
    engine.finish(first, "failed")
    assert instance(run, "c").cause == instance(run, "a")


def test_a_rerun_holds_back_what_is_below_a_running_task(engine):
    engine.apply(chain())
    run = engine.trigger("w")
    engine.finish(engine.claim())
    second = engine.claim()
    engine.rerun(run, "a")
    first = engine.claim()
    engine.finish(second)
    assert engine.claim() is None
    engine.finish(first)
    assert engine.pretend() == ["c"]


def test_stop_and_rerun_do_not_resume_a_paused_task(engine):
    engine.apply(chain(mode="paused"))
    run = engine.trigger("w")
    engine.act("stop", run)
    engine.rerun(run, only_failed=True)
    assert engine.pretend() == ["a"]
    assert states(run) == {"a": "succeeded", "b": "paused", "c": "blocked"}


def test_a_rerun_keeps_code_and_values_unless_it_takes_the_latest(engine):
    def submit(word):
        task = shell("a", f"echo {word} ${{own}} ${{shared}} ${{given}}")
        workflow = flow("w", task, params=params(own=word, given="default"))
        engine.apply(workflow, params=params(shared=word))

    submit("old")
    run = engine.run("w", given="typed")
    submit("new")
    logs = []
    for latest in (False, True):
        engine.rerun(run, latest=latest)
        engine.work()
        logs.append(log(run, "a"))
    assert logs == ["old old old typed\n", "new new new typed\n"]
    assert instance(run, "a").attempts.get(number=1).script == "echo old old old typed"


def test_the_latest_version_brings_the_new_tasks_that_the_rerun_reaches(engine):
    engine.apply(flow("w", shell("a")))
    run = engine.trigger("w")
    engine.pretend()
    engine.apply(
        flow("w", shell("up"), shell("a", after=["up"]), shell("down", after=["a"]), shell("aside"))
    )
    engine.rerun(run, "a", latest=True, downstream=True)
    assert engine.pretend() == ["up", "a", "down"]


def test_the_latest_version_must_still_have_what_failed(engine):
    engine.apply(flow("w", shell("a"), shell("gone")))
    run = engine.trigger("w")
    engine.pretend(failing=["gone"])
    engine.apply(flow("w", shell("a")))
    with pytest.raises(Refused, match="no longer has gone"):
        engine.rerun(run, latest=True)
    engine.act("mark", run, "gone")
    engine.rerun(run, latest=True)
    assert (engine.pretend(), state(run)) == (["a"], "succeeded")


def test_a_manual_run_at_a_slot_takes_the_latest_schedules_values_under_those_typed(engine):
    def apply(value):
        params = [{"name": name, "value": "default"} for name in "ab"]
        inherited = [{"name": name, "inherited": True} for name in "ab"]
        schedule = {"kind": "daily", "at": "02:00", "values": dict.fromkeys("ab", value)}
        load = shell("load", "echo ${a} ${b}", params=inherited)
        engine.apply(flow("daily", load, params=params, schedule=schedule))

    apply("old")
    run = engine.trigger("daily", datetime(2024, 3, 1, 2, tzinfo=UTC), b="typed")
    engine.work()
    apply("new")
    engine.rerun(run, latest=True)
    engine.work()
    attempts = instance(run, "load").attempts.order_by("number")
    assert [each.log.get().text for each in attempts] == ["old typed\n", "new typed\n"]
