import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from apps.projects.models import Project
from apps.runs.models import Run
from apps.runs.repair import Action, act
from apps.runs.triggers import run_draft
from apps.runs.views.history import listing
from tests.engine import flow, instance, noop, shell, sql

PLAN = datetime(2023, 9, 20, 10, tzinfo=UTC)
DAY = timedelta(days=1)
HOSTILE = "<img src=x onerror=alert(1)>"


def values(**named):
    return [{"name": name, "value": value} for name, value in named.items()]


def words(response):
    assert response.status_code == 200
    return " ".join(strip_tags(response.text.replace("><", "> <")).split())


def listed(response):
    return [run.pk for run in response.context["page"].runs]


def address(run, name):
    return f"/p/shop/instances/{instance(run, name).pk}/"


def every_page(run, name):
    one, attempt = address(run, name), instance(run, name).attempt
    tails = ("", "?tab=graph", "?tab=gantt", "?tab=parameters", "output/")
    return [
        "/p/shop/runs/",
        *(f"/p/shop/runs/{run.pk}/{tail}" for tail in tails),
        *(one, f"{one}panel/", f"{one}compare/?with={attempt.pk}"),
    ]


def test_only_members_read_the_history_and_only_under_its_project(engine, visit):
    engine.apply(flow("sales", sql("count", "select 1")))
    run = engine.run("sales")
    attempt = instance(run, "count").attempt
    tails = ("log/", "log/download/", f"results/{attempt.results.get().pk}/")
    urls = every_page(run, "count") + [f"/p/shop/attempts/{attempt.pk}/{tail}" for tail in tails]
    Project.objects.create(name="other")
    for who, status in (("viewer", 200), ("outsider", 404)):
        client = visit(who)
        assert {url: client.get(url).status_code for url in urls} == dict.fromkeys(urls, status)
    client = visit("root")
    assert {client.get(url.replace("shop", "other")).status_code for url in urls[1:]} == {404}


def test_actions_show_only_to_those_who_may_take_them(engine, visit):
    engine.apply(flow("sales", shell("broken", "false")))
    run = engine.run("sales")
    draft = run_draft(user=engine.user, workflow=engine.workflow("sales"))
    engine.work()

    def offered(who, run):
        client = visit(who)
        text = client.get(f"/p/shop/runs/{run.pk}/").text + client.get(address(run, "broken")).text
        return set(re.findall(r"action=(\w+)", text)) | set(re.findall("from_attempt", text))

    assert offered("viewer", run) == set()
    assert offered("operator", run) == {"rerun", "mark"}
    assert offered("operator", draft) == {"mark"}
    assert offered("developer", draft) == {"rerun", "mark", "from_attempt"}


def test_html_stays_text(engine, visit):
    script = f"echo '${{v}}' # {HOSTILE}\necho 'out={HOSTILE}' > $DATELOOM_OUTPUT"
    engine.apply(
        flow(
            "sales",
            shell("make", script, params=values(v=HOSTILE), outputs=[{"name": "out"}]),
            sql("read", "select cast('${out}' as int)", after=["make"]),
            params=values(v=HOSTILE + "!"),
        )
    )
    run = engine.run("sales")
    run.instances.filter(name="make").update(name=HOSTILE)
    client = visit("admin")
    assert "&lt;img src=x" in client.get(address(run, HOSTILE)).text
    for url in every_page(run, HOSTILE) + every_page(run, "read"):
        assert "<img src=x" not in client.get(url).text, url


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"from": "2023-09-21"}, [2, 1]),
        ({"from": " 2023/9/21 ", "to": "20230921"}, [1]),
        ({"to": "2023年9月20日"}, [0]),
        ({"state": " Failed"}, [2]),
        ({"trigger": "scheduled"}, []),
    ],
)
def test_runs_are_filtered_by_the_plan_date_in_the_projects_zone(engine, visit, query, expected):
    engine.apply(
        flow("sales", noop("a")), flow("broken", shell("b", "false")), timezone="Asia/Shanghai"
    )
    midnight = datetime(2023, 9, 20, 16, tzinfo=UTC)
    runs = [
        engine.run("sales", midnight - timedelta(seconds=1)),
        engine.run("sales", midnight),
        engine.run("broken", midnight + DAY),
    ]
    assert listed(visit("viewer").get("/p/shop/runs/", query)) == [runs[i].pk for i in expected]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"from": "01/02/2023"}, "ambiguous"),
        ({"to": "2023-02-30"}, "not a real time"),
        ({"from": "2023-02-02", "to": "2023-02-01"}, "before the first"),
        ({"workflow": "9" * 30}, "not one of the available choices"),
        ({"before": "9" * 30, "after": "²"}, "Nothing has run yet"),
    ],
)
def test_a_bad_filter_says_why(project, visit, query, said):
    assert said in words(visit("viewer").get("/p/shop/runs/", query))


