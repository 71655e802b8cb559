import json
import re
from datetime import date

import pytest
from django.urls import reverse

from apps.documents import as_json
from apps.tables.models import Approval
from tests.databases import scratch_source
from tests.tables.warehouse import Warehouse, atomic, fact, fields, metric, summary


@pytest.fixture
def warehouse(engine):
    with scratch_source(engine.project, "duckdb") as source:
        warehouse = Warehouse(engine, source)
        warehouse.orders((1, "2024-03-01 09:00", "Oslo", 10), (2, "2024-03-02 09:00", "Rome", 7))
        shared = [atomic("revenue", "sum(amount)")]
        warehouse.apply(fact(), summary(metric("week", "revenue", "7d")), atomic_metrics=shared)
        yield warehouse


class Editor:
    def __init__(self, client, task):
        self.client, self.task = client, task
        self.revision = client.get(self.url("ide_script")).json()["revision"]

    def url(self, name):
        return reverse(name, args=["shop", self.task.pk])

    def post(self, name, **body):
        return self.client.post(self.url(name), body, "application/json")

    def save(self, table):
        response = self.post("ide_script", script=json.dumps(table), revision=self.revision)
        if response.status_code == 200:
            self.revision = response.json()["revision"]
        return response


@pytest.fixture
def editor(warehouse, visit):
    return Editor(visit("developer"), warehouse.engine.task("facts"))


def boxes(response, name):
    return re.findall(rf'name="{name}" value="(.*?)"', response.text)


def test_a_definition_is_saved_unless_it_is_unreadable_or_somebody_saved_first(editor, visit):
    rival = Editor(editor.client, editor.task)
    assert editor.save(fact(filter="amount >")).status_code == 200
    conflict = rival.save(fact(filter="amount > 1"))
    assert (conflict.status_code, conflict.json()["savedBy"]) == (409, "developer")
    assert json.loads(conflict.json()["script"])["filter"] == "amount >"
    for text in ("{", "null", "[]", '{"kind": "cube"}', "[" * 10_000):
        assert editor.post("ide_script", script=text, revision=editor.revision).status_code == 400

    [problem] = editor.post("ide_analysis", script="").json()["problems"]
    assert problem["name"] == "filter"

    visit("operator")
    assert editor.client.get(editor.url("table_editor")).status_code == 200
    for name in ("ide_script", "table_check", "table_sample", "table_physical"):
        assert editor.post(name).status_code == 403


def test_the_source_checks_fields_and_gives_any_dates_rows(editor):
    editor.save(fact(fields=fields("id", paid="amont")))
    [problem] = editor.post("table_check").json()["problems"]
    assert problem["name"] == "fields[1].expression"
    assert "amont" in editor.post("table_sample", day="2024-03-02").json()["message"]

    editor.save(fact(fields=fields("id", paid="amount * 2", day="'${bizdate}'")))
    assert editor.post("table_check").json()["problems"] == []
    assert "${bizdate}" in editor.post("ide_analysis", script="").json()["script"]
    [row] = editor.post("table_sample", day="2024-03-02").json()["rows"]
    assert {2, 14, "20240302"} <= set(row)


def test_submit_narrows_and_drops_only_what_is_confirmed(editor, warehouse):
    warehouse.write("facts", date(2024, 3, 1))
    editor.save(fact(fields=["id", {"name": "amount", "type": "smallint"}]))
    client, url = editor.client, reverse("submit_workflow", args=["shop", editor.task.workflow_id])
    dialog = client.get(url)
    assert "Drop the column city" in dialog.text
    assert "which may lose values" in dialog.text
    assert "Fix this first" not in dialog.text
    changes, confirms = boxes(dialog, "change"), boxes(dialog, "confirm")
    assert len(confirms) == 2

    outdated = [f"{editor.task.pk}:0"]
    for change, confirm in ((changes, confirms[:1]), (changes, confirms[1:]), (outdated, confirms)):
        assert client.post(url, {"change": change, "confirm": confirm}).status_code == 422
        assert not Approval.objects.exists()

    assert client.post(url, {"change": changes, "confirm": confirms}).status_code == 204
    assert "1 partition was" in client.get(editor.url("table_surroundings")).json()["standing"]
    warehouse.write("facts", date(2024, 3, 1))
    assert warehouse.sql("select * exclude (ds) from facts") == [(1, 10)]


