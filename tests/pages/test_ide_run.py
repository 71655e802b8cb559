"""Run from the IDE: what its dialog asks, and what the run's record then says."""

import pytest

from apps.runs.models import Run
from tests.engine import flow, instance, log, record, shell, sql, state

SECRET = "hunter2-hunter2"


@pytest.fixture
def call(visit, engine):
    client = visit("developer")

    def post(action, task="t", values=None, **body):
        url = f"/p/shop/ide/task/{engine.task(task).pk}/{action}/"
        if action == "tab":
            return client.get(url)
        if action == "run-dialog":
            return client.post(url, body)
        body["values"] = {name: {"text": text} for name, text in (values or {}).items()}
        return client.post(url, body, content_type="application/json")

    return post


@pytest.fixture
def run(call, engine):
    def execute(**body):
        response = call("run", **body)
        assert response.status_code == 200, response.text
        engine.work()
        return Run.objects.get(pk=response.json()["id"])

    return execute


def parameter(name, value, **fields):
    return {"name": name, "value": value, **fields}


def sources(run):
    return {name: (row["value"], row["source"]) for name, row in record(run, "t").items()}


def test_only_changed_values_become_prompts(engine, call, run):
    task = shell("t", 'echo "${city} ${day} ${region}"', params=[parameter("day", "bizdate")])
    engine.apply(
        flow("w", task, params=[parameter("city", "Rome")]), params=[parameter("region", "EU")]
    )
    body = {"plan_time": "2024/3/1 2pm", "values": {"city": "Xi'an", "day": "bizdate"}}
    preview = call("run-preview", **body).json()
    assert dict(preview["results"]) == {"city": "Xi'an", "day": "20240229", "region": "EU"}
    assert preview["planTime"] == "2024-03-01 14:00:00"
    started = run(**body)
    assert sources(started) == {
        "city": ("Xi'an", "prompt"),
        "day": ("20240229", "task"),
        "region": ("EU", "global"),
    }
    assert engine.task("t").is_submitted
    assert f"/runs/{started.pk}/output/" in call("tab").text


def test_a_tab_shows_only_the_users_own_run(engine, run, visit):
    engine.apply(flow("w", shell("t")))
    output = f"/runs/{run().pk}/output/"
    assert output not in visit("admin").get(f"/p/shop/ide/task/{engine.task('t').pk}/tab/").text


@pytest.mark.parametrize(
    ("body", "name", "line", "cause"),
    [
        ({"plan_time": "01/02/2024"}, "plan time", None, "is ambiguous"),
        ({"values": {"n": "seven"}}, "n", 2, "is not of type INTEGER"),
        ({"values": {"n": "bizdata"}}, "n", 2, "bizdate"),
        ({"selection": "SELECT '${other}'", "first_line": 2}, "other", 2, "has no value"),
    ],
)
def test_a_refusal_names_the_cause_and_the_line(engine, call, body, name, line, cause):
    engine.apply(flow("w", sql("t", "SELECT\n${n}", params=[parameter("n", "1", type="INTEGER")])))
    response = call("run", **body)
    [problem] = response.json()["problems"]
    assert (response.status_code, problem["name"], problem["line"]) == (400, name, line)
    assert cause in problem["message"]
    assert not Run.objects.exists()


def test_a_selection_runs_alone_and_fails_on_the_editors_line(engine, call, run):
    script = "print('outside')\nif False:\n    print('inside')\n    1 / 0"
    engine.apply(flow("w", {"name": "t", "kind": "python", "script": script}))
    body = {"selection": "    print('inside')\n    1 / 0", "first_line": 3}
    assert "lines 3 to 4" in call("run-dialog", **body).text
    started = run(**body)
    assert "inside" in log(started, "t")
    assert "outside" not in log(started, "t")
    assert instance(started, "t").attempt.error_line == 4


def test_secrets_reach_neither_the_dialog_nor_the_record(engine, call, run):
    rows = [parameter("key", SECRET, secret=True), parameter("url", "x:${key}")]
    engine.apply(flow("w", shell("t", 'echo "${key} ${url}"', params=rows)))
    attempt = instance(engine.run("w"), "t").attempt_id
    shown = call("run-dialog").text + call("run-dialog", attempt=attempt).text
    shown += call("run-preview", values={"key": SECRET + "!"}).text
    typed = run(values={"key": SECRET + "!"})
    assert SECRET not in f"{shown} {typed.prompts} {record(typed, 't')} {log(typed, 't')}"
    assert sources(run(attempt=attempt)) == {"key": ("******", "task"), "url": ("******", "task")}


def test_a_variable_is_typed_or_takes_its_last_value(engine, call, run):
    producer = sql("up", "SELECT 42 AS total", outputs=[{"name": "total"}])
    reader = shell("t", 'echo "${label}"', after=["up"], params=[parameter("label", "n=${total}")])
    engine.apply(flow("w", producer, reader))
    assert "total is a variable of up" in call("run").json()["message"]
    assert "n=7" in log(run(values={"total": "7"}), "t")
    engine.run("w")
    assert "last value from up" in call("run-dialog").text
    label = record(run(), "t")["label"]
    assert (label["value"], label["untrusted"]) == ("n=42", True)


def test_open_in_editor_keeps_the_checks_of_each_values_source(engine, call, run):
    script = "SELECT '${city}', '${bizdate}'"
    engine.apply(
        flow("w", sql("t", script), sql("u", "SELECT 1"), params=[parameter("city", "Rome")])
    )
    triggered = engine.run("w", city="1 OR 1=1")
    attempt = instance(triggered, "t").attempt_id
    dialog = call("run-dialog", attempt=attempt).text
    assert 'value="1 OR 1=1"' in dialog
    assert f'value="{triggered.plan_time:%Y-%m-%d %H:%M:%S}"' in dialog
    again = run(attempt=attempt, plan_time="2020-01-01")
    assert record(again, "t")["bizdate"]["value"] == record(triggered, "t")["bizdate"]["value"]

    bare = {"attempt": attempt, "selection": "SELECT ${city}"}
    for values in ({}, {"city": "1 OR 1=1"}):
        assert "stands outside quotes" in call("run", values=values, **bare).json()["message"]
    assert state(run(values={"city": "1 + 1"}, **bare)) == "succeeded"
    assert call("run", task="u", attempt=attempt).status_code == 404
