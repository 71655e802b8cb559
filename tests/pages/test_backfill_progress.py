import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.backfills import feeding, services
from apps.backfills.progress import progress, time_each
from apps.backfills.request import Request
from apps.backfills.views.progress import heat_map
from apps.projects.models import Project
from apps.runs.models import Instance
from tests.engine import Engine, flow, params, shell

DAILY = "0 2 * * *"


@pytest.fixture
def sales(engine):
    engine.apply(flow("sales", shell("pull"), shell("load", after=["pull"]), schedule=DAILY))


@pytest.fixture
def start(engine):
    def started(workflow="sales", task=None, last="2024-01-13", **options):
        selection = {"workflow_id": engine.workflow(workflow).pk}
        if task:
            selection |= {"task_id": engine.task(task).pk, "downstream": "all"}
        dates = {"first": "2024-01-11", "last": last}
        request = Request(selection=selection, dates=dates, **options)
        return services.create_backfill(user=engine.user, request=request)

    return started


def address(backfill, rest=""):
    return f"/p/shop/backfills/{backfill.pk}/{rest}"


def cells(response):
    return {
        line.name: re.findall(r'title="([^"]+)"', line.cells)
        for line in response.context["map"].lines
    }


def test_a_failure_holds_its_group_until_it_is_rerun(engine, sales, start, visit):
    backfill, client = start(groups=2), visit("operator")
    engine.pretend(failing=["load"])
    page = client.get(address(backfill))
    assert cells(page) == {
        "pull": ["Succeeded", "Not begun", "Succeeded"],
        "load": ["Failed", "Not begun", "Failed"],
    }
    assert page.context["groups"][0].words == "Held at 2024-01-11"
    assert "2 instances failed</a>, which holds" in page.text
    assert "2 of 6 succeeded" in page.text and "It broke." in page.text
    assert cells(client.get(address(backfill, "?troubled=1"))) == {"load": ["Failed", "Failed"]}

    assert "No other date begins" in client.get(address(backfill, "pause/")).text
    assert "stays held" in client.get(address(backfill, "resume/")).text
    assert "This reruns 2 instances" in client.get(address(backfill, "rerun/")).text
    assert client.post(address(backfill, "rerun/")).status_code == 204
    engine.pretend()
    assert "6 of 6 succeeded" in client.get(address(backfill)).text
    assert "6 of 6" in client.get("/p/shop/backfills/").text
    refused = client.post(address(backfill, "rerun/"))
    assert refused.status_code == 422 and "nothing to rerun" in refused.text


def test_pause_resume_and_stop_say_what_they_touch(engine, sales, start, visit):
    backfill, client = start(), visit("operator")
    assert "Nothing is running now, and 6 instances" in client.get(address(backfill, "stop/")).text
    assert "The others (4 instances) wait" in client.get(address(backfill, "pause/")).text
    client.post(address(backfill, "pause/"))
    engine.pretend()
    page = client.get(address(backfill))
    assert "Paused:" in page.text and "Next is 2024-01-12" in page.text
    client.post(address(backfill, "resume/"))
    claim = engine.claim()
    warning = client.get(address(backfill, "stop/")).text
    assert "ends 1 instance running now, and 3 instances will never start" in warning
    client.post(address(backfill, "stop/"))
    engine.finish(claim, "stopped")
    page = client.get(address(backfill))
    assert cells(page)["load"] == ["Succeeded", "Stopped", "Not run"]
    assert "resume/" not in page.text and "rerun/" not in page.text


def test_viewers_read_and_outsiders_find_nothing(sales, start, visit):
    backfill = start()
    for rest in ("", "?tab=graph", "shape/", "states/"):
        assert visit("viewer").get(address(backfill, rest)).status_code == 200
        assert visit("outsider").get(address(backfill, rest)).status_code == 404
    assert "stop/" not in visit("viewer").get(address(backfill)).text
    for action in ("pause", "resume", "stop", "rerun"):
        assert visit("viewer").post(address(backfill, f"{action}/")).status_code == 403
    assert visit("viewer").get("/p/shop/backfills/pick/").status_code == 403


def test_tasks_of_another_project_show_only_to_its_readers(engine, sales, start, visit, people):
    books = Engine(Project.objects.create(name="books"), people["root"])
    load = {"project": "shop", "task": "sales.load"}
    books.apply(flow("ledger", shell("payroll", after=[load]), schedule=DAILY))
    engine.user = people["root"]
    backfill = start(task="pull")
    engine.pretend(failing=["payroll"])
    cell = f"tasks/{books.task('payroll').pk}/?date=2024-01-11"
    for rest in ("", "?troubled=1", "shape/", cell):
        assert "payroll" in visit("root").get(address(backfill, rest)).text
        assert "payroll" not in visit("operator").get(address(backfill, rest)).text
    page = visit("operator").get(address(backfill)).text
    assert "1 task of other projects not shown" in page and "rerun/" not in page
    assert visit("operator").post(address(backfill, "stop/")).status_code == 422
    assert backfill.name in visit("root").get("/p/books/backfills/").text


