"""Random projects under random trouble, step by step. STATE_MACHINE_SEEDS runs more of them."""

import os
from datetime import timedelta
from random import Random

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from apps.executors.job import Job
from apps.runs import broker, leases, nudges, sweeps
from apps.runs.claiming import claim_next
from apps.runs.models import Attempt, Instance, Nudge, Process, Run
from tests.runs.chaos import CAP, operate, repair_until_all_succeeded, submit_random_project
from tests.runs.invariants import check_invariants

STEPS = 150


class Machine:
    def __init__(self, engine, clock, rng, monkeypatch):
        self.engine, self.clock, self.rng = engine, clock, rng
        self.workers = [self.new_worker(), self.new_worker()]
        self.messages, self.executing, self.late = 0, [], []
        self.started, self.ended, self.accepted, self.satisfied = set(), {}, set(), set()
        self.lossy, self.hours = True, 0
        deliver = nudges.nudged.send
        monkeypatch.setattr(broker.app, "send_task", lambda *_, **__: self.post())
        monkeypatch.setattr(nudges.nudged, "send", lambda sender: self.lost() or deliver(sender))

    def new_worker(self):
        return leases.register(leases.WORKER, queues=["default"], capacity=4)

    def lost(self):
        return self.lossy and self.rng.random() < 0.25

    def post(self):
        if not self.lost():
            self.messages += self.rng.choice([1, 2])

    def deliver(self):
        """Nothing is claimed without a message, so only the sweep can make up for a lost one."""
        if not self.messages:
            return
        claim = claim_next(self.rng.choice(self.workers))
        if claim is None:
            self.messages -= 1
            return
        attempt, instance = claim.attempt, claim.attempt.instance
        assert (instance.pk, attempt.number) not in self.started
        self.started.add((instance.pk, attempt.number))
        if self.lossy:
            self.check_upstream(instance)
        if claim.work:
            self.executing.append(claim)

    def check_upstream(self, instance):
        run = instance.run
        node = run.plan.nodes[instance.task_id]
        assert not run.instances.filter(task__in=node.parents).exclude(state="succeeded").exists()
        for edge in node.slot_edges if run.trigger == "scheduled" else ():
            # Every schedule is hourly, so a window is the one slot of the last hour.
            end = run.plan_time - timedelta(hours=edge.previous)
            slot = end if end.minute == self.minutes[edge.task_id] else end - timedelta(minutes=30)
            assert slot <= self.submitted_at or (edge.task_id, slot) in self.satisfied

    def finish(self):
        if self.executing:
            claim = self.executing.pop(self.rng.randrange(len(self.executing)))
            state = "succeeded"
            if self.lossy and isinstance(claim.work, Job):
                stopping = Attempt.objects.get(pk=claim.attempt.pk).stop_requested
                state = self.rng.choice([state, state, "failed", *["stopped"] * 5 * stopping])
            assert self.engine.finish(claim, state)
            self.late.append(claim)

    def report_late(self):
        if self.late:
            assert not self.engine.finish(self.rng.choice(self.late))

    def kill_worker(self):
        dead = self.workers.pop(0)
        self.workers.append(self.new_worker())
        Process.objects.filter(pk=dead.pk).update(lease_until=Now() - timedelta(seconds=1))
        lost = [claim for claim in self.executing if claim.attempt.worker_id == dead.pk]
        self.executing = [claim for claim in self.executing if claim not in lost]
        self.sweep()
        for claim in lost:
            assert Attempt.objects.get(pk=claim.attempt.pk).error == sweeps.LOST
            assert not self.engine.finish(claim)

    def sweep(self):
        for worker in self.workers:
            leases.renew(worker)
        sweeps.sweep()

    def pass_time(self):
        long = self.hours < 3 and self.rng.random() < 0.4
        self.hours += long
        self.clock.wait(3600 if long else 20)

    def operate(self):
        operate(self.engine, self.rng)

    def check(self):
        rows = check_invariants(CAP)
        assert self.accepted <= rows.runs.keys()
        self.accepted = set(rows.runs)
        for pk, attempt in rows.attempts.items():
            if attempt.state != "running" or pk in self.ended:
                record = attempt.state, attempt.finished_at, attempt.error
                assert self.ended.setdefault(pk, record) == record
        slots = rows.slots.values()
        self.satisfied |= {(s.task_id, s.plan_time) for s in slots if s.state == "succeeded"}

    def start(self):
        submit_random_project(self.engine, self.rng)
        tasks = list(self.engine.project.tasks.select_related("workflow"))
        self.submitted_at = tasks[0].submitted_since
        self.minutes = {t.pk: t.workflow.next_due.minute for t in tasks if t.workflow.next_due}
        self.clock.wait(3600)

    def stumble(self):
        steps = {
            self.deliver: 30,
            self.finish: 22,
            self.operate: 22,
            self.sweep: 7,
            self.pass_time: 7,
            self.kill_worker: 1,
            self.report_late: 2,
        }
        for step in self.rng.choices(list(steps), list(steps.values()), k=STEPS):
            step()
            self.check()

    def come_to_rest(self):
        self.lossy = False
        for _ in range(50):
            self.sweep()
            while self.messages or self.executing:
                self.deliver()
                self.finish()
            self.check()
            if not Run.objects.filter(state="running").exists():
                break
            self.clock.traveller.shift(30)
            sweeps.start_delayed(timezone.now())
        assert not Instance.objects.filter(state__in=["queued", "running"]).exists()
        assert not Nudge.objects.exists()


@pytest.mark.parametrize("seed", range(int(os.environ.get("STATE_MACHINE_SEEDS", "3"))))
def test_the_promises_hold(engine, clock, monkeypatch, no_errors_logged, seed):
    machine = Machine(engine, clock, Random(seed), monkeypatch)
    machine.start()
    machine.stumble()
    machine.come_to_rest()
    repair_until_all_succeeded(engine, machine.come_to_rest)
