"""The IDE's page, tree, saving and analysis."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.projects.models import Project
from apps.studio import drafts, tree
from apps.studio.specs import Kind
from tests.engine import flow, noop, shell, sql

IDE = "/p/shop/ide/"


@pytest.fixture
def task(project, people):
    return tree.create_script(user=people["developer"], project=project, name="a", kind=Kind.SQL)


def post(client, task, action, **body):
    return client.post(f"{IDE}task/{task.pk}/{action}/", body, content_type="application/json")


def events(response):
    return json.loads(response["HX-Trigger"])


def marks(client):
    return {
        workflow["name"]: (
            workflow["production"],
            workflow["schedule"],
            {name: production for _id, name, _kind, production in workflow["tasks"]},
        )
        for workflow in client.get(IDE + "tree/").json()["workflows"]
    }


def cut(text, start, end):
    """Slice as a browser does."""
    return text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_only_developers_change_anything(visit, task, role):
    client = visit(role)
    paths = ["task/new/", "workflow/new/"]
    paths += [f"workflow/{task.workflow_id}/{a}/" for a in ("rename", "delete", "restore")]
    actions = "script ignore edge run-dialog run-preview run rename move delete restore"
    paths += [f"task/{task.pk}/{action}/" for action in actions.split()]
    assert {client.post(IDE + path).status_code for path in paths} == {403}
    tab = client.get(f"{IDE}task/{task.pk}/tab/").text
    assert "Read-only" in tab
    assert "data-run" not in tab
    assert "data-can-develop" not in client.get("/p/shop/studio/").text


def test_nothing_shows_to_an_outsider_or_under_another_project(visit, task):
    Project.objects.create(name="other")
    paths = [f"task/{task.pk}/tab/", f"task/{task.pk}/script/", f"workflow/{task.workflow_id}/tab/"]
    assert {visit("outsider").get(IDE + path).status_code for path in [*paths, "tree/"]} == {404}
    assert {visit("root").get("/p/other/ide/" + path).status_code for path in paths} == {404}


def test_the_tree_marks_what_is_unsubmitted_and_scheduled(visit, engine):
    engine.apply(
        flow("edited", shell("a"), shell("b"), schedule="0 3 * * *"),
        flow("trimmed", shell("c"), shell("d")),
        flow("planned", shell("e")),
        flow("reverted", shell("f")),
    )
    user = engine.user
    drafts.change_spec(user, engine.task("a"), script="false")
    tree.delete_task(user=user, task=engine.task("d"))
    for name in ("planned", "reverted"):
        drafts.set_schedule(user=user, workflow=engine.workflow(name), schedule="0 4 * * *")
    drafts.set_schedule(user=user, workflow=engine.workflow("reverted"), schedule=None)
    tree.create_script(user=user, project=engine.project, name="g", kind=Kind.SQL)
    assert marks(visit("viewer")) == {
        "edited": ("changed", "on", {"a": "changed", "b": "same"}),
        "trimmed": ("changed", "", {"c": "same"}),
        "planned": ("changed", "draft", {"e": "same"}),
        "reverted": ("same", "", {"f": "same"}),
        "g": ("new", "", {"g": "new"}),
    }


def test_the_page_needs_no_more_queries_for_more_workflows(visit, engine):
    client, counts = visit("developer"), []
    for size in (1, 8):
        engine.apply(*(flow(f"w{n}", shell("a"), shell("b")) for n in range(size)))
        with CaptureQueriesContext(connection) as queries:
            assert f"w{size - 1}" in client.get("/p/shop/studio/").text
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_names_and_scripts_stay_text(visit, project, people):
    markup = "<img src=x>"
    script = "</script><img src=x> '${a}'"
    user = people["developer"]
    task = tree.create_script(user=user, project=project, name=markup, kind=Kind.SQL, script=script)
    client, base = visit("developer"), f"{IDE}task/{task.pk}/"
    pages = [client.get(url) for url in ("/p/shop/studio/", base + "tab/", base + "rename/")]
    pages.append(client.post(base + "run-dialog/", {"selection": script}))
    assert [(page.status_code, markup in page.text) for page in pages] == [(200, False)] * 4


def test_create_rename_and_move(visit, project):
    client = visit("developer")
    workflow = events(client.post(IDE + "workflow/new/", {"name": " sales "}))["open-workflow"][
        "id"
    ]
    made = client.post(IDE + "task/new/", {"name": "load", "kind": "shell"})
    base = f"{IDE}task/{events(made)['open-task']['id']}/"
    assert project.workflows.get(name="load").solo
    client.post(base + "rename/", {"name": "fetch"})
    client.post(base + "move/", {"workflow": workflow})
    client.post(f"{IDE}workflow/{workflow}/rename/", {"name": "orders"})
    assert marks(client) == {"orders": ("new", "", {"fetch": "new"})}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "a", "kind": "sql"}, "The name a is taken here"),
        ({"name": "x/y", "kind": "sql"}, "cannot hold a slash"),
        ({"name": "b", "kind": "noop"}, "belongs in a workflow"),
        ({"name": "b", "kind": "sql", "workflow": "999"}, "valid choice"),
    ],
)
def test_a_new_task_is_refused_in_its_dialog(visit, task, fields, cause):
    response = visit("developer").post(IDE + "task/new/", fields)
    assert response.status_code == 422
    assert cause in response.text


def test_undo_brings_back_a_task_with_its_edges_and_a_workflow(visit, engine):
    engine.apply(flow("w", shell("a"), noop("b", after=["a"])))
    client = visit("developer")
    before = marks(client)
    for path in (f"task/{engine.task('a').pk}", f"workflow/{engine.workflow('w').pk}"):
        undo = events(client.post(f"{IDE}{path}/delete/"))["toast"]["undo"]
        assert marks(client) != before
        assert client.get(f"{IDE}{path}/tab/").status_code == 404
        client.post(undo)
        assert marks(client) == before


def test_a_stale_save_gets_the_other_text_and_changes_nothing(visit, task):
    assert post(visit("admin"), task, "script", script="theirs", revision=0).json()["revision"] == 1
    stale = post(visit("developer"), task, "script", script="mine", revision=0)
    assert stale.status_code == 409
    assert stale.json() == {"script": "theirs", "revision": 1, "savedBy": "admin"}
    # A save whose answer was lost may be sent again.
    assert post(visit("admin"), task, "script", script="theirs", revision=0).status_code == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"script": "a\n\0", "revision": 0}, "Line 2 holds a NUL"),
        ({"script": "\ud83d", "revision": 0}, "could not be read"),
        ({"script": "a"}, "could not be read"),
    ],
)
def test_a_bad_save_is_refused(visit, task, body, cause):
    response = post(visit("developer"), task, "script", **body)
    assert response.status_code == 400
    assert cause in response.json()["message"]


@pytest.mark.parametrize(
    ("kind", "script", "marked"),
    [
        ("sql", "-- 😀 ${no}\nSELECT '😀${a}', '$[yyyy]', '$[0]'", ["${a}", "$[yyyy]"]),
        ("python", "# ${no}\nprint('$<a>')", ["$<a>"]),
        ("shell", 'x=1; echo "${x} ${HOME} ${1} ${a}" # ${no}', ["${a}"]),
    ],
)
def test_only_real_placeholders_are_marked(visit, project, people, kind, script, marked):
    task = tree.create_script(user=people["admin"], project=project, name="t", kind=Kind(kind))
    found = post(visit("developer"), task, "analysis", script=script).json()["marks"]
    assert [cut(script, start, end) for start, end, _ in found] == marked


def test_each_problem_comes_with_its_way_out(visit, engine):
    engine.apply(flow("w", shell("up", outputs=[{"name": "total"}]), sql("t", "SELECT 1")))
    client, task = visit("developer"), engine.task("t")
    script = "SELECT '😀', ${sys_biz_day}, ${total}, '${hiveconf:dt}'"
    bare, unlinked, foreign = post(client, task, "analysis", script=script).json()["problems"]
    assert (cut(script, *bare["range"]), bare["fix"]) == ("${sys_biz_day}", "'${sys_biz_day}'")
    post(client, task, "edge", task_id=unlinked["edgeFrom"])
    post(client, task, "ignore", name=foreign["ignore"])
    after = post(client, task, "analysis", script=script).json()
    assert after["problems"] == [bare]
    assert ["total", "variable", ""] in after["names"]


def test_a_slip_in_a_name_is_offered_the_likely_one(visit, task):
    found = post(visit("developer"), task, "analysis", script="SELECT '$<bizdat>', '${city}'")
    assert [problem["fix"] for problem in found.json()["problems"]] == ["$<bizdate>", None]


def test_time_travel_renders_without_running_or_revealing(visit, engine):
    script = "SELECT '😀', '$[yyyy-MM-dd,-1mon]', '${key}'"
    secret = {"name": "key", "value": "hunter2-hunter2", "secret": True}
    engine.apply(flow("w", sql("t", script), timezone="Europe/Berlin"), params=[secret])
    client, task = visit("viewer"), engine.task("t")
    response = post(client, task, "time-travel", script="ignored", plan_time="2024/3/31")
    answer = response.json()
    assert answer["shown"] == "SELECT '😀', '2024-02-29', '******'"
    assert [cut(answer["shown"], a, b) for a, b, _ in answer["marks"]] == ["2024-02-29", "******"]
    assert "hunter2" not in response.text + post(client, task, "analysis", script=script).text
    assert not engine.project.runs.exists()
    assert {"29 February", "Clocks go back"} <= dict(answer["awkward"]).keys()
    for _, time in answer["awkward"]:
        assert (
            post(client, task, "time-travel", script="", plan_time=time).json()["planTime"] == time
        )
    unclear = post(client, task, "time-travel", script="", plan_time="01/02/2024")
    assert "is ambiguous" in unclear.json()["message"]
