"""Backfills of logical tables: chosen fields, one instance, and what must be confirmed."""

import io
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.core.management import call_command

from apps.backfills import feeding, services
from apps.backfills.preview import preview
from apps.backfills.progress import held_dates, progress
from apps.errors import Refused
from apps.runs import sweeps
from apps.runs.models import Attempt, Slot
from tests.backfills.driving import DAILY, asking, claim_all, drain, instances, start, state_of
from tests.engine import flow, noop, shell
from tests.pages.backfill_form import Form, errors_at, words
from tests.runs.conftest import no_errors_logged  # noqa: F401
from tests.tables.warehouse import atomic, fact, fields, metric, summary

pytestmark = pytest.mark.usefixtures("no_errors_logged")
ALONE = {"downstream": "none"}
ORDERS = [(n, f"2024-01-{11 + n % 3} 10:00:00", "Oslo", 10 * n) for n in range(1, 7)]
RISK = {"name": "risk", "attached": True, "type": "int"}


def facts(net="amount", tax="1", **more):
    return fact(**{"fields": [*fields("id", "city", net=net, **{"the tax": tax}), RISK]} | more)


def backfill(warehouse, name="facts", first=11, last=13, **choices):
    made = start(warehouse.engine, name, first, last, select=ALONE, **choices)
    warehouse.engine.work()
    assert state_of(made) == "succeeded", [i.attempt.error for i in instances(made)]
    return made


def slots(name):
    own = Slot.objects.filter(task__name=name).order_by("period")
    return {int(slot.period[-2:]) - 1: slot.state for slot in own}


@pytest.fixture
def chain(engine):
    """load → facts → report, and in another workflow → mart. Nothing is to be executed."""
    table = {"name": "facts", "kind": "table", "table": facts(), "after": ["load"]}
    engine.apply(
        flow("dw", noop("load"), table, shell("report", after=["facts"]), schedule=DAILY),
        flow("far", shell("mart", after=["dw.facts"]), schedule=DAILY),
    )
    return engine


def test_by_field_and_in_one_instance_give_the_rows_of_date_by_date(anywhere):
    chance = random.Random(8)
    anywhere.orders(
        *(
            (n, f"2024-01-{chance.randint(10, 14)} {chance.choice(['00:00', '23:59'])}:00", "a", n)
            for n in range(40)
        )
    )
    anywhere.apply(facts())
    backfill(anywhere, last=12, one_instance=True)
    anywhere.sql("update facts set risk = id; update orders set city = 'b'")
    anywhere.apply(facts(net="amount * 2"), facts(net="amount * 2") | {"name": "plain"})
    backfill(anywhere, fields=[], one_instance=True)
    backfill(anywhere, "plain")
    rows = 'select id, net, "the tax", ds from {} order by id'
    assert anywhere.sql(rows.format("facts")) == anywhere.sql(rows.format("plain"))
    kept = "select distinct city, risk - id from facts where ds {} '2024-01-13'"
    assert anywhere.sql(kept.format("<")) == [("a", 0)]
    assert anywhere.sql(kept.format("=")) == [("b", None)]
    assert not anywhere.submitted("facts").stale()


def test_one_instance_satisfies_each_slot_and_then_the_dates_run_in_turn(chain):
    made = start(chain, "facts", 11, 13, one_instance=True)
    assert made.instance_count == 7
    [claim] = claim_all(chain).values()
    assert slots("facts") == dict.fromkeys((11, 12, 13), "running")
    chain.finish(claim)
    assert slots("facts") == dict.fromkeys((11, 12, 13), "succeeded")
    assert drain(chain) == [f"{name} {day}" for day in (11, 12, 13) for name in ("report", "mart")]
    assert (state_of(made), progress(made).succeeded, progress(made).unmade) == ("succeeded", 7, 0)


@pytest.mark.parametrize(("on_failure", "resting"), [("hold", "waiting"), ("go_on", "failed")])
def test_a_failed_instance_keeps_every_date_back_until_its_rerun(chain, visit, on_failure, resting):
    # Earlier successes must not let the downstream go ahead.
    start(chain, "facts", 11, 13, select=ALONE)
    drain(chain)
    made = start(chain, "facts", 11, 13, one_instance=True, on_failure=on_failure, groups=2)
    assert (drain(chain, failing=["facts 13"]), state_of(made)) == (["facts 13"], resting)
    assert [day.day for day in held_dates(made)] == ([11, 13] if on_failure == "hold" else [])
    assert slots("facts") == dict.fromkeys((11, 12, 13), "failed")
    page = visit("viewer").get(f"/p/shop/backfills/{made.pk}/?troubled=1")
    assert page.text.count(f'data-instance="{made.joint_instance().pk}"') == 3
    services.rerun_failures(user=chain.user, backfill=made)
    assert (len(drain(chain)), state_of(made), held_dates(made)) == (7, "succeeded", [])


