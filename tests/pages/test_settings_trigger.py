from datetime import UTC, datetime

import pytest
from django.urls import reverse

from apps.runs.models import Run
from apps.studio.live import switch_schedule
from apps.studio.views.settings.plan_times import read_plan_time, spell_plan_time
from tests.engine import flow, shell


@pytest.fixture
def clock(time_machine):
    return lambda day: time_machine.move_to(datetime(2024, 3, day, 12, tzinfo=UTC))


@pytest.fixture
def orders(engine):
    params = [{"name": "city", "value": "Oslo"}, {"name": "n", "value": "1", "type": "INTEGER"}]
    own = shell("own", "echo ${city}", params=[{"name": "city", "value": "Rome"}])
    inherited = [{"name": name, "inherited": True} for name in ("city", "n")]
    load = shell("load", "echo ${city} ${n}", params=inherited)
    engine.apply(flow("orders", load, own, params=params, schedule="0 2 * * *"))
    return engine.workflow("orders")


def url(workflow, name="trigger_workflow"):
    return reverse(name, args=["shop", workflow.pk])


def test_it_sends_only_changed_values_and_makes_one_run(visit, orders):
    client = visit("operator")
    assert "Shadowed in own" in client.get(url(orders)).text
    values = {"value.city": "Oslo", "default.city": "Oslo", "value.n": "7", "default.n": "1"}
    first, second = (client.post(url(orders), values | {"newest_run": 0}) for _ in range(2))
    run = Run.objects.get()
    assert first.url == second.url == reverse("run", args=["shop", run.pk])
    assert [(each["name"], each["value"]) for each in run.given] == [("n", "7")]
    assert run.period == ""

    client.post(url(orders), values | {"newest_run": run.pk})
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"plan_time": "03/04/2024"}, "ambiguous"),
        ({"value.n": "many"}, "INTEGER"),
        ({"value.town": "many"}, "no parameter named town"),
    ],
)
def test_a_refusal_keeps_what_was_typed(visit, orders, fields, cause):
    response = visit("operator").post(url(orders), fields)
    assert response.status_code == 422
    assert cause in response.text
    assert f'value="{next(iter(fields.values()))}"' in response.text
    assert not Run.objects.exists()


def test_it_says_whether_the_run_satisfies_a_slot(visit, orders):
    client = visit("operator")
    dialog = client.get(url(orders), {"plan_time": "2024-03-01T10:00:00+08:00"}).text
    assert 'value="2024-03-01 02:00"' in dialog
    assert "satisfies the slot of 2024-03-01" in dialog
    assert "2024-02-29" in dialog
    reading = client.get(url(orders, "read_trigger_time"), {"plan_time": "2024-03-01 02:01"})
    assert "satisfies no slot" in reading.text


def test_it_lists_unsatisfied_slots_until_they_are_repaired(visit, engine, clock):
    clock(1)
    engine.apply(flow("daily", shell("load", "test ${bizdate} != 20240302"), schedule="0 2 * * *"))
    workflow = engine.workflow("daily")
    clock(3)
    engine.schedule()
    engine.work()
    switch_schedule(user=engine.user, workflow=workflow, on=False)
    clock(4)
    engine.schedule()
    clock(5)
    client = visit("operator")
    assert client.get(url(workflow)).context["slots"] == [
        ("2024-03-05 02:00", "never run"),
        ("2024-03-04 02:00", "switched off"),
        ("2024-03-03 02:00", "failed"),
    ]
    client.post(url(workflow), {"plan_time": "2024-03-04 02:00"})
    engine.work()
    states = [state for _, state in client.get(url(workflow)).context["slots"]]
    assert states == ["never run", "failed"]


@pytest.mark.parametrize("hour", [0, 1])
def test_a_plan_time_in_a_repeated_hour_reads_back(hour):
    moment = datetime(2024, 10, 27, hour, 30, tzinfo=UTC)
    assert read_plan_time(spell_plan_time(moment, "Europe/Oslo"), "Europe/Oslo", "") == moment


def test_roles(visit, orders):
    assert visit("viewer").post(url(orders)).status_code == 403
    assert visit("outsider").get(url(orders)).status_code == 404


def test_a_run_at_a_slot_starts_from_the_schedules_values(visit, engine):
    params = [{"name": "city", "value": "Oslo"}]
    load = shell("load", "echo ${city}", params=[{"name": "city", "inherited": True}])
    schedule = {"kind": "daily", "at": "02:00", "values": {"city": "Lima"}}
    engine.apply(flow("orders", load, params=params, schedule=schedule))
    client, address, slot = visit("operator"), url(engine.workflow("orders")), "2024-03-01 02:00"
    assert 'name="value.city" value="Oslo"' in client.get(address).text
    assert 'name="value.city" value="Lima"' in client.get(address, {"plan_time": slot}).text
    for typed in (
        {"plan_time": slot, "value.city": "Lima", "default.city": "Lima"},
        {"plan_time": slot, "value.city": "Oslo", "default.city": "Lima"},
        {"plan_time": "2024-03-01 02:01", "value.city": "Oslo", "default.city": "Oslo"},
    ):
        for _sent_twice in range(2):
            client.post(address, typed | {"newest_run": 0})
        engine.work()
    runs = Run.objects.order_by("pk")
    logs = [run.instances.get().attempt.log.get().text for run in runs]
    assert logs == ["Lima\n", "Oslo\n", "Oslo\n"]
