"""What a backfill's instances wait for."""

import random
import time
from datetime import UTC, datetime

import pytest
import time_machine

from apps.backfills import feeding, services
from apps.backfills.preview import preview
from apps.studio.schedules.timeline import Tick
from tests.backfills.driving import (
    DAILY,
    asking,
    cells,
    claim_all,
    drain,
    instances,
    label,
    start,
    state_of,
)
from tests.engine import flow, shell
from tests.runs.conftest import no_errors_logged  # noqa: F401
from tests.runs.threads import together

pytestmark = pytest.mark.usefixtures("no_errors_logged")

TWICE_A_DAY = "0 0,12 * * *"
SLOT = datetime(2024, 1, 12, 2, tzinfo=UTC)


def three(engine, apart):
    """a, then b, then c: in one workflow or in three."""
    if apart:
        engine.apply(
            flow("wa", shell("a"), schedule=DAILY),
            flow("wb", shell("b", after=["wa.a"]), schedule=DAILY),
            flow("wc", shell("c", after=["wb.b"]), schedule=DAILY),
        )
    else:
        tasks = shell("a"), shell("b", after=["a"]), shell("c", after=["b"])
        engine.apply(flow("wa", *tasks, schedule=DAILY))


def without(engine, *names):
    return {"downstream": "list", "unticked_ids": [engine.task(name).pk for name in names]}


@pytest.mark.parametrize("apart", [False, True])
def test_order_holds_through_a_task_that_is_left_out(engine, apart):
    three(engine, apart)
    backfill = start(engine, "a", 11, 12, select=without(engine, "b"))
    [(first, claim)] = claim_all(engine).items()
    engine.finish(claim, "failed")
    assert (first, cells(backfill)) == ("a 11", {"a 11": "failed", "c 11": "blocked"})
    services.rerun_failures(user=engine.user, backfill=backfill)
    assert (drain(engine), state_of(backfill)) == (["a 11", "c 11", "a 12", "c 12"], "succeeded")


def test_over_green_slots_it_waits_for_its_own_instances_across_groups(engine):
    engine.apply(
        flow("hourly", shell("load"), schedule=TWICE_A_DAY),
        flow("daily", shell("sum", after=["hourly.load"]), schedule=DAILY),
    )
    for _ in range(2):
        backfill = start(engine, "load", 11, 14, groups=2)
        claims = list(iter(engine.claim, None))
        first_group = [c for c in claims if c.attempt.instance.run.business_date.day == 11]
        for claim in claims:
            if claim not in first_group:
                engine.finish(claim)
        # The 13th needs hours of the 12th, which are not made yet, and does not hold up the 14th.
        assert sorted(drain(engine)) == ["load 14", "load 14", "sum 14", "sum 15"]
        assert cells(backfill)["sum 13"] == "waiting"
        for claim in first_group:
            engine.finish(claim)
        rest = drain(engine)
        assert rest[:3] == ["sum 11", "load 12", "load 12"]
        assert (sorted(rest[3:]), state_of(backfill)) == (["sum 12", "sum 13"], "succeeded")


def test_a_dry_instance_counts(engine):
    three(engine, apart=True)
    start(engine, "a", dry_run_start=True)
    assert drain(engine) == ["a 11", "b 11", "c 11"]


def test_an_instance_does_not_wait_for_the_rest_of_an_upstream_run(engine):
    engine.apply(
        flow("up", shell("a"), shell("slow", after=["a"]), schedule=DAILY),
        flow("down", shell("b", after=["up.a"]), schedule=DAILY),
    )
    start(engine, "a")
    engine.finish(engine.claim())
    assert set(claim_all(engine)) == {"slow 11", "b 11"}


def test_a_task_that_depends_on_itself_is_blocked_by_its_own_failure(engine):
    engine.apply(flow("w", shell("a", after=[{"task": "a", "period": "previous"}]), schedule=DAILY))
    backfill = start(engine, "w", 11, 13, on_failure="go_on")
    drain(engine, failing=["a 11"])
    assert cells(backfill) == {"a 11": "failed", "a 12": "blocked", "a 13": "blocked"}
    services.rerun_failures(user=engine.user, backfill=backfill)
    assert (drain(engine), state_of(backfill)) == (["a 11", "a 12", "a 13"], "succeeded")


def submit_before_the_slot(engine, apart):
    with time_machine.travel(datetime(2024, 1, 1, tzinfo=UTC)):
        three(engine, apart)


@pytest.mark.parametrize("apart", [False, True])
def test_an_unselected_slot_that_failed_holds_until_repaired_or_ignored(engine, apart):
    submit_before_the_slot(engine, apart)
    run = engine.trigger("wa", SLOT)
    drain(engine, failing=["a 11"])
    alone = {"downstream": "none"}
    backfill = start(engine, "b", 11, 12, select=alone)
    assert (drain(engine), state_of(backfill)) == (["b 12"], "blocked")
    start(engine, "b", select=alone, ignore_unfinished_upstream=True)
    assert drain(engine) == ["b 11"]
    engine.act("mark", run, "a")
    drain(engine)
    assert state_of(backfill) == "succeeded"