def test_one_instance_is_stopped_with_its_backfill(chain):
    made = start(chain, "facts", 11, 13, one_instance=True)
    [claim] = claim_all(chain).values()
    services.stop(user=chain.user, backfill=made)
    chain.finish(claim, "stopped")
    assert (drain(chain), state_of(made)) == ([], "stopped")
    assert slots("facts") == dict.fromkeys((11, 12, 13), "stopped")


def test_one_instance_is_made_once_across_crashes(chain, monkeypatch):
    with monkeypatch.context() as crash:
        crash.setattr(feeding, "feed", lambda _: None)
        made = start(chain, "facts", 11, 12, one_instance=True)
    feeding.feed_due()
    with monkeypatch.context() as crash:
        crash.setattr(feeding, "feed", lambda _: None)
        assert drain(chain) == ["facts 12"]
    feeding.feed_due()
    assert (len(drain(chain)), state_of(made)) == (4, "succeeded")


def test_one_instance_that_is_lost_with_its_worker_frees_every_slot(chain):
    made = start(chain, "facts", 11, 13, select=ALONE, one_instance=True)
    claim_all(chain)
    sweeps.fail_as_lost(Attempt.objects.all())
    assert (set(slots("facts").values()), state_of(made)) == ({"failed"}, "failed")
    services.rerun_failures(user=chain.user, backfill=made)
    assert (drain(chain), state_of(made)) == (["facts 13"], "succeeded")


def test_one_instance_waits_for_the_upstream_slot_of_every_date(chain):
    failed = start(chain, "load", 11, select=ALONE)
    drain(chain, failing=["load 11"])
    made = start(chain, "facts", 11, 13, select=ALONE, one_instance=True, groups=3)
    assert (drain(chain), state_of(made)) == ([], "blocked")
    services.rerun_failures(user=chain.user, backfill=failed)
    assert (drain(chain), state_of(made)) == (["load 11", "facts 13"], "succeeded")


def test_one_instance_takes_only_the_missing_slots(chain):
    start(chain, "facts", 12, select=ALONE)
    drain(chain)
    made = start(chain, "facts", 11, 13, one_instance=True, only_missing_or_failed=True)
    assert made.joint_instance().periods == ["2024-01-12", "2024-01-14"]
    assert (len(drain(chain)), made.instance_count, state_of(made)) == (7, 7, "succeeded")


def test_one_instance_makes_good_a_failed_run_on_the_overview(chain, visit):
    chain.trigger("dw", datetime(2024, 1, 12, 2, tzinfo=ZoneInfo(chain.project.timezone)))
    chain.pretend(failing=["facts"])

    def failed():
        return visit("viewer").get("/p/shop/overview/").context["night"].failed.count

    assert failed() == 1
    start(
        chain,
        "facts",
        11,
        13,
        one_instance=True,
        select={"downstream": "outputs", "outputs": "far.mart"},
    )
    drain(chain)
    assert failed() == 1
    start(chain, "report", 11)
    drain(chain)
    assert failed() == 0


def test_what_one_instance_cannot_do_is_refused_with_the_reason(warehouse):
    engine = warehouse.engine
    dated = fact("dated", fields=fields("id", day="'${bizdate}'"))
    warehouse.apply(facts(), dated, fact("still", event_time=""))
    looped = {"name": "looped", "kind": "table", "table": fact("looped")}
    engine.apply(
        flow("v", looped | {"after": [{"task": "looped", "period": "previous"}]}, schedule=DAILY)
    )
    causes = {
        "dated": "day uses bizdate",
        "still": "Only an event fact",
        "looped": "cross-cycle",
        "dw": "only to a logical",
    }
    for name, cause in causes.items():
        with pytest.raises(Refused, match=cause):
            start(engine, name, 11, 13, one_instance=True)


def test_a_summary_follows_one_instance_whole_with_its_later_dates(warehouse):
    warehouse.orders(*ORDERS)
    week = summary(metric("week", "total", "7d"))
    warehouse.apply(facts(), week, atomic_metrics=[atomic("total", "sum(net)")])
    made = start(warehouse.engine, "facts", 11, 13, one_instance=True, fields=["net"])
    warehouse.engine.work()
    assert (state_of(made), made.instance_count) == ("succeeded", 10)
    weeks = [week for [week] in warehouse.sql("select week from daily order by ds")]
    assert weeks == [90, 140, 210, 210, 210, 210, 210, 120, 70]