def test_the_editor_confirms_a_change_for_the_definition_that_was_shown(editor, warehouse):
    warehouse.sql("create table facts (ds date, id int, city varchar, amount int)")
    assert warehouse.attempt("facts", date(2024, 3, 1)).state == "failed"
    client, url = editor.client, editor.url("table_physical")
    confirms = boxes(client.get(url), "confirm")

    original = as_json(editor.task.settings.table)
    editor.save(fact(filter="amount > 0"))
    assert "changed while you were looking" in client.post(url, {"confirm": confirms}).text
    editor.save(original)
    assert client.post(url, {"confirm": confirms}).status_code == 204
    warehouse.write("facts", date(2024, 3, 1))


def test_run_asks_before_it_puts_todays_rows_in_a_past_partition(editor, warehouse):
    warehouse.write("facts", date(2024, 3, 1))
    past = {"plan_time": "2024-03-02 03:00"}
    assert editor.post("ide_run_preview", **past).json()["overwrites"] == ""

    editor.save(fact(event_time=""))
    assert editor.post("ide_run_preview").json()["overwrites"] == ""
    assert "2024-03-01" in editor.post("ide_run_preview", **past).json()["overwrites"]
    typed = {"sys_biz_day": {"text": "2024-03-01", "constant": True}}
    assert editor.post("ide_run", values=typed).status_code == 400
    assert editor.post("ide_run", **past).status_code == 400
    assert editor.post("ide_run", overwrite=True, **past).status_code == 200


@pytest.mark.parametrize("unfinished", [{"from": ""}, {"filter": "id >"}])
def test_run_refuses_a_half_written_table_without_crashing(editor, warehouse, unfinished):
    base = fact("base", kind="dimension", event_time="")
    warehouse.apply(
        base,
        fact(),
        summary(metric("week", "revenue", "7d")),
        atomic_metrics=[atomic("revenue", "sum(amount)")],
    )
    editor = Editor(editor.client, editor.task)
    assert editor.save(fact(source="base", event_time="") | unfinished).status_code == 200
    assert editor.post("ide_run_preview").json()["overwrites"] == ""
    assert editor.post("ide_run").status_code == 400


def test_a_shared_metric_lists_its_users_and_changing_it_changes_them(warehouse, visit):
    client, page = visit("developer"), reverse("shared_metrics", args=["shop"])
    edit, remove = (f"{page}atomic_metrics/{verb}/?name=revenue" for verb in ("edit", "delete"))
    assert ">daily</a>" in client.get(page).text
    assert "revenue" not in client.get(page, {"q": "count"}).text
    [digest] = boxes(client.get(edit), "digest")

    def save(**changes):
        return client.post(edit, atomic("revenue", "max(amount)") | {"digest": digest} | changes)

    assert "has no aggregate" in save(expression="amount").text
    assert "is used by daily" in save(name="income").text
    assert "is used by daily" in client.post(remove).text
    assert save().status_code == 204
    assert not warehouse.engine.task("daily").is_submitted
    assert "just changed this to: max(amount)" in save(expression="min(amount)").text

    odd = {"name": "已付 & <b>", "condition": "amount > 0"}
    assert client.post(f"{page}business_filters/edit/", odd).status_code == 204
    [address] = re.findall(r'hx-get="(\S+/delete/\S+)"', client.get(page).text)
    assert visit("operator").post(address).status_code == 403
    assert visit("developer").post(address).status_code == 204
    assert "已付" not in client.get(page).text


def test_settings_show_a_derived_edge_with_its_window_and_no_way_to_remove_it(warehouse, visit):
    url = reverse("task_settings", args=["shop", warehouse.engine.task("daily").pk])
    pane = visit("developer").get(url).text
    assert "the last 7 days" in pane
    assert "Data source" in pane
    assert "Remove facts" not in pane