def test_an_unfinished_slot_of_the_same_date_holds_the_group(engine):
    submit_before_the_slot(engine, apart=True)
    engine.trigger("wa", SLOT)
    claim = engine.claim()
    backfill = start(engine, "wb", 11, 12)
    assert (cells(backfill), state_of(backfill)) == ({"b 11": "waiting"}, "waiting")
    engine.finish(claim)
    assert drain(engine) == ["b 11", "b 12"]


def test_a_failure_from_before_the_first_submit_is_previewed_and_holds_too(engine):
    three(engine, apart=True)
    engine.trigger("wa", SLOT)
    drain(engine, failing=["a 11"])
    upstream = preview(engine.user, asking(engine, "wb", 11, 12)).upstream
    assert [upstream.names[row.task_id] for row in upstream.unfinished] == ["wa.a"]
    assert upstream.never_ran.total() == 1
    backfill = start(engine, "wb", 11, 12)
    assert (drain(engine), cells(backfill)["b 11"]) == (["b 12"], "blocked")


def test_a_variable_crosses_workflows_on_a_date_before_the_first_submit(engine):
    engine.apply(
        flow("up", shell("a", outputs=[{"name": "rows"}]), schedule=DAILY),
        flow("down", shell("b", "echo ${rows}", after=["up.a"]), schedule=DAILY),
    )
    start(engine, "a")
    engine.finish(engine.claim(), rows="7")
    assert engine.claim().attempt.script == "echo 7"


def random_workflows(rng):
    workflows, earlier = [], []
    for number in range(3):
        name, tasks = f"w{number}", []
        for _ in range(rng.randint(1, 2)):
            after = [*earlier[-1:], *rng.sample(earlier, min(1, len(earlier)))]
            tasks.append(shell(f"t{len(earlier)}", after=sorted(set(after))))
            earlier.append(f"{name}.{tasks[-1]['name']}")
        schedule = rng.choice([DAILY, DAILY, TWICE_A_DAY, "0 3 * * 1,6"]) if number else DAILY
        workflows.append(flow(name, *tasks, schedule=schedule))
    return workflows, [full_name.split(".")[1] for full_name in earlier]


def all_upstream(blueprint, task_id, tick):
    for upstream_id, ticks, _ in blueprint.upstream_slots(task_id, tick):
        for upstream in ticks:
            yield upstream_id, upstream
            yield from all_upstream(blueprint, upstream_id, upstream)


@pytest.mark.parametrize("seed", range(8))
def test_whatever_happens_each_slot_succeeds_once_and_after_its_upstream(engine, seed):
    rng = random.Random(seed)
    workflows, names = random_workflows(rng)
    engine.apply(*workflows)
    backfill = start(
        engine,
        names[0],
        11,
        14,
        select=without(engine, *rng.sample(names[1:], 1)),
        groups=rng.randint(1, 3),
        order=rng.choice(["asc", "desc"]),
        on_failure=rng.choice(["hold", "go_on"]),
        add_upstream_slots=rng.random() < 0.5,
    )
    blueprint, done, running = backfill.blueprint, [], []

    def slot_of(claim):
        instance = claim.attempt.instance
        return instance.task_id, Tick(instance.run.plan_time, instance.run.period)

    while state_of(backfill) != "succeeded":
        for claim in iter(engine.claim, None):
            upstream = all_upstream(blueprint, *slot_of(claim))
            assert {slot for slot in upstream if blueprint.includes(*slot)} <= set(done)
            running.append(claim)
        if not running:
            assert state_of(backfill) != "running"
            services.rerun_failures(user=engine.user, backfill=backfill)
            continue
        claim = running.pop(rng.randrange(len(running)))
        succeeds = rng.random() < 0.85
        engine.finish(claim, "succeeded" if succeeds else "failed")
        done += [slot_of(claim)] * succeeds
    feeding.feed_due()
    assert len(done) == len(set(done)) == instances(backfill).count() == backfill.instance_count


def test_workers_that_race_leave_no_instance_waiting(engine):
    three(engine, apart=True)
    backfill = start(engine, "a", 1, 12, groups=4)

    def work():
        deadline = time.monotonic() + 60
        while state_of(backfill) == "running" and time.monotonic() < deadline:
            drain(engine)
            time.sleep(0.01)

    together(work, work, work)
    assert (state_of(backfill), instances(backfill).filter(tries=1).count()) == ("succeeded", 36)
    ends = {label(instance): instance.finished_at for instance in instances(backfill)}
    starts = {label(instance): instance.started_at for instance in instances(backfill)}
    for day in range(1, 13):
        assert ends[f"a {day}"] <= starts[f"b {day}"] <= ends[f"b {day}"] <= starts[f"c {day}"]
        assert day % 3 == 1 or ends[f"c {day - 1}"] <= starts[f"a {day}"]