def test_a_table_with_a_paused_field_is_left_out_with_its_downstream(engine):
    paused = fact(fields=["id", {"name": "city", "paused": True}])
    table = {"name": "facts", "kind": "table", "table": paused, "after": ["load"]}
    engine.apply(flow("dw", noop("load"), table, noop("report", after=["facts"])))
    selected = preview(engine.user, asking(engine, "load")).layout.selected
    assert [str(each.reason) for each in selected.candidates] == [
        "has a paused field",
        "downstream of a paused task",
    ]
    assert len(selected.tasks) == 1
    start(engine, "load", select={"leave_out_paused": False})
    assert drain(engine) == ["load 11", "facts 11", "report 11"]


def test_the_form_and_the_calendar_follow_what_has_changed(warehouse, visit):
    warehouse.orders(*ORDERS)
    warehouse.apply(facts())
    backfill(warehouse, one_instance=True)
    client, task = visit("operator"), warehouse.engine.task("facts")
    form = Form(client, task)
    unticked = form.preview(portion="fields")
    assert "Choose a field" in errors_at(unticked, "portion") and 'value="net"' in unticked.text

    warehouse.apply(facts(tax="2"))
    page = form.preview(portion="fields", field_names="net", tab="script", one_instance="on")
    ticks = {name: (t.ticked, t.locked) for name, _, t in page.context["portion"].rows}
    assert ticks == {"city": (False, False), "net": (True, False), "the tax": (True, True)}
    assert "get only the chosen fields" in words(page)
    assert "Start 1 instance " in words(page)

    backfill(warehouse, first=12, last=12, fields=["the tax"])
    calendar = f"/p/shop/workflows/calendar/?task={task.pk}&until=2024-01"
    assert "2024-01-11, 2024-01-13 the tax" in words(client.get(calendar))
    assert "Backfill 2 partitions" not in visit("viewer").get(calendar).text
    client = visit("operator")
    stale = f"/p/shop/backfills/new/?task={task.pk}&stale=2024-01-11"
    assert client.post(stale, {"key": "b" * 32}).url == client.post(stale, {"key": "b" * 32}).url
    made = task.backfills.latest("pk").blueprint
    assert ([day.day for day in made.dates], made.fields) == ([11, 13], ("the tax",))
    warehouse.engine.work()
    assert "older logic" not in client.get(calendar).text.lower()
    assert "calendar" in client.get(stale).url

    warehouse.apply(facts(filter="amount > 10"))
    assert "The source has changed" in errors_at(form.start(portion="fields"), "portion")
    assert 'value="fields" disabled' in form.preview().text
    assert client.get(stale).context["preview"].layout.blueprint.fields == ()


def test_overwriting_history_must_be_confirmed(warehouse, visit):
    warehouse.orders(*ORDERS)
    warehouse.apply(fact("people", kind="dimension", event_time=""))
    backfill(warehouse, "people", last=12)
    with pytest.raises(Refused, match="2 past partitions: 2024-01-11 to 2024-01-12"):
        start(warehouse.engine, "dw", 11, 13)
    backfill(warehouse, "people", only_missing_or_failed=True)
    form = Form(visit("operator"), warehouse.engine.task("people"))
    refused = form.start()
    assert (refused.status_code, "Overwrite them" in refused.text) == (422, True)
    assert form.start(answers="overwrite_history").status_code == 302


def test_the_command_names_the_metrics_that_go_with_the_chosen_one(warehouse):
    warehouse.orders(*ORDERS)
    pair = summary(metric("a", "total", "1d", "big"), metric("b", "count", "7d", "big"))
    atomics = [atomic("total", "sum(net)"), atomic("count", "count(*)")]

    def previewed(condition):
        filters = [{"name": "big", "condition": condition}]
        warehouse.apply(facts(), pair, atomic_metrics=atomics, business_filters=filters)
        said = io.StringIO()
        options = "--dates 2024-01-11 --fields a --scripts --user operator"
        call_command("backfill", "shop", "dw.daily", *options.split(), stdout=said)
        return said.getvalue()

    previewed("net > 10")
    warehouse.write("facts", "2024-01-11")
    backfill(warehouse, "daily", last=11)
    assert "Fields: a.\n" in previewed("net > 10")
    changed = previewed("net > 20")
    assert "Fields: a, b.\n" in changed
    assert "b is added. It shares the changed business filter big with a." in changed
    assert "get only the chosen fields" in changed
