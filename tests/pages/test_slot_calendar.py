from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.studio import live
from tests.engine import flow, instance, shell

MARCH = datetime(2024, 3, 1, tzinfo=UTC)
PANEL = {"HX-Request": "true"}


@pytest.fixture
def sales(engine, time_machine):
    """Daily at 02:00 since 1 March. It is now noon on the 10th."""
    time_machine.move_to(MARCH, tick=False)
    tasks = shell("pull"), shell("load", after=["pull"])
    engine.apply(flow("sales", *tasks, schedule="0 2 * * *"))
    time_machine.move_to(MARCH + timedelta(days=9, hours=12), tick=False)
    return engine.workflow("sales")


def ran(engine, name, day, hour=2, failing=()):
    run = engine.trigger(name, MARCH.replace(day=day, hour=hour))
    engine.pretend(failing)
    return run


def days(client, query):
    months = client.get(f"/p/shop/workflows/calendar/?{query}").context["months"]
    return {str(shown): day for _, cells in months for shown, day, *_ in cells}


def test_each_business_date_shows_what_became_of_its_slots(engine, sales, visit):
    ran(engine, "sales", 2)
    ran(engine, "sales", 3, failing=["load"])
    engine.trigger("sales", MARCH.replace(day=4, hour=2))
    engine.claim()
    shown = days(visit("viewer"), f"workflow={sales.pk}")
    expected = {
        "2024-02-20": "unrun",
        "2024-03-01": "succeeded",
        "2024-03-02": "failed",
        "2024-03-03": "running",
        "2024-03-09": "missing",
        "2024-03-10": "coming",
    }
    assert {date: shown[date].state for date in expected} == expected
    assert shown["2024-03-02"].words == "1 succeeded, 1 failed"
    assert (min(shown), max(shown)) == ("2023-10-01", "2024-03-31")

    of_task = days(visit("viewer"), f"task={engine.task('pull').pk}&basis=plan")
    assert [of_task[f"2024-03-0{n}"].state for n in (1, 2, 3)] == ["missing", *["succeeded"] * 2]
    assert max(days(visit("viewer"), f"workflow={sales.pk}&until=2023-09")) == "2023-09-30"


def test_hours_count_towards_their_local_day(engine, sales, visit):
    engine.apply(flow("hits", shell("count"), schedule="0 * * * *", timezone="Asia/Shanghai"))
    for hour in (15, 16, 17):
        ran(engine, "hits", 4, hour)
    shown = days(visit("viewer"), f"task={engine.task('count').pk}&basis=plan")
    assert shown["2024-03-04"].words == "1 succeeded, 23 never run"
    assert (shown["2024-03-05"].state, shown["2024-03-05"].percent) == ("partial", 8)
    assert shown["2024-03-11"].words == "24 not due"


@pytest.mark.parametrize(
    ("zone", "plan_times", "counts"),
    [
        ("Asia/Kathmandu", ["03-04T18:00", "03-04T18:15", "03-05T00:00"], {"03-04": 1, "03-05": 2}),
        # Its clocks go forward on 10 March.
        (
            "America/New_York",
            ["03-09T04:45", "03-09T05:00", "03-10T04:45"],
            {"03-08": 1, "03-09": 2},
        ),
    ],
)
def test_minutes_count_towards_their_local_day(engine, sales, visit, zone, plan_times, counts):
    engine.apply(flow("hits", shell("count"), schedule="*/15 * * * *", timezone=zone))
    for at in plan_times:
        engine.trigger("hits", datetime.fromisoformat(f"2024-{at}Z"))
    engine.pretend()
    shown = days(visit("viewer"), f"task={engine.task('count').pk}&basis=plan")
    assert {date[5:]: day.states.total() for date, day in shown.items() if day.states} == counts


def test_a_crowded_calendar_shows_fewer_months(engine, sales, visit):
    engine.apply(flow("hits", shell("count"), schedule="*/5 * * * *"))
    page = visit("viewer").get(f"/p/shop/workflows/calendar/?task={engine.task('count').pk}")
    assert [month.month for month, _ in page.context["months"]] == [1, 2, 3]
    assert page.context["older"] == "2023-12"


def test_a_day_opens_its_instance_its_run_or_a_list(engine, sales, visit):
    run, client, pull = ran(engine, "sales", 2), visit("operator"), engine.task("pull")

    def opened(query, day):
        return client.get(f"/p/shop/workflows/calendar/day/?{query}&day={day}", headers=PANEL)

    assert f"/instances/{instance(run, 'pull').pk}/" in opened(f"task={pull.pk}", "2024-03-02").url
    assert opened(f"workflow={sales.pk}", "2024-03-02")["HX-Redirect"].endswith(f"/runs/{run.pk}/")
    missing = opened(f"task={pull.pk}", "2024-03-05").text
    assert f"new/?task={pull.pk}&amp;from=2024-03-04&amp;to=2024-03-04" in missing


def test_only_operators_are_offered_a_backfill(engine, sales, visit):
    for address in (
        f"workflows/calendar/?workflow={sales.pk}",
        "workflows/",
        f"workflows/{sales.pk}/",
        f"tasks/{engine.task('pull').pk}/history/",
    ):
        assert "backfills/new/" in visit("operator").get(f"/p/shop/{address}").text
        assert "backfills/new/" not in visit("viewer").get(f"/p/shop/{address}").text
        assert visit("outsider").get(f"/p/shop/{address}").status_code == 404


def test_a_bad_address_is_not_found(sales, visit):
    client = visit("viewer")
    for query in ("", "task=x", f"workflow={sales.pk}&until=0001-01", "workflow=999"):
        assert client.get(f"/p/shop/workflows/calendar/?{query}").status_code == 404


def test_names_stay_text_and_queries_stay_few(engine, sales, visit):
    engine.apply(flow("<b>w", shell("<b>t"), shell("u"), schedule="0 2 * * *"))
    client, query = visit("operator"), f"workflow={engine.workflow('<b>w').pk}"

    def cost():
        with CaptureQueriesContext(connection) as queries:
            for address in (f"?{query}", f"day/?{query}&day=2024-03-08"):
                assert "<b>" not in client.get(f"/p/shop/workflows/calendar/{address}").text
        return len(queries)

    before = [cost(), cost()][1]
    for day in range(2, 6):
        ran(engine, "<b>w", day)
    assert cost() == before


def test_missed_slots_are_one_click_from_a_backfill(engine, sales, visit):
    sales.gaps.create(
        reason="missed",
        first=MARCH.replace(day=8, hour=2),
        last=MARCH.replace(day=10, hour=2),
        count=3,
    )
    text = visit("operator").get("/p/shop/overview/").text
    assert f"new/?workflow={sales.pk}&amp;from=2024-03-07&amp;to=2024-03-09" in text


def test_an_instance_blocked_by_a_switched_off_slot_offers_its_backfill(
    engine, sales, visit, time_machine
):
    engine.apply(flow("report", shell("chart", after=["sales.load"]), schedule="0 13 * * *"))
    live.switch_schedule(user=engine.user, workflow=sales, on=False)
    time_machine.shift(timedelta(hours=1))
    engine.schedule()
    engine.sweep()
    page = f"/p/shop/instances/{instance(engine.scheduled('report')[0], 'chart').pk}/"
    link = f"new/?task={engine.task('load').pk}&amp;from=2024-03-09&amp;to=2024-03-09"
    assert link in visit("operator").get(page).text
    assert link not in visit("viewer").get(page).text
