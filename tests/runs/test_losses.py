"""Workers that die, results that come late and nudges that nobody heard."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db.models.functions import Now

from apps.executors.job import Outcome
from apps.runs import leases, nudges
from apps.runs.attempts import append_log, finish_attempt
from apps.runs.claiming import claim_next
from apps.runs.models import Process
from tests.engine import flow, instance, log, shell, state, states, sub

pytestmark = pytest.mark.usefixtures("no_errors_logged")


def claim_and_die(engine):
    worker = leases.register(leases.WORKER, queues=["default"], capacity=1)
    claim = claim_next(worker)
    engine.sweep()
    assert instance(claim.attempt.instance.run, claim.attempt.instance.name).state == "running"
    Process.objects.filter(pk=worker.pk).update(lease_until=Now() - timedelta(seconds=1))
    engine.sweep()
    return claim


def test_a_lost_attempt_fails_and_its_late_result_is_rejected(engine):
    engine.apply(flow("w", shell("a"), shell("b", after=["a"])))
    run = engine.trigger("w")
    lost = claim_and_die(engine)
    append_log(lost.attempt.pk, "late")
    assert finish_attempt(lost.attempt, Outcome("succeeded", log="later")) is False
    assert (states(run), log(run, "a")) == ({"a": "failed", "b": "blocked"}, "")
    assert instance(run, "a").attempt.error.startswith("Lost")


def test_a_lost_attempt_frees_its_gate_and_cannot_end_its_retry(engine):
    engine.apply(flow("w", shell("a", retries=1, exclusive=True)))
    run = engine.trigger("w")
    lost = claim_and_die(engine)
    retry = engine.claim()
    assert (engine.finish(lost), state(run)) == (False, "running")
    assert (engine.finish(retry), state(run)) == (True, "succeeded")


def test_the_sweep_makes_up_for_a_process_that_died_just_after_its_commit(engine):
    engine.apply(flow("w", sub("call", "child")), flow("child", shell("a")))
    run = engine.trigger("w")
    with patch.object(nudges.nudged, "send"):
        engine.pretend()
    assert state(run) == "running"
    engine.sweep()
    assert state(run) == "succeeded"