@pytest.mark.parametrize("by_workflow", [False, True])
def test_paging_meets_every_run_once_in_both_directions(engine, visit, monkeypatch, by_workflow):
    monkeypatch.setattr(listing, "PAGE", 2)
    engine.apply(flow("sales", noop("a")))
    for days in (1, 0, 1, 1, 0):
        engine.trigger("sales", PLAN + days * DAY)
    client = visit("viewer")
    query = f"?workflow={engine.workflow('sales').pk}" if by_workflow else ""

    def walk(query, way):
        response = client.get("/p/shop/runs/" + query.replace("&amp;", "&"))
        link = re.search(f'rel="{way}" href="([^"]+)', response.text)
        return [(query, listed(response)), *(walk(link[1], way) if link else [])]

    down = walk(query, "next")
    order = ("-plan_time", "-pk") if by_workflow else ("-pk",)
    assert [pk for _, page in down for pk in page] == [r.pk for r in Run.objects.order_by(*order)]
    assert [page for _, page in walk(down[-1][0], "prev")] == [page for _, page in down[::-1]]


def test_queries_do_not_grow_with_runs_or_tasks(engine, visit):
    client = visit("admin")

    def counts(size):
        tasks = [noop(f"t{number}", after=["first"]) for number in range(size)]
        blocked = [noop(f"b{number}", after=["last"]) for number in range(size)]
        last = shell("last", "false ${bizdate}", after=[task["name"] for task in tasks])
        engine.apply(flow(f"w{size}", noop("first"), *tasks, last, *blocked))
        run = [engine.run(f"w{size}") for _ in range(min(size, 3))][-1]
        found = []
        for url in every_page(run, "last"):
            with CaptureQueriesContext(connection) as queries:
                client.get(url)
            found.append(len(queries))
        return found

    assert counts(2) == counts(8)


def test_a_values_story_comes_from_the_record(engine, visit):
    task = sql("t", "-- 😀\nselect '${day}', '${day}'", params=values(day="$[yyyy-MM-dd,-1d]"))
    engine.apply(flow("sales", task, params=values(day="never")), params=values(day="outer"))
    run = engine.run("sales", PLAN)
    engine.apply(flow("sales", sql("t", "select 2")), params=values(day="edited"))
    response = visit("viewer").get(address(run, "t"))
    assert re.findall(r'class="inserted"[^>]*>([^<]*)', response.text) == ["2023-09-19"] * 2
    assert "2023-09-<mark>19</mark> 10:00:00" in response.text
    told = words(response)
    assert "$[yyyy-MM-dd,-1d] plan time 2023-09-20 10:00:00+00:00" in told
    assert "Workflow never was shadowed" in told
    assert "Global outer was shadowed set by admin" in told
    assert "edited" not in told


