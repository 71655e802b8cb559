import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.projects.models import Project
from apps.runs.models import Run
from apps.studio import drafts
from apps.studio.specs import Edge
from tests.engine import Engine, flow, log, noop, shell, sql, states

DAILY = "0 2 * * *"


def url(name, workflow, query=""):
    return reverse(name, args=[workflow.project.name, workflow.pk]) + query


def graph(client, workflow):
    drawn = client.get(url("canvas_graph", workflow)).json()
    names = {node["id"]: node["name"] for node in drawn["nodes"]}
    edges = {(names[edge["from"]], names[edge["to"]]) for edge in drawn["edges"]}
    return {node["name"]: node for node in drawn["nodes"]}, edges


def edit(client, action, task, **edge):
    body = {"task": task.pk, "edge": edge or None}
    return client.post(url(f"canvas_{action}", task.workflow), body, "application/json")


def events(response):
    return json.loads(response["HX-Trigger"])


@pytest.fixture
def sales(engine):
    engine.apply(
        flow(
            "sales",
            sql("load", "select 7 as n", outputs=[{"name": "rows"}]),
            shell("report", "echo ${rows} in ${region}", after=["load"]),
            noop("done", after=["report"]),
            noop("aside", mode="dry_run"),
            params=[{"name": "region", "value": "east"}],
            schedule=DAILY,
        )
    )
    return engine.workflow("sales")


def test_nodes_tell_kind_mode_variables_and_changes(visit, engine, sales):
    client = visit("developer")
    edit(client, "add_edge", engine.task("aside"), task_id=engine.task("load").pk)
    nodes, edges = graph(client, sales)
    assert edges == {("load", "report"), ("report", "done"), ("load", "aside")}
    assert [nodes["load"][key] for key in ("kind", "variables", "change")] == [
        "SQL",
        ["rows"],
        None,
    ]
    assert (nodes["aside"]["mode"], nodes["aside"]["change"]) == ("Dry run", "changed")


def test_a_cycle_is_refused_with_its_path(visit, engine, sales):
    answer = edit(
        visit("developer"), "add_edge", engine.task("load"), task_id=engine.task("done").pk
    )
    assert answer.status_code == 422
    assert "load → report → done → load" in answer.json()["message"]


def test_edges_that_wait_for_slots_are_ghosts_at_both_ends(visit, engine, sales):
    after = ["sales.done", {"task": "sum", "period": "previous"}]
    engine.apply(flow("ledger", noop("sum", after=after), schedule=DAILY))
    client = visit("viewer")
    drawn = client.get(url("canvas_graph", engine.workflow("ledger"))).json()
    ghosts = [(n["name"], n["note"], "cross_cycle" in n) for n in drawn["nodes"] if "ghost" in n]
    assert sorted(ghosts) == [
        ("sales.done", "Waits for the slot of the plan day", False),
        ("sum", "Waits for its own previous slot", True),
    ]
    assert ("done", "ledger.sum") in graph(client, sales)[1]


def test_another_projects_names_show_only_to_its_readers(visit, engine, people, sales):
    other = Engine(Project.objects.create(name="payroll"), people["root"])
    other.apply(flow("wages", noop("bonuses"), schedule=DAILY))
    edge = Edge(task_id=other.task("bonuses").pk)
    drafts.add_edge(user=people["root"], task=engine.task("load"), edge=edge)
    assert "payroll / wages.bonuses" in graph(visit("root"), sales)[0]
    client = visit("developer")
    text = client.get(url("canvas_graph", sales)).text
    assert not [name for name in ("payroll", "wages", "bonuses") if name in text]
    assert edit(client, "add_edge", engine.task("done"), task_id=edge.task_id).status_code == 422


def test_removing_an_edge_answers_with_what_puts_it_back(visit, engine, sales):
    client, task, load = visit("developer"), engine.task("aside"), engine.task("load").pk
    edit(client, "add_edge", task, task_id=load, previous=True, window="latest")
    before = engine.task("aside").settings.after
    undo = edit(client, "remove_edge", task, task_id=load, previous=True).json()
    assert engine.task("aside").settings.after == ()
    edit(client, "add_edge", task, **undo["edge"])
    assert engine.task("aside").settings.after == before


def test_a_deleted_task_comes_back_with_its_edges(visit, engine, sales):
    client, task = visit("developer"), engine.task("report")
    before = graph(client, sales)
    edit(client, "delete_task", task)
    assert graph(client, sales)[1] == set()
    edit(client, "restore_task", task)
    assert graph(client, sales) == before


