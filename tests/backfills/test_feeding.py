"""Groups, failures, and what operators do to a backfill."""

from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.backfills import feeding, feeding_runs, services
from apps.backfills.models import Backfill
from apps.errors import Refused
from apps.runs.claiming import claim_next
from apps.runs.creation import ALL_BUT_BACKFILL_RANKS
from apps.runs.models import Slot
from apps.studio.live import pause_task
from tests.backfills.driving import (
    DAILY,
    HOURLY,
    asking,
    cells,
    claim_all,
    drain,
    instances,
    start,
    state_of,
)
from tests.engine import flow, noop, params, shell
from tests.runs.conftest import no_errors_logged  # noqa: F401
from tests.runs.threads import together

pytestmark = pytest.mark.usefixtures("no_errors_logged")


def chain(engine, **a):
    engine.apply(flow("w", shell("a", **a), shell("b", after=["a"]), schedule=DAILY))


def control(engine, action, backfill):
    return getattr(services, action)(user=engine.user, backfill=backfill)


def slot_states(engine, name):
    return dict(Slot.objects.filter(task=engine.task(name)).values_list("period", "state"))


def test_groups_run_side_by_side_and_their_dates_in_turn(engine):
    engine.apply(flow("w", shell("a"), schedule=DAILY))
    backfill = start(engine, "w", 11, 13, groups=2)
    claims = claim_all(engine)
    assert list(claims) == ["a 11", "a 13"]
    engine.finish(claims["a 13"])
    assert (engine.claim(), state_of(backfill)) == (None, "running")
    engine.finish(claims["a 11"])
    assert (drain(engine), state_of(backfill)) == (["a 12"], "succeeded")
    assert set(slot_states(engine, "a").values()) == {"succeeded"}


@pytest.mark.parametrize("repair", ["rerun failures", "rerun", "mark"])
def test_a_failure_holds_its_group_until_any_repair(engine, repair):
    chain(engine)
    backfill = start(engine, "w", 11, 14, groups=2)
    assert drain(engine, failing=["a 11"]) == ["a 11", "a 13", "b 13", "a 14", "b 14"]
    assert (state_of(backfill), backfill.groups.first().held_at.day) == ("waiting", 11)
    run = instances(backfill).get(state="failed").run
    if repair == "rerun failures":
        assert control(engine, "rerun_failures", backfill) == 1
    elif repair == "rerun":
        engine.rerun(run, "a")
    else:
        engine.act("mark", run, "a")
    assert state_of(backfill) == "running"
    assert drain(engine)[-3:] == ["b 11", "a 12", "b 12"]
    assert (state_of(backfill), backfill.groups.first().held_at) == ("succeeded", None)


def test_it_can_go_on_after_a_failure_and_then_ends_as_failed(engine):
    chain(engine)
    backfill = start(engine, "w", 11, 12, on_failure="go_on")
    assert (drain(engine, failing=["a 11"]), state_of(backfill)) == (
        ["a 11", "a 12", "b 12"],
        "failed",
    )
    control(engine, "rerun_failures", backfill)
    assert (drain(engine), state_of(backfill)) == (["a 11", "b 11"], "succeeded")
    with pytest.raises(Refused, match="nothing to rerun"):
        control(engine, "rerun_failures", backfill)


def test_a_paused_backfill_begins_no_date(engine):
    chain(engine)
    backfill = start(engine, "w", 11, 12)
    control(engine, "pause", backfill)
    assert (drain(engine), state_of(backfill)) == (["a 11", "b 11"], "paused")
    control(engine, "resume", backfill)
    assert (drain(engine), state_of(backfill)) == (["a 12", "b 12"], "succeeded")


def test_after_stop_nothing_starts_and_untouched_slots_stay_as_they_were(engine):
    chain(engine)
    start(engine, "w", 11)
    drain(engine)
    backfill = start(engine, "w", 11, 14, groups=2, on_failure="go_on")
    claim = engine.claim()
    control(engine, "stop", backfill)
    assert state_of(backfill) == "running"
    engine.finish(claim)
    assert (drain(engine), state_of(backfill)) == ([], "stopped")
    assert slot_states(engine, "a") == slot_states(engine, "b") == {"2024-01-12": "succeeded"}
    with pytest.raises(Refused, match="was stopped"):
        control(engine, "resume", backfill)


