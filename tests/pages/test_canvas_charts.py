import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from apps.runs.models import Attempt, Instance
from apps.runs.views.charts import gantt
from apps.runs.views.charts.axis import Axis
from apps.runs.views.charts.gantt import chart_rows, page_of
from tests.engine import flow, noop, shell

VIEWS = ("run_graph", "run_shape", "run_states", "run_gantt")
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def get(client, view, run):
    return client.get(reverse(view, args=["shop", run.pk]))


def test_the_graph_is_the_runs_own_and_is_polled_until_it_settles(visit, engine):
    engine.apply(flow("sales", shell("load", "exit 1"), noop("report", after=["load"])))
    run, client = engine.trigger("sales"), visit("viewer")
    assert get(client, "run_states", run).json()["poll"]
    engine.work()
    engine.apply(flow("sales", shell("load"), noop("other")))
    names = {
        str(node["id"]): node["name"] for node in get(client, "run_shape", run).json()["nodes"]
    }
    answer = get(client, "run_states", run).json()
    tasks = {names[task_id]: task for task_id, task in answer["tasks"].items()}
    assert (answer["poll"], tasks["load"]["state"]) == (None, "failed")
    assert (tasks["report"]["state"], tasks["report"]["detail"]) == ("blocked", "by load")


def test_bars_show_earlier_attempts_and_time_queued(visit, engine):
    engine.apply(flow("sales", shell("<i>load", "exit 1", retries=1)))
    run = engine.run("sales")
    for number, start, end in ((1, 0, 2), (2, 5, 10)):
        Attempt.objects.filter(number=number).update(
            started_at=NOON + timedelta(seconds=start), finished_at=NOON + timedelta(seconds=end)
        )
    Instance.objects.update(queued_at=NOON + timedelta(seconds=4))
    page = get(visit("viewer"), "run_gantt", run).text
    bars = re.findall(r'class="(\w+)" data-state="\w+" style="left:(\d+).0+%;width:(\d+)', page)
    assert bars == [("earlier", "0", "20"), ("queued", "40", "10"), ("latest", "50", "50")]
    assert "12:00:04" in page
    assert "<i>load" not in page


def test_a_live_bar_ends_now(engine):
    engine.apply(flow("sales", shell("a"), shell("b")))
    run = engine.trigger("sales")
    now = engine.claim().attempt.started_at + timedelta(minutes=1)
    last_bars = {
        (row.bars[-1].state, row.bars[-1].end) for row in chart_rows(run, list(page_of(run)), now)
    }
    assert last_bars == {("running", now.timestamp()), ("queued", now.timestamp())}


def test_a_long_chart_comes_in_pages_in_the_order_of_its_tasks(visit, engine, monkeypatch):
    monkeypatch.setattr(gantt, "PAGE", 2)
    engine.apply(flow("sales", noop("c", after=["b"]), noop("b", after=["a"]), noop("a")))
    url = reverse("run_gantt", args=["shop", engine.run("sales").pk])
    first, second = (visit("viewer").get(url, {"tab": "gantt", "page": n}) for n in (1, 2))
    assert [[row.name for row in p.context["rows"]] for p in (first, second)] == [["a", "b"], ["c"]]
    assert 'href="?tab=gantt&amp;page=2"' in first.text


def test_hours_before_a_repair_are_cut_out():
    axis = Axis([(0, 60), (28_800, 28_860)])
    assert [round(axis.percent(moment)) for moment in (60, 28_800, 28_860)] == [48, 52, 100]
    assert axis.cuts() == [(pytest.approx(48), 28_740)]


def test_ticks_are_round_on_the_runs_clock():
    start = NOON.timestamp()
    labels = [label for _, label in Axis([(start, start + 5 * 3600)]).ticks("Asia/Kolkata")]
    assert labels == ["18:00", "19:00", "20:00", "21:00", "22:00"]


@given(st.lists(st.tuples(st.floats(1e9, 2e9), st.floats(0, 1e7)), min_size=1, max_size=20))
def test_everything_lies_on_the_axis_in_order(starts_and_lengths):
    spans = [(start, start + length) for start, length in starts_and_lengths]
    axis = Axis(spans)
    places = [
        round(axis.percent(moment), 6) for moment in sorted(m for span in spans for m in span)
    ]
    ticks = [round(place, 6) for place, _ in axis.ticks("UTC")]
    assert places == sorted(places)
    assert all(0 <= place <= 100 for place in places + ticks)
    assert len(ticks) <= 16


def test_queries_are_fixed_and_outsiders_see_nothing(visit, engine):
    client, counts = visit("viewer"), []
    for size in (1, 12):
        engine.apply(flow("sales", *(noop(f"t{n}") for n in range(size))))
        run = engine.run("sales")
        with CaptureQueriesContext(connection) as queries:
            assert {get(client, view, run).status_code for view in VIEWS} == {200}
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert {get(visit("outsider"), view, run).status_code for view in VIEWS} == {404}
