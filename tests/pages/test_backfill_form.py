import json
from datetime import UTC, date, datetime, time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.backfills.models import Backfill
from apps.backfills.views.form.tabs import TABS
from tests.engine import flow, shell
from tests.pages.backfill_form import DAILY, DATED, Form, errors_at, sales, words

MARKUP = "<img src=x>"


@pytest.fixture
def form(engine, visit):
    engine.apply(sales("echo ${bizdate} ${region}"))
    return Form(visit("operator"), engine.task("load"))


@pytest.mark.parametrize(("who", "status"), [("viewer", 403), ("outsider", 404)])
def test_only_operators_reach_it(form, visit, who, status):
    visit(who)
    for query in ("", form.query):
        assert form.client.get(f"/p/shop/backfills/new/{query}").status_code == status
    assert {form.post(path).status_code for path in ("", "preview/", "tasks.csv")} == {status}
    assert not Backfill.objects.exists()


def test_the_address_fills_it_in(form, engine):
    def page(query):
        return form.client.get(f"/p/shop/backfills/new/{query}")

    dates = "&from=2024-01-11&to=2024-01-13"
    assert "Start 3 instances" in words(page(form.query + dates))
    assert "Start 9 instances" in words(page(f"?workflow={engine.workflow('sales').pk}{dates}"))
    assert "Choose the dates" in words(page(form.query))
    assert "field-error" not in page(form.query).text
    assert f'new/{form.query}"' in page("?q=SALES.lo").text
    assert page("?task=x").status_code == 404


def test_a_draft_is_sent_to_submit_first(form, engine):
    task = engine.task("load")
    type(task).objects.filter(pk=task.pk).update(submitted_in=None)
    assert "Not in production yet" in words(form.client.get(f"/p/shop/backfills/new/{form.query}"))


def test_a_double_click_makes_one_backfill(form):
    first, second = form.start(), form.start()
    assert first.url == second.url == f"/p/shop/backfills/{Backfill.objects.get().pk}/"
    assert form.start(key="b" * 32).url != first.url


def test_every_choice_reaches_the_backfill(form):
    typed = {"name": " fix ", "start": "later", "start_at": "2099/1/1 22:00", "downstream": "all"}
    typed |= {"kind": "month_days", "month_days": "2、 last", "first": "20240101"}
    typed |= {"last": "2024/2/5", "basis": "plan", "groups": "2", "order": "desc"}
    typed |= {"on_failure": "go_on", "slots": "open", "dry_run_start": "on"}
    typed |= {"paused_tasks": "run", "dry_run_tasks": "run", "value.region": "us"}
    response = form.start(**typed, answers="ignore_unfinished_upstream")
    assert response.status_code == 302
    backfill = Backfill.objects.get()
    asked = backfill.blueprint.request
    assert (backfill.name, backfill.start_at) == ("fix", datetime(2099, 1, 1, 22, tzinfo=UTC))
    assert backfill.blueprint.groups == [(date(2024, 2, 1), date(2024, 1, 30)), (date(2024, 1, 1),)]
    assert (asked.on_failure, asked.paused_tasks, asked.dry_run_tasks) == ("go_on", "run", "run")
    assert asked.only_missing_or_failed and asked.dry_run_start and asked.ignore_unfinished_upstream
    assert (asked.values, backfill.task_count) == ({"region": "us"}, 2)


def test_refusals_show_at_their_field_and_what_was_typed_stays(form):
    cases = [
        ("first", "01/02/2024", {"first": "01/02/2024"}),
        ("last", "2024-02-30", {"last": "2024-02-30"}),
        ("last", "reversed", {"last": "2024-01-01"}),
        ("last", "future", {"first": "2099-01-01", "last": "2099-01-02"}),
        ("text", "2024-13-01", {"kind": "list", "text": "2024-01-05\n2024-13-01"}),
        ("weekdays", "at least one", {"kind": "weekdays"}),
        ("month_days", "'32'", {"kind": "month_days", "month_days": "1, 32"}),
        ("outputs", "nowhere", {"downstream": "outputs", "outputs": "nowhere"}),
        ("excluded_outputs", "nowhere", {"downstream": "all", "excluded_outputs": "nowhere"}),
        ("start_at", "Enter the time", {"start": "later"}),
        ("start_at", "has passed", {"start": "later", "start_at": "2024-01-01 10:00"}),
        ("name", "100", {"name": "n" * 200}),
        ("values", "colour", {"value.colour": "red"}),
    ]
    for name, cause, typed in cases:
        response = form.start(**typed)
        assert response.status_code == 422, typed
        assert cause in errors_at(response, name), typed
        assert all(text in response.text for text in typed.values()), typed
    for broken in ({"key": ""}, {"unticked_ids": "x"}, {"stale_unticked": "@"}):
        assert "Reload the page" in words(form.start(**broken))
    assert not Backfill.objects.exists()