def test_earlier_attempts_stay_readable_after_a_mark(engine, visit):
    engine.apply(flow("sales", shell("t", "true\nfalse", retries=1)))
    run = engine.run("sales")
    act(user=engine.user, run=run, action=Action.MARK)
    client, url = visit("viewer"), address(run, "t")
    assert client.get(url).context["record"].attempt.number == 2
    first = client.get(url, {"attempt": 1})
    assert first.context["record"].attempt.number == 1
    assert 'class="line failing" data-number="2">false' in first.text
    assert re.search("[Mm]arked", words(first))
    assert client.get(url, {"attempt": 3}).status_code == 404


def test_the_runs_table_groups_tasks_by_value_and_traces_variables(engine, visit):
    reads = "echo ${rows} ${city} ${all}"
    engine.apply(
        flow(
            "sales",
            sql("count", "select 42 as rows", outputs=[{"name": "rows"}]),
            shell("a", reads, after=["count"]),
            shell("b", reads, after=["count"]),
            shell("c", "echo ${city}", params=values(city="x${rows}"), after=["count"]),
            params=values(rows="0", city="Xi'an", all="1"),
        )
    )
    run = engine.run("sales")
    response = visit("viewer").get(f"/p/shop/runs/{run.pk}/", {"tab": "parameters"})
    found = response.context["parameters"]
    assert [(n.name, n.value_count) for n in found.names] == [("city", 2), ("all", 1), ("rows", 1)]
    assert [list(group.tasks.values()) for group in found.names[0].groups] == [["a", "b"], ["c"]]
    assert "rows 42 count a b c Workflow 0" in words(response)


def test_child_dry_and_unstarted_instances_have_pages_without_secrets(engine, visit):
    key = {"name": "key", "value": "open-sesame", "secret": True}
    engine.apply(
        flow(
            "sales",
            shell("dry", "echo ${key}", mode="dry_run"),
            shell("held", mode="paused"),
            {"name": "hand", "kind": "subworkflow", "workflow": "archive"},
        ),
        flow("archive", shell("store", "echo ${key}")),
        params=[key],
    )
    run = engine.run("sales")
    child, client = instance(run, "hand").child_run, visit("viewer")
    assert "This was a dry run" in words(client.get(address(run, "dry")))
    assert "It has not started" in words(client.get(address(run, "held")))
    assert client.get(f"{address(run, 'held')}compare/").url == address(run, "held")
    assert f"Child run Run {child.pk}" in words(client.get(address(run, "hand")))
    assert f"Parent run Run {run.pk}, hand" in words(client.get(f"/p/shop/runs/{child.pk}/"))
    assert "key Secret VARCHAR ******" in words(client.get(address(child, "store")))
    for url in every_page(run, "dry") + every_page(run, "hand") + every_page(child, "store"):
        assert "sesame" not in client.get(url).text


def test_compare_tells_code_from_values(engine, visit):
    def submit(script, **own):
        task = shell("t", script, params=values(day="bizdate", **own))
        engine.apply(flow("sales", task, params=values(city="Xi'an", kept="1")))

    script = "echo ${day} ${city} ${kept}"
    submit(script)
    first = engine.run("sales", PLAN)
    client = visit("viewer")
    assert "had not succeeded before" in words(client.get(f"{address(first, 't')}compare/"))

    submit(script, city="Lhasa")
    second = engine.run("sales", PLAN + DAY)
    response = client.get(f"{address(second, 't')}compare/")
    assert "The code is the same, but 2 values differ." in words(response)
    assert {value.name: value.cause for value in response.context["changed"]} == {
        "day": "Follows the plan time",
        "city": "Another source",
    }

    submit(script + "\nfalse", city="Lhasa")
    engine.run("sales", PLAN)
    url = f"{address(engine.run('sales', PLAN + DAY), 't')}compare/"
    assert "The code changed, but no value did." in words(client.get(url))
    chosen = client.get(url, {"with": instance(first, "t").attempt_id})
    assert "The code changed, and 2 values differ." in words(chosen)

    engine.apply(flow("other", noop("o")))
    foreign = instance(engine.run("other"), "o").attempt_id
    assert client.get(url, {"with": foreign}).status_code == 404