def test_a_cell_of_hours_lists_them_and_added_slots_are_apart(engine, start, visit):
    engine.apply(
        flow("hits", shell("count"), schedule="0 */6 * * *"),
        flow("close", shell("sum", after=["hits.count"]), schedule="0 2 3 * *"),
    )
    backfill, client = start("hits", "count", last="2024-01-11"), visit("viewer")
    engine.finish(engine.claim(), "failed")
    engine.pretend()
    shown = cells(client.get(address(backfill)))
    assert (shown["count"][0], shown["sum"]) == ("3 succeeded, 1 failed", ["No slot"])
    listed = client.get(address(backfill, f"tasks/{engine.task('count').pk}/?date=2024-01-11"))
    assert [i.state for i in listed.context["page"]] == ["failed", *["succeeded"] * 3]
    added = client.get(address(backfill, "?tab=added"))
    assert list(cells(added)) == ["sum"]
    assert [str(day) for day in added.context["map"].dates] == ["2024-02-02"]


def test_the_heat_map_is_a_window_with_a_fixed_number_of_queries(
    engine, sales, start, visit, monkeypatch
):
    monkeypatch.setattr(heat_map, "TASKS", 3)
    monkeypatch.setattr(heat_map, "DATES", 4)
    engine.apply(flow("wide", *(shell(f"t{n}") for n in range(5)), schedule=DAILY))
    small, large = start(), start("wide", last="2024-01-20", groups=5)
    engine.pretend(failing=["load", "t4"])
    client = visit("operator")

    def cost(url):
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
        return len(queries)

    assert cost(address(large)) == cost(address(small))
    assert cost("/p/shop/backfills/") == cost("/p/shop/backfills/?q=wide")
    corner = cells(client.get(address(large, "?page=2&dates=3")))
    assert corner == {"t3": ["Succeeded", "Not begun"], "t4": ["Failed", "Not begun"]}
    assert list(cells(client.get(address(large, "?q=+T2")))) == ["t2"]
    assert [group.page for group in client.get(address(large)).context["groups"]] == [1, 1, 2, 2, 3]


def test_a_poll_is_answered_at_once_until_something_moves(
    engine, sales, start, visit, time_machine
):
    time_machine.move_to("2024-02-01", tick=False)
    backfill, client = start(), visit("operator")
    calendar = f"/p/shop/workflows/calendar/?workflow={backfill.workflow_id}"
    revisions = dict.fromkeys((address(backfill), "/p/shop/backfills/", calendar), "none")

    def changed():
        answers = {url: client.get(url, headers={"X-Revision": r}) for url, r in revisions.items()}
        news = {url: a["X-Revision"] for url, a in answers.items() if a.status_code == 200}
        revisions.update(news)
        return len(news)

    assert (changed(), changed()) == (3, 0)
    engine.pretend()
    assert (changed(), changed()) == (3, 0)
    engine.rerun(backfill.steps.first().run, "load")
    assert changed() == 3
    assert progress(backfill).counts == {"succeeded": 5, "queued": 1}


def test_a_poll_of_the_list_sees_an_end_that_is_fed_late(
    engine, sales, start, visit, time_machine, monkeypatch
):
    time_machine.move_to("2024-02-01", tick=False)
    backfill, client = start(), visit("operator")
    engine.pretend()
    engine.rerun(backfill.steps.first().run, "load")
    with monkeypatch.context() as late:
        late.setattr(feeding, "feed", lambda backfill_id: False)
        engine.pretend()
    seen = client.get("/p/shop/backfills/", headers={"X-Revision": "none"})["X-Revision"]
    feeding.feed_due()
    assert client.get("/p/shop/backfills/", headers={"X-Revision": seen}).status_code == 200


def test_progress_sees_a_rerun_that_has_not_been_fed(engine, sales, start, monkeypatch):
    backfill = start()
    engine.pretend()
    monkeypatch.setattr("apps.backfills.feeding.feed", lambda backfill_id: False)
    engine.rerun(backfill.steps.first().run, "load")
    assert progress(backfill).counts == {"succeeded": 5, "queued": 1}


def test_the_page_names_the_values_and_the_hours(engine, start, visit):
    task = shell("count", "echo ${region}")
    engine.apply(flow("hits", task, schedule="0 * * * *", params=params(region="eu")))
    backfill = start("hits", values={"region": "us"}, time_from="08:00", time_to="09:30")
    page = visit("viewer").get(address(backfill)).text
    assert "region=us" in page and "08:00\u201309:30" in page