def test_a_field_that_is_folded_away_refuses_nothing(form):
    folded = {"month_days": "x", "text": "x", "start_at": "x", "excluded_outputs": "x"}
    assert form.start(**folded, dry_run_start="on").status_code == 302
    assert not Backfill.objects.get().blueprint.request.dry_run_start


def test_the_time_window_shows_only_for_hourly_tasks(form, engine):
    assert "From time" not in form.shows()
    engine.apply(flow("clicks", shell("count", DATED), schedule="0 * * * *"))
    hourly = Form(form.client, engine.task("count"))
    shown = hourly.shows(time_from="8:00", time_to="10:00")
    assert "plan days 2024-01-12 to 2024-01-14, at 08:00, 09:00, 10:00." in shown
    assert "Start 9 instances" in shown
    assert "25:00" in errors_at(hourly.preview(time_to="25:00"), "time_to")
    hourly.start(time_from="8:00")
    assert Backfill.objects.get().blueprint.request.time_from == time(8)


def test_an_end_point_upstream_of_the_start_is_isolated_in_list_and_graph(form, engine):
    ends = {
        "downstream": "ends",
        "chosen_ids": f"{engine.task('pull').pk} {engine.task('report').pk}",
    }
    assert "pull Isolated" in form.shows(**ends, tab="tasks")
    nodes = json.loads(form.preview(**ends, tab="graph").context["shape"])["nodes"]
    assert [node["name"] for node in nodes if node["mode"] == "Isolated"] == ["pull"]


def test_downstream_is_ticked_or_chosen_in_bulk_and_exported(form, engine, project):
    engine.apply(flow("other", shell("stray", DATED), schedule=DAILY))
    pull = Form(form.client, engine.task("pull"))
    load, stray = engine.task("load").pk, engine.task("stray").pk
    for choice, count in [
        ({"downstream": "list", "levels": "1"}, 6),
        ({"downstream": "list", "unticked_ids": load}, 6),
        ({"downstream": "projects", "project_ids": project.pk}, 9),
        ({"downstream": "outputs", "outputs": "sales.report"}, 6),
        ({"downstream": "children", "chosen_ids": load}, 9),
        ({"downstream": "ends", "chosen_ids": f"{load} {stray}"}, 9),
    ]:
        assert f"Start {count} instances" in pull.shows(**choice), choice
    assert "other.stray" in pull.shows(downstream="ends", end_search="stra")
    assert "other.stray Isolated" in pull.shows(downstream="ends", chosen_ids=stray, tab="tasks")
    for tab in TABS:
        assert "All downstream tasks load report" in pull.shows(downstream="list", tab=tab)
    exported = pull.post("tasks.csv", downstream="list", unticked_ids=load, first="")
    assert "attachment" in exported["Content-Disposition"]
    assert "report" in exported.text and "load" not in exported.text


def test_a_task_that_is_not_repeatable_needs_confirming(form, engine):
    engine.apply(sales(repeatable=False))
    assert "not repeatable" in errors_at(form.start(), "answers")
    assert "Start 3 instances" in form.shows(downstream="all")
    assert "Start 6 instances" in form.shows(downstream="all", answers="repeat_all")


def test_a_parameter_names_the_tasks_that_shadow_it(form, engine):
    engine.apply(sales("echo ${region}", params=[{"name": "region", "value": "own"}]))
    assert "Shadowed in load" in form.shows()


def test_text_stays_text_and_secrets_stay_masked(engine, visit):
    secret = {"name": "key", "value": "tangerine-9000", "secret": True}
    tasks = (
        shell(MARKUP, f"echo '{MARKUP}' ${{key}}", repeatable=False),
        shell(f"{MARKUP}2", after=[MARKUP]),
    )
    engine.apply(flow(MARKUP, *tasks, schedule=DAILY, params=[secret]))
    form = Form(visit("operator"), engine.task(MARKUP))
    pages = [form.preview(tab=tab, downstream="list", answers="repeat_all") for tab in TABS]
    assert "******" in pages[-1].text
    pages += [
        form.start(first=MARKUP, name=MARKUP),
        form.client.get("/p/shop/backfills/new/"),
    ]
    for page in pages:
        assert "&lt;img" in page.text
        assert MARKUP not in page.text and secret["value"] not in page.text


def test_a_preview_writes_nothing_and_its_queries_do_not_grow(engine, visit):
    def count(size, last):
        tasks = [shell(f"t{n}", f"{DATED} {n}", after=[f"root{size}"]) for n in range(size)]
        engine.apply(flow(f"w{size}", shell(f"root{size}", DATED), *tasks, schedule=DAILY))
        form = Form(visit("operator"), engine.task(f"root{size}"))
        form.preview(tab="script")
        with CaptureQueriesContext(connection) as queries:
            for tab in TABS:
                assert "Start" in form.shows(tab=tab, downstream="list", last=last)
        assert all(query["sql"].startswith("SELECT") for query in queries)
        return len(queries)

    assert count(2, "2024-01-13") == count(60, "2025-01-10")
