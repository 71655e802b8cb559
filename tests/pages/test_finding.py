import html
import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.projects.models import Project
from apps.studio import drafts, tree
from apps.studio.specs import Kind
from apps.studio.views.catalog.cache import read_tables
from apps.studio.views.finding.matching import fold, marked
from tests.engine import flow, shell, sql


@pytest.fixture
def find(visit):
    """Each hit's address below the project's, and its title."""
    client = visit("viewer")

    def hits(text):
        page = client.get("/p/shop/find/", {"q": text}).text
        found = re.findall(
            r'href="/p/shop/(.*?)".*?<span class="truncate.*?>(.*?)</span>', page, re.S
        )
        return [(html.unescape(url), html.unescape(re.sub("</?mark>", "", t))) for url, t in found]

    return hits


@pytest.fixture
def script(project, people):
    def make(name, text="", project=project):
        user = people["root"]
        return tree.create_script(user=user, project=project, name=name, kind=Kind.SQL, script=text)

    return make


def test_names_and_lines_are_found_in_any_case_and_script(script, find):
    task = script("Ärger_订单", "-- Straße\n\n  select 'ПРИВЕТ' -- 每日销售额，100%")
    script("other", "select 100, 'axb'")
    for text in ("äRGER", "订单", "订单 ärg", "Äｒｇｅｒ", "A\u0308rger"):
        assert find(text) == [(f"studio/?task={task.pk}", task.name)]
    line = (f"studio/?task={task.pk}&line=3", "select 'ПРИВЕТ' -- 每日销售额，100%")
    for text in ("привет", "销售", "额,100", "100%", "/SELECT 'при"):
        assert find(text) == [line]
    assert find("STRASSE") == [(f"studio/?task={task.pk}&line=1", "-- Straße")]
    assert find("a_b") == []


def test_the_search_follows_every_change_and_stays_in_its_project(script, find, people):
    user, task = people["root"], script("one", "alpha")
    script("one", "alpha", Project.objects.create(name="elsewhere"))
    assert len(find("alpha")) == 1
    drafts.save_script(user=user, task=task, script="beta", base_revision=task.script_revision)
    tree.rename_task(user=user, task=task, name="two")
    assert [len(find(text)) for text in ("alpha", "beta", "one", "two")] == [0, 1, 0, 1]
    tree.delete_task(user=user, task=task)
    assert find("beta") == find("two") == []


def test_an_exact_name_comes_first_and_a_prefix_shows_more(script, find):
    for name in ["a_runs", *(f"runs_{number}" for number in range(9))]:
        script(name)
    assert [title for _, title in find("runs")][:2] == ["Runs", "runs_0"]
    assert len(find("runs")) == 7
    assert [title for _, title in find(">runs")][-2:] == ["runs_8", "a_runs"]
    assert ("settings/sources/", "Data sources") in find("")


def test_a_match_far_along_a_line_is_shown(script, find):
    script("long", "x" * 5000 + " needle " + "y" * 5000)
    ((_, shown),) = find("needle")
    assert "needle" in shown
    assert len(shown) < 200


@pytest.mark.parametrize(
    "text", ["\0", "#", "/", "@", "9" * 40, "0000-01-01", "2024-02-30", "𝕩" * 999]
)
def test_odd_text_finds_nothing(find, text):
    assert find(text) == []


def test_marks_fall_on_the_letters_that_matched():
    assert marked("Maße.Ab", [fold("SSE"), "b"]) == [
        ("Ma", False),
        ("ße", True),
        (".A", False),
        ("b", True),
    ]


def test_runs_are_found_by_number_workflow_and_date_in_their_own_zone(engine, find):
    engine.apply(flow("Orders", shell("a"), timezone="Asia/Shanghai"), flow("stock", shell("b")))
    # 2 March in Shanghai, so its business date is 1 March.
    first = engine.trigger("Orders", datetime(2024, 3, 1, 18, tzinfo=UTC))
    later = engine.trigger("Orders", datetime(2024, 3, 9, 18, tzinfo=UTC))
    stock = engine.trigger("stock", datetime(2024, 3, 2, 5, tzinfo=UTC))

    def runs(text):
        return [int(url.split("/")[1]) for url, _ in find(text) if url.startswith("runs/")]

    assert runs(f"#{later.pk}") == runs(str(later.pk)) == [later.pk]
    assert runs("orders") == [later.pk, first.pk]
    for day in ("2024-03-01", "20240301", "2024/3/2", "2024年3月1日"):
        assert runs(f"ORD {day}") == [first.pk]
    assert runs("2024-03-01") == [stock.pk, first.pk]
    assert runs("orders 2024-02-29") == []


def test_tables_come_from_the_catalog_and_the_lineage(engine, find):
    engine.apply(flow("w", sql("a", "create table Sales_日报 as select 1 as n")))
    source = engine.project.sources.get()
    assert [url.split("?")[0] for url, _ in find("@SALES 日报")] == ["lineage/"]
    engine.run("w")
    read_tables(source, max_age=0)
    assert "main.Sales_日报" in [
        t for url, t in find("@sales") if url.startswith("studio/?source=")
    ]


def test_the_queries_do_not_grow_with_the_project(script, find):
    def queries():
        find("load")
        with CaptureQueriesContext(connection) as captured:
            find("load")
        return len(captured)

    for number in range(3):
        script(f"load_{number}", "load")
    few = queries()
    for number in range(3, 12):
        script(f"load_{number}", "load")
    assert queries() == few
