"""Retries, timeouts, priorities, queues, exclusive tasks and caps."""

import pytest

from apps.runs import leases
from apps.runs.claiming import claim_next
from apps.runs.creation import PROMPT_RANKS
from apps.runs.triggers import run_draft
from tests.engine import flow, instance, noop, shell, sql, state, states

pytestmark = pytest.mark.usefixtures("no_errors_logged")


def test_retries_keep_every_attempt_and_start_afresh_on_a_rerun(engine):
    engine.apply(flow("w", shell("a", retries=2), shell("b", after=["a"])))
    run = engine.trigger("w")
    assert engine.pretend(failing=["a"]) == ["a"] * 3
    assert states(run) == {"a": "failed", "b": "blocked"}
    engine.rerun(run, "a")
    engine.pretend(failing=["a"])
    attempts = instance(run, "a").attempts.order_by("number").values_list("number", "state")
    assert list(attempts) == [(number, "failed") for number in range(1, 7)]


def test_a_retry_waits_for_its_delay_and_the_run_stays_running(engine, clock):
    engine.apply(flow("w", shell("a", retries=1, retry_delay=60), shell("b", after=["a"])))
    run = engine.trigger("w")
    engine.pretend(failing=["a"])
    clock.wait(59)
    assert (engine.claim(), state(run), instance(run, "a").hold) == (None, "running", "retry")
    clock.wait(1)
    assert engine.pretend() == ["a", "b"]


def test_a_timeout_fails_the_attempt(engine):
    engine.apply(flow("w", shell("a", "sleep 60", timeout=0.1)))
    run = engine.run("w")
    assert run.state == "failed"
    assert "0.1" in instance(run, "a").attempt.error


def test_temporary_runs_go_first_then_higher_priorities_then_older(engine):
    engine.apply(
        flow("w", shell("low", priority=-1), shell("plain"), shell("high", priority=100)),
        flow("later", shell("second")),
        flow("draft", shell("tried", priority=-100)),
    )
    engine.trigger("w")
    engine.trigger("later")
    run_draft(user=engine.user, workflow=engine.workflow("draft"))
    assert engine.pretend() == ["tried", "high", "plain", "second", "low"]


def test_a_worker_of_several_queues_takes_the_best_of_them_all(engine):
    ranked = [("a", "big", 3), ("b", "default", 2), ("c", "big", 1), ("d", "default", 0)]
    tasks = [shell(name, queue=queue, priority=rank) for name, queue, rank in reversed(ranked)]
    engine.apply(flow("w", *tasks, shell("other", queue="other", priority=9)))
    engine.trigger("w")
    engine.worker = leases.register(leases.WORKER, queues=["default", "big"], capacity=1)
    assert engine.pretend() == ["a", "b", "c", "d"]


def test_the_kept_place_takes_only_what_must_start_promptly(engine):
    engine.apply(flow("w", shell("script", priority=100), noop("nothing")))
    engine.trigger("w")
    assert claim_next(engine.worker, PROMPT_RANKS).attempt.instance.name == "nothing"
    assert claim_next(engine.worker, PROMPT_RANKS) is None


def test_only_a_worker_of_its_queue_takes_a_task(engine):
    engine.apply(flow("w", shell("a", queue="big")))
    engine.trigger("w")
    assert engine.claim() is None
    claim = claim_next(leases.register(leases.WORKER, queues=["big"], capacity=1))
    assert claim.work.has_files is False


def test_an_exclusive_task_runs_once_at_a_time_and_holds_up_nothing_else(engine):
    engine.apply(flow("w", shell("a", exclusive=True)), flow("other", shell("b")))
    _, second, _ = engine.trigger("w"), engine.trigger("w"), engine.trigger("other")
    first = engine.claim()
    assert engine.pretend() == ["b"]
    assert instance(second, "a").hold == "task"
    engine.finish(first, "failed")
    assert engine.pretend() == ["a"]


def test_a_dry_run_does_not_wait_for_an_exclusive_task(engine):
    engine.apply(flow("w", shell("a", exclusive=True)))
    engine.trigger("w")
    engine.claim()
    engine.apply(flow("w", shell("a", exclusive=True, mode="dry_run")))
    assert engine.run("w").state == "succeeded"


def test_the_line_at_a_gate_moves_on_when_its_head_is_stopped(engine):
    engine.apply(flow("w", shell("a", exclusive=True)))
    _, second, third = (engine.trigger("w") for _ in range(3))
    first = engine.claim()
    assert engine.claim() is None
    engine.finish(first)
    engine.act("stop", second)
    engine.sweep()
    engine.pretend()
    assert state(third) == "succeeded"


def test_a_source_cap_limits_instances_and_can_be_raised_live(engine):
    engine.project.sources.update(concurrency_cap=2)
    engine.apply(flow("w", *(sql(name, "select 1") for name in "abcd")))
    engine.trigger("w")
    first, second, third = engine.claim(), engine.claim(), engine.claim()
    assert second and third is None
    engine.finish(first)
    assert engine.claim() and engine.claim() is None
    engine.project.sources.update(concurrency_cap=3)
    engine.sweep()
    assert engine.claim()
