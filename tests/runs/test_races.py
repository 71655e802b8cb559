"""Real threads and real commits. SQLite has one writer; PostgreSQL lets these interleave."""

import os
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from random import Random

import pytest
from django.utils import timezone

from apps.executors.job import Job
from apps.runs import leases, sweeps
from apps.runs.claiming import claim_next
from apps.runs.models import Attempt, Run
from apps.runs.scheduling import create_due_runs
from tests.engine import flow, instance, shell, state, states
from tests.runs.chaos import CAP, operate, repair_until_all_succeeded, submit_random_project
from tests.runs.invariants import check_invariants
from tests.runs.threads import together

pytestmark = pytest.mark.usefixtures("no_errors_logged")

ROUNDS = 12


def after(seconds, call, *arguments):
    """Rounds shift one side of a race, so that each meets the other at a different query."""
    return lambda: threading.Event().wait(seconds) or call(*arguments)


def test_tasks_that_finish_together_ready_their_children_and_end_their_run(engine):
    children = (shell(name, after=["a", "b"]) for name in "cd")
    engine.apply(flow("w", shell("a"), shell("b"), *children))
    for _ in range(ROUNDS):
        run = engine.trigger("w")
        for _ in ("parents", "children"):
            together(partial(engine.finish, engine.claim()), partial(engine.finish, engine.claim()))
        assert state(run) == "succeeded"


def test_workers_that_claim_together_respect_gates_and_slots(engine, clock):
    engine.apply(flow("w", shell("a")), flow("x", shell("b", exclusive=True)))
    for _ in range(ROUNDS // 2):
        for _ in range(2):
            engine.trigger("w", timezone.now().replace(hour=0))
            engine.trigger("x")
        claims = [claim for claim in together(*[engine.claim] * 4) if claim]
        assert sorted(claim.attempt.instance.name for claim in claims) == ["a", "b"]
        together(*(partial(engine.finish, claim) for claim in claims))
        assert sorted(engine.pretend()) == ["a", "b"]


def test_a_stop_either_beats_the_claim_or_reaches_its_attempt(engine):
    engine.apply(flow("w", shell("a")))
    for lead in range(ROUNDS):
        run = engine.trigger("w")
        _, claim = together(partial(engine.act, "stop", run), after(lead / 2000, engine.claim))
        if claim:
            assert instance(run, "a").attempt.stop_requested
            engine.finish(claim, "stopped")
        assert (state(run), engine.claim()) == ("stopped", None)


def test_a_waiter_that_arrives_as_its_slot_is_satisfied_is_not_left_waiting(engine, clock):
    tasks = shell("first"), shell("use", after=["first", "up.load"])
    engine.apply(
        flow("up", shell("load", priority=1), schedule="0 * * * *"),
        flow("down", *tasks, schedule="0 * * * *"),
    )
    for lead in range(ROUNDS):
        clock.wait(3600)
        load, first = engine.claim(), engine.claim()
        together(after(lead / 1000, engine.finish, load), partial(engine.finish, first))
        assert states(engine.scheduled("down")[-1])["use"] == "queued"
        engine.pretend()


def test_a_run_that_falls_due_as_the_turn_is_freed_gets_it(engine, clock):
    engine.apply(flow("w", shell("a"), schedule="0 * * * *"))
    clock.wait(3600)
    for lead in range(ROUNDS):
        claim = engine.claim()
        clock.traveller.shift(3600)
        together(after(lead / 1000, engine.finish, claim), engine.schedule, engine.schedule)
        engine.schedule()
        assert [run.state for run in engine.scheduled("w")[lead:]] == ["succeeded", "running"]


class Crowd:
    def __init__(self, engine):
        self.engine, self.over = engine, threading.Event()
        self.lock, self.held, self.started = threading.Lock(), Counter(), Counter()
        self.now = timezone.now()

    @contextmanager
    def executing(self, claim):
        """Checks the limits as the scripts themselves would meet them."""
        instance = claim.attempt.instance
        limits = {(instance.task_id, period): 1 for period in instance.periods}
        if instance.run.plan.nodes[instance.task_id].settings.exclusive:
            limits[instance.task_id] = 1
        if claim.work.source:
            limits["source"] = CAP
        with self.lock:
            self.held.update(list(limits))
            self.started[instance.pk, claim.attempt.number] += 1
            assert all(self.held[key] <= limit for key, limit in limits.items())
        yield
        with self.lock:
            self.held.subtract(list(limits))

    def work(self, rng):
        worker = leases.register(leases.WORKER, queues=["default"], capacity=1)
        while not self.over.is_set():
            leases.renew(worker)
            claim = claim_next(worker)
            if claim and isinstance(claim.work, Job):
                with self.executing(claim):
                    self.over.wait(rng.random() / 100)
                assert self.engine.finish(claim, "failed" if rng.random() < 0.2 else "succeeded")
            elif claim:
                self.engine.complete(claim)
            else:
                self.over.wait(0.01)

    def schedule(self):
        while not self.over.wait(0.03):
            create_due_runs(self.now)
            sweeps.start_delayed(timezone.now())
            sweeps.sweep()

    def operate(self, rng, clock):
        try:
            for step in range(60):
                clock.traveller.shift(timedelta(hours=1) if step % 12 == 0 else 10)
                self.now = timezone.now()
                operate(self.engine, rng)
                self.over.wait(0.01)
        finally:
            self.over.set()


@pytest.mark.parametrize("seed", range(int(os.environ.get("RACE_SEEDS", "1"))))
def test_workers_schedulers_and_an_operator_race(engine, clock, seed):
    rng = Random(seed)
    submit_random_project(engine, rng)
    clock.wait(3600)
    crowd = Crowd(engine)
    workers = [partial(crowd.work, Random(rng.random())) for _ in range(4)]
    together(*workers, crowd.schedule, crowd.schedule, partial(crowd.operate, rng, clock))
    check_invariants(CAP)
    assert set(crowd.started.values()) == {1}

    def come_to_rest():
        for _ in range(50):
            engine.sweep()
            engine.pretend()
            check_invariants(CAP)
            if not Run.objects.filter(state="running").exists():
                break
            clock.traveller.shift(30)
            sweeps.start_delayed(timezone.now())
        assert not Attempt.objects.filter(state="running").exists()

    engine.schedule()
    come_to_rest()
    repair_until_all_succeeded(engine, come_to_rest)
