"""The worker and the scheduler in this process, with Celery between them and real scripts."""

import time
from itertools import cycle

import pytest

from apps.executors import lifecycle
from apps.runs import broker
from apps.runs.claiming import claim_next
from apps.runs.crew import INTERRUPTED
from apps.runs.models import Attempt
from apps.runs.scheduler import Scheduler
from apps.runs.worker import Worker
from tests.backfills.driving import DAILY, start
from tests.engine import flow, instance, log, shell, state, sub

pytestmark = pytest.mark.usefixtures("no_errors_logged")


@pytest.fixture
def worker(engine):
    worker, scheduler = Worker(2, ["default"]), Scheduler()
    worker.start()
    scheduler.start()
    yield worker
    scheduler.close()
    worker.close()
    # A real worker is the only one of its process, and leaves these to the exit.
    worker._celery.stop()
    broker.app.tasks.unregister(broker.WAKE)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_sleeping(engine, **fields):
    engine.apply(flow("w", shell("a", "echo began; sleep 600", **fields)))
    run = engine.trigger("w")
    until(lambda: instance(run, "a").attempt and log(run, "a"))
    return run


def test_every_script_runs_once_when_messages_are_dropped_and_repeated(engine, worker, monkeypatch):
    send, copies = broker.app.send_task, cycle([0, 3, 0, 1, 2])
    monkeypatch.setattr(
        broker.app, "send_task", lambda *a, **k: [send(*a, **k) for _ in range(next(copies))]
    )
    tally = 'echo x >> "$DATELOOM_FILES/tally"'
    fan = [shell(f"t{n}", tally, after=["first"], exclusive=n == 0) for n in range(5)]
    call = sub("call", "child", after=[task["name"] for task in fan])
    engine.apply(
        flow("w", shell("first", tally), *fan, call),
        flow("child", shell("inner", tally)),
        flow(
            "count", shell("lines", 'wc -l < "$DATELOOM_FILES/tally"; rm "$DATELOOM_FILES/tally"')
        ),
    )
    runs = [engine.trigger("w") for _ in range(3)]
    until(lambda: all(state(run) == "succeeded" for run in runs))
    count = engine.trigger("count")
    until(lambda: state(count) == "succeeded")
    assert log(count, "lines").strip() == "21"
    assert not Attempt.objects.filter(number__gt=1).exists()


def test_stop_ends_a_running_script(engine, worker):
    run = start_sleeping(engine)
    engine.act("stop", run)
    until(lambda: state(run) != "running")
    assert state(run) == "stopped"


def test_a_worker_that_shuts_down_leaves_its_task_to_be_retried(engine, worker):
    run = start_sleeping(engine, retries=1)
    worker.close()
    retried = instance(run, "a")
    assert (retried.state, retried.attempt.error) == ("queued", INTERRUPTED)


def test_an_attempt_claimed_before_the_lease_lapsed_does_not_start(engine, worker, monkeypatch):
    def claim_and_freeze(*arguments, **options):
        claim = claim_next(*arguments, **options)
        lifecycle.renew(0)
        lifecycle.renew(60)
        return claim

    monkeypatch.setattr("apps.runs.crew.claim_next", claim_and_freeze)
    engine.apply(flow("w", shell("a", "echo began")))
    run = engine.trigger("w")
    until(lambda: state(run) != "running")
    assert "did not renew its lease" in instance(run, "a").attempt.error
    assert log(run, "a") == ""


def test_a_fault_in_the_next_claim_does_not_cost_the_result(engine, worker, monkeypatch):
    def claim_unless_finishing(*arguments, locked, **options):
        claim = claim_next(*arguments, locked=locked, **options)
        if locked and claim:
            broken.append(claim.attempt.instance.name)
            raise KeyError
        return claim

    broken = []
    monkeypatch.setattr("apps.runs.crew.claim_next", claim_unless_finishing)
    engine.apply(flow("w", shell("a", "echo one"), shell("b", "echo two", after=["a"])))
    run = engine.trigger("w")
    until(lambda: state(run) != "running")
    assert (state(run), broken) == ("succeeded", ["b"])
    assert (log(run, "a"), log(run, "b"), Attempt.objects.count()) == ("one\n", "two\n", 2)


def test_more_tasks_run_at_once_than_there_are_connections(engine, monkeypatch, request):
    monkeypatch.setattr("apps.runs.connections.MOST", 1)
    request.getfixturevalue("worker")
    meet = (
        'cd "$DATELOOM_FILES"; touch {}.here; until [ -e {}.here ]; do sleep 0.01; done; rm {}.here'
    )
    engine.apply(flow("w", shell("a", meet.format(*"abb")), shell("b", meet.format(*"baa"))))
    run = engine.trigger("w")
    until(lambda: state(run) != "running")
    assert state(run) == "succeeded"


def test_a_backfill_that_executes_nothing_lets_other_work_past(engine, request):
    dry = [shell(f"t{n}", mode="dry_run") for n in range(150)]
    engine.apply(flow("dry", *dry, schedule=DAILY), flow("w", shell("a")))
    start(engine, "dry")
    run = engine.trigger("w")
    request.getfixturevalue("worker")
    until(lambda: state(run) == "succeeded")
    assert Attempt.objects.filter(pk__lt=instance(run, "a").attempt_id).count() < len(dry)