def test_it_can_start_later_with_the_version_and_values_of_its_creation(engine):
    def submit(word):
        task = shell("a", f"echo {word} ${{region}}")
        engine.apply(flow("w", task), params=params(region=word))

    submit("old")
    later = timezone.now() + timedelta(hours=1)
    backfill = start(engine, "w", start_at=later)
    submit("new")
    feeding.feed_due()
    assert (engine.claim(), state_of(backfill)) == (None, "waiting")
    with time_machine.travel(later):
        feeding.feed_due()
    assert engine.claim().attempt.script == "echo old old"


def test_a_key_makes_a_double_click_one_backfill(engine):
    chain(engine)
    request = asking(engine, "a")

    def click(key="k"):
        return services.create_backfill(user=engine.user, request=request, key=key)

    first, second = together(click, click)
    assert (first, Backfill.objects.count(), len(cells(first))) == (second, 1, 2)
    stem = f"a_{timezone.now():%Y%m%d}"
    assert (first.name, click("other").name) == (f"{stem}_1", f"{stem}_2")


def test_the_scheduler_feeds_what_a_crash_left(engine, monkeypatch):
    chain(engine)
    backfill = start(engine, "w", 11, 12)
    with monkeypatch.context() as crash:
        crash.setattr(feeding, "feed", lambda _: None)
        assert drain(engine) == ["a 11", "b 11"]
    feeding.feed_due()
    assert (drain(engine), state_of(backfill)) == (["a 12", "b 12"], "succeeded")


def test_a_large_date_is_made_in_batches(engine, monkeypatch):
    monkeypatch.setattr(feeding_runs, "BATCH", 100)
    engine.apply(flow("w", shell("a"), schedule=HOURLY))
    backfill = start(engine, "w")
    assert instances(backfill).count() == 5
    feeding.feed_due()
    assert (len(drain(engine)), state_of(backfill)) == (24, "succeeded")


def test_a_dry_start_leaves_its_slot_and_stays_dry_in_a_rerun(engine):
    chain(engine)
    backfill = start(engine, "a", dry_run_start=True)
    engine.work()
    for latest in (False, True):
        engine.rerun(instances(backfill)[0].run, latest=latest)
        engine.work()
    assert [a.dry_run for a in instances(backfill).get(name="a").attempts.all()] == [True] * 3
    assert (slot_states(engine, "a"), slot_states(engine, "b")) == ({}, {"2024-01-12": "succeeded"})


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("choice", "expected"),
    [("stay", ("paused", False)), ("dry_run", ("succeeded", True)), ("run", ("succeeded", False))],
)
def test_the_choice_for_paused_tasks_survives_a_rerun(engine, live, choice, expected):
    chain(engine, mode="normal" if live else "paused")
    pause_task(user=engine.user, task=engine.task("a"), paused=live)
    backfill = start(engine, "w", 11, 12, paused_tasks=choice)
    run = instances(backfill).order_by("pk")[0].run
    engine.act("stop", run)
    engine.rerun(run)
    drain(engine)
    assert (
        list(instances(backfill).filter(name="a").values_list("state", "dry_run")) == [expected] * 2
    )
    assert state_of(backfill) == ("blocked" if choice == "stay" else "succeeded")


@pytest.mark.parametrize(("choice", "slots"), [("dry_run", 0), ("run", 1)])
def test_dry_run_tasks_run_only_when_asked(engine, choice, slots):
    chain(engine, mode="dry_run")
    start(engine, "w", dry_run_tasks=choice)
    assert (drain(engine), len(slot_states(engine, "a"))) == (["a 11", "b 11"], slots)


def test_it_takes_no_turn_from_tonight_and_ranks_below_it(engine):
    engine.apply(flow("w", shell("a"), noop("n"), schedule=DAILY))
    start(engine, "w", 11, 12, groups=2)
    with time_machine.travel(engine.workflow("w").next_due):
        engine.schedule()
    share = claim_next(engine.worker, backfill_first=True)
    tonight = iter(lambda: claim_next(engine.worker, ALL_BUT_BACKFILL_RANKS), None)
    triggers = [claim.attempt.instance.run.trigger for claim in (share, *tonight)]
    assert triggers == ["backfill", "scheduled", "scheduled"]


@pytest.mark.parametrize("action", ["pause", "resume", "stop", "rerun_failures"])
def test_a_viewer_cannot_control_it(engine, people, action):
    chain(engine)
    backfill = start(engine, "w", 11, 12)
    with pytest.raises(PermissionDenied):
        getattr(services, action)(user=people["viewer"], backfill=backfill)