def test_names_stay_text(engine, start, visit):
    engine.apply(flow("<b>w", shell("<b>t"), schedule="0 */12 * * *"))
    backfill, client = start("<b>w", name="<b>n"), visit("operator")
    engine.pretend(failing=["<b>t"])
    run = backfill.steps.first().run
    cell = f"tasks/{engine.task('<b>t').pk}/?date=2024-01-11"
    urls = [address(backfill, rest) for rest in ("", "stop/", cell)]
    urls += [f"/p/shop/{rest}/" for rest in ("backfills", "backfills/pick", f"runs/{run.pk}")]
    for url in urls:
        text = client.get(url).text
        assert "&lt;b&gt;" in text and not re.search("<b>[wtn]", text), url


def test_the_empty_list_offers_the_first_step(engine, visit):
    client = visit("operator")
    assert "Submit a task in the Studio" in client.get("/p/shop/backfills/").text
    engine.apply(flow("sales", shell("pull"), shell("load")))
    assert "Pick a task or workflow" in client.get("/p/shop/backfills/").text
    picks = client.get("/p/shop/backfills/pick/?q=LOAD").text
    assert re.findall(r"new/\?(\w+=\d+)", picks) == [f"task={engine.task('load').pk}"]


def test_the_overview_shows_the_backfill_in_place_of_its_runs(engine, sales, start, visit):
    backfill, client = start(groups=3), visit("viewer")
    engine.pretend(failing=["load"])
    overview = client.get("/p/shop/overview/")
    assert not overview.context["night"].failed and not overview.context["night"].counts
    assert address(backfill) in overview.text
    assert address(backfill) in client.get(f"/p/shop/runs/{backfill.steps.first().pk}/").text


def test_a_backfill_repairs_a_night_only_with_the_tasks_that_failed(engine, sales, start, visit):
    engine.trigger("sales", datetime(2024, 1, 12, 2, tzinfo=UTC))
    engine.pretend(failing=["pull"])
    for task, still_failed in (("load", 1), ("pull", 0)):
        start(task=task, last="2024-01-11", ignore_unfinished_upstream=True)
        engine.pretend()
        night = visit("viewer").get("/p/shop/overview/").context["night"]
        assert night.failed.count == still_failed


def test_an_instance_says_which_slot_of_the_backfill_it_waits_for(engine, sales, start, visit):
    engine.apply(flow("report", shell("chart", after=["sales.load"]), schedule="0 5 * * *"))
    start(task="pull", last="2024-01-11")
    chart = Instance.objects.get(name="chart")

    def reason():
        text = visit("viewer").get(f"/p/shop/instances/{chart.pk}/").text
        return re.sub("<.*?>", "", re.search('<span class="why">.*', text)[0])

    assert reason().startswith("Waiting for the 2024-01-12 slot of sales / load")
    engine.pretend(failing=["load"])
    engine.sweep()
    assert reason().startswith("Blocked by the 2024-01-12 slot of sales / load")
    assert "failed: It broke." in reason()


def test_an_instance_says_that_its_backfill_has_not_reached_a_slot(engine, start, visit):
    engine.apply(
        flow("hits", shell("count"), schedule=DAILY),
        flow("close", shell("sum", after=["hits.count"]), schedule="0 5 3 * *"),
    )
    start("hits", "count")
    page = visit("viewer").get(f"/p/shop/instances/{Instance.objects.get(name='sum').pk}/")
    assert "Waiting for 3 of 31 slots of" in page.text
    services.pause(user=engine.user, backfill=engine.project.backfills.get())
    engine.pretend()
    assert (
        "which its backfill has not reached" in visit("viewer").get(page.request["PATH_INFO"]).text
    )


def test_a_failed_cell_can_be_rerun_with_a_fixed_script(engine, sales, start, visit):
    backfill = start(task="load")
    engine.pretend(failing=["load"])
    fixed = shell("load", "echo fixed", after=["pull"])
    engine.apply(flow("sales", shell("pull"), fixed, schedule=DAILY))
    choice = {"action": "rerun", "instance": Instance.objects.get().pk, "version": "latest"}
    visit("operator").post("/p/shop/repair/", choice | {"confirm": "1"})
    assert engine.pretend() == ["load"] * 3
    assert Instance.objects.earliest("pk").attempt.script == "echo fixed"
    assert progress(backfill).percent == 100


def test_time_left_follows_the_pace_and_ignores_a_pause(engine, sales, start):
    def span(first, last):
        noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
        return noon + timedelta(seconds=first), noon + timedelta(seconds=last)

    assert time_each([span(0, 10), span(0, 10)]) == timedelta(seconds=5)
    assert time_each([span(0, 10), span(9_000, 9_010)]) == timedelta(seconds=11)
    backfill = start()
    assert progress(backfill).time_left is None
    engine.finish(engine.claim())
    assert progress(backfill).time_left > timedelta()
