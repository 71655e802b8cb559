import re
from datetime import UTC, datetime

import pytest

from apps.runs.attempts import append_log
from tests.engine import flow, instance, shell, sql, state

PLAN = datetime(2023, 9, 20, 10, tzinfo=UTC)


def revision(response):
    return re.search(r'revision="(\w+)"', response.text)[1]


def test_a_poll_is_empty_until_the_run_moves(engine, visit):
    engine.apply(flow("sales", sql("count", "select 1")))
    run = engine.run("sales", PLAN)
    client, url = visit("viewer"), f"/p/shop/runs/{run.pk}/output/"
    ended = client.get(url)
    assert 'first-tab="results"' in ended.text
    assert client.get(url, headers={"X-Revision": revision(ended)}).status_code == 204

    url = f"/p/shop/runs/{engine.trigger('sales').pk}/output/"
    queued = client.get(url)
    assert 'first-tab="log"' in queued.text
    engine.work()
    assert 'state="succeeded"' in client.get(url, headers={"X-Revision": revision(queued)}).text


def test_it_opens_on_the_task_that_failed(engine, visit):
    engine.apply(flow("sales", shell("fine"), shell("broken", "true\nfalse"), shell("last")))
    run = engine.run("sales")
    client, url = visit("viewer"), f"/p/shop/runs/{run.pk}/output/"
    assert f'data-task-id="{engine.task("broken").pk}" data-line="2"' in client.get(url).text
    assert "data-line" not in client.get(url, {"instance": instance(run, "fine").pk}).text


@pytest.mark.parametrize(
    ("task", "ran_line"),
    [
        pytest.param(sql("t", "select '${two}';\nselect nothing"), 3, id="sql holds the value"),
        pytest.param(shell("t", 'echo "${two}"\nfalse'), 2, id="bash holds a variable"),
        pytest.param(
            shell("t", 'echo "${two}"\nfalse\ntrue', params=[{"name": "two", "raw": True}]),
            3,
            id="bash holds a raw value",
        ),
    ],
)
def test_a_value_of_two_lines_does_not_move_the_line_in_the_editor(engine, visit, task, ran_line):
    engine.apply(flow("sales", task, params=[{"name": "two", "value": "a\nb"}]))
    text = visit("viewer").get(f"/p/shop/runs/{engine.run('sales').pk}/output/").text
    assert 'data-line="2"' in text
    assert f'class="line failing" data-number="{ran_line}"' in text


@pytest.mark.parametrize(
    ("who", "status", "ends"),
    [("outsider", 404, "running"), ("viewer", 403, "running"), ("operator", 204, "stopped")],
)
def test_stop_needs_an_operator(engine, visit, who, status, ends):
    engine.apply(flow("sales", shell("wait")))
    run = engine.trigger("sales")
    assert visit(who).post(f"/p/shop/runs/{run.pk}/stop/").status_code == status
    assert state(run) == ends


def test_the_log_streams_without_codes_wherever_it_is_cut(engine, visit):
    engine.apply(flow("sales", shell("talk")))
    engine.trigger("sales")
    claim = engine.claim()
    client, url = visit("viewer"), f"/p/shop/attempts/{claim.attempt.pk}/log/"
    shown, after = "", 0
    for character in "\x1b[1;31m红\x1b(B\x1b[m\r\n\x1b]0;title\x1b\\5%\r9%\n":
        append_log(claim.attempt.pk, character)
        reply = client.get(url, {"after": after}).json()
        shown, after = shown + reply["text"], reply["after"]
        assert not reply["ended"]
    assert shown == "红\n5%\n9%\n"
    engine.complete(claim)
    assert client.get(url, {"after": after}).json() == {"text": "", "after": after, "ended": True}
    download = client.get(f"{url}download/")
    assert download.text == shown
    assert download["Content-Disposition"].startswith('attachment; filename="talk-run-')


def test_a_result_is_served_only_with_its_own_attempt(engine, visit):
    engine.apply(flow("sales", sql("rows", "select null as a, '' as b, 2 as c"), shell("other")))
    run = engine.run("sales")
    own, other = instance(run, "rows").attempt, instance(run, "other").attempt
    client, result = visit("viewer"), own.results.get().pk
    served = client.get(f"/p/shop/attempts/{own.pk}/results/{result}/").json()
    assert (served["columns"], served["rows"]) == (["a", "b", "c"], [[None, "", 2]])
    assert client.get(f"/p/shop/attempts/{other.pk}/results/{result}/").status_code == 404


def test_only_a_small_result_comes_with_the_pane(engine, visit):
    small, large = (
        sql("few", "select 'one <b>' as a"),
        sql("many", "select 'one', * from range(9000)"),
    )
    engine.apply(flow("small", small), flow("large", large))
    client = visit("viewer")
    assert (
        "one &lt;b&gt;&quot;]]" in client.get(f"/p/shop/runs/{engine.run('small').pk}/output/").text
    )
    assert 'data-last=""' in client.get(f"/p/shop/runs/{engine.run('large').pk}/output/").text