@pytest.mark.parametrize("body", ["", "[]", '{"task": "x"}', '{"task": 99999999999999999999}'])
def test_a_malformed_edit_is_refused(visit, sales, body):
    answer = visit("developer").post(url("canvas_add_edge", sales), body, "application/json")
    assert answer.status_code == 422


def test_adding_a_sub_workflow_downstream(visit, engine, sales):
    engine.apply(flow("archive", noop("keep")))
    client = visit("developer")
    address = url("canvas_add_task", sales, f"?after={engine.task('done').pk}")
    taken = client.post(address, {"name": "load", "kind": "noop"})
    assert (taken.status_code, "is taken" in taken.text) == (422, True)
    fields = {"name": " <b>x ", "kind": "subworkflow", "child": engine.workflow("archive").pk}
    assert "draft-changed" in events(client.post(address, fields))
    nodes, edges = graph(client, sales)
    assert (nodes["<b>x"]["child"]["name"], ("done", "<b>x") in edges) == ("archive", True)
    dialog = client.get(url("run_workflow_draft", sales)).text
    assert "&lt;b&gt;x" in dialog
    assert "<b>x" not in dialog


@pytest.mark.parametrize(
    ("who", "reads", "changes"), [("operator", 200, 403), ("outsider", 404, 404)]
)
def test_only_developers_change_or_run_a_draft(visit, engine, sales, who, reads, changes):
    client = visit(who)
    assert client.get(url("canvas_graph", sales)).status_code == reads
    page = client.get(url("ide_workflow_tab", sales))
    assert (page.status_code, "Add task" in page.text) == (reads, False)
    for action in ("add_edge", "remove_edge", "delete_task", "restore_task", "add_task"):
        assert edit(client, action, engine.task("load")).status_code == changes
    assert client.post(url("run_workflow_draft", sales)).status_code == changes


def test_a_workflow_is_not_reached_through_another_project(visit, sales):
    Project.objects.create(name="other")
    assert visit("root").get(reverse("canvas_graph", args=["other", sales.pk])).status_code == 404


@pytest.mark.parametrize("view", ["canvas_graph", "run_workflow_draft"])
def test_queries_do_not_grow_with_the_tasks(visit, engine, sales, view):
    client, counts = visit("developer"), []
    for size in (2, 30):
        tasks = [noop(f"t{n}", after=["sales.done"]) for n in range(size)]
        engine.apply(flow(f"of{size}", *tasks, schedule=DAILY))
        address = url(view, engine.workflow(f"of{size}"))
        client.get(address)
        with CaptureQueriesContext(connection) as queries:
            client.get(address)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_running_the_whole_draft_with_values(visit, engine, sales):
    fields = {"plan_time": "2024/3/1 2:00", "value.region": "$[yyyyMMdd,-1d]"}
    answer = visit("developer").post(url("run_workflow_draft", sales), fields)
    engine.work()
    run = Run.objects.get(pk=events(answer)["run-started"]["id"])
    assert (run.trigger, len(states(run))) == ("temporary", 4)
    assert "7 in 20240229" in log(run, "report")


def test_running_downwards_asks_for_the_variable_left_out(visit, engine, sales):
    client = visit("developer")
    address = url("run_workflow_draft", sales, f"?task={engine.task('report').pk}&downstream=1")
    assert "A variable of load" in client.get(address).text
    assert client.post(address, {"value.region": "east"}).status_code == 422
    client.post(address, {"value.region": "east", "variable.rows": "12"})
    engine.work()
    run = Run.objects.get()
    assert (states(run), run.given) == ({"report": "succeeded", "done": "succeeded"}, [])
    assert "12 in east" in log(run, "report")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"plan_time": "01/02/2024"}, "ambiguous"), ({"value.region": "$[yyyy,-1q"}, "errorlist")],
)
def test_a_bad_entry_is_explained_and_starts_nothing(visit, sales, fields, cause):
    answer = visit("developer").post(url("run_workflow_draft", sales), fields)
    assert (answer.status_code, cause in answer.text, Run.objects.count()) == (422, True, 0)


def test_the_dialog_tells_a_drafts_mistakes_at_once(visit, engine, sales):
    client = visit("developer")
    edit(client, "remove_edge", engine.task("report"), task_id=engine.task("load").pk)
    assert "Add an edge from load" in client.get(url("run_workflow_draft", sales)).text
    alone = url("run_workflow_draft", sales, f"?task={engine.task('load').pk}")
    assert "Add an edge" not in client.get(alone).text


def test_the_plan_time_may_be_the_word_that_its_box_shows(visit, sales):
    answer = visit("developer").post(url("run_workflow_draft", sales), {"plan_time": "Now"})
    assert "run-started" in answer["HX-Trigger"]
