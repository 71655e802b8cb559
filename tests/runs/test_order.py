"""Inside one run: order, blocking, run states and modes."""

import pytest

from apps.studio.live import pause_task
from tests.engine import flow, instance, log, noop, shell, sql, state, states

pytestmark = pytest.mark.usefixtures("no_errors_logged")

DIAMOND = flow(
    "w",
    shell("a"),
    shell("b", after=["a"]),
    shell("c", after=["a"]),
    shell("d", after=["b", "c"]),
    shell("e", after=["d"]),
)


def test_a_task_waits_for_all_of_its_parents(engine):
    engine.apply(DIAMOND)
    run = engine.trigger("w")
    first = engine.claim()
    assert engine.claim() is None
    engine.finish(first)
    left, right = engine.claim(), engine.claim()
    engine.finish(left)
    assert (engine.claim(), states(run)["d"], state(run)) == (None, "waiting", "running")
    engine.finish(right)
    assert engine.pretend() == ["d", "e"]
    assert state(run) == "succeeded"
    used = instance(run, "d").attempt.upstream_attempt_ids
    assert sorted(used) == [left.attempt.pk, right.attempt.pk]


def test_a_failure_blocks_only_its_descendants_and_is_their_cause(engine):
    engine.apply(DIAMOND)
    run = engine.trigger("w")
    assert sorted(engine.pretend(failing=["b"])) == ["a", "b", "c"]
    assert [states(run)[name] for name in "bcde"] == ["failed", "succeeded", "blocked", "blocked"]
    assert instance(run, "e").cause == instance(run, "b")
    assert state(run) == "failed"


def test_run_states_come_in_order_running_stopped_failed_blocked(engine):
    engine.apply(flow("w", shell("a", priority=1), shell("b"), shell("c", mode="paused")))
    run = engine.trigger("w")
    engine.finish(engine.claim(), "failed")
    seen = [state(run)]
    for action, name in [("stop", "b"), ("mark", "b"), ("mark", "a"), ("mark", "c")]:
        engine.act(action, run, name)
        seen.append(state(run))
    assert seen == ["running", "stopped", "failed", "blocked", "succeeded"]


def test_a_paused_task_blocks_until_it_is_resumed(engine):
    engine.apply(flow("w", shell("a", mode="paused"), shell("b", after=["a"])))
    run = engine.run("w")
    assert (run.state, states(run)) == ("blocked", {"a": "paused", "b": "blocked"})
    engine.act("resume", run)
    assert engine.pretend() == ["a", "b"]


def test_the_live_pause_survives_submit_and_touches_only_new_runs(engine):
    engine.apply(flow("w", shell("a")))
    before = engine.trigger("w")
    pause_task(user=engine.user, task=engine.task("a"), paused=True)
    engine.apply(flow("w", shell("a", "echo changed")))
    during = engine.trigger("w")
    pause_task(user=engine.user, task=engine.task("a"), paused=False)
    after = engine.trigger("w")
    assert [states(run)["a"] for run in (before, during, after)] == ["queued", "paused", "queued"]


def test_dry_runs_and_no_ops_succeed_without_executing(engine):
    engine.apply(
        flow(
            "w",
            shell("dry", "echo ran; exit 1", mode="dry_run", queue="nobody"),
            noop("join", after=["dry"]),
        )
    )
    run = engine.run("w")
    assert (run.state, log(run, "dry")) == ("succeeded", "")
    assert [instance(run, name).attempt.dry_run for name in ("dry", "join")] == [True, False]


def test_a_workflow_with_no_tasks_succeeds(engine):
    engine.apply(flow("w"))
    assert engine.run("w").state == "succeeded"


def test_output_that_a_database_cannot_hold_is_still_recorded(engine):
    engine.apply(
        flow(
            "w",
            shell("bytes", r"printf 'a\0b\xff\n'"),
            sql("cells", "select chr(0) as z, 'nan'::double as n, 'inf'::double as i"),
            sql("error", "select error('a' || chr(0))"),
            sql("variable", "select 'a' || chr(0) as v", outputs=[{"name": "v"}]),
        )
    )
    run = engine.run("w")
    assert [states(run)[name] for name in ("bytes", "cells")] == ["succeeded", "succeeded"]
    assert log(run, "bytes").startswith("a")
    assert run.state == "failed"
