import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.lineage import graph, loading, tracing
from apps.lineage.models import Trace, Use
from apps.lineage.selectors import search_tables
from apps.projects.models import Project, Role
from apps.sources.models import Share
from apps.studio import drafts, tree
from apps.studio.apply import apply_document
from apps.studio.project_document import ProjectDocument
from apps.studio.specs import Edge, Kind
from tests.engine import flow, noop, params, shell, sql, sub
from tests.pages.test_submit import ticks, url

DAILY = "0 2 * * *"


def copy(name, origin, target, **fields):
    return sql(name, f"insert into {target} select * from {origin}", **fields)


def drawn(client, **query):
    drawing = client.get("/p/shop/lineage/", query).context["drawing"]
    names = {node["id"]: node["name"] for node in drawing["nodes"]}
    return sorted(f"{names[edge['from']]}>{names[edge['to']]}" for edge in drawing["edges"])


def offers(client, workflow):
    text = client.get(url(workflow)).text
    return re.findall(r">(\S+) reads (\S+), which (\S+) writes", text)


def draft(engine, workflow, name, script):
    return tree.create_task(
        user=engine.user, workflow=workflow, name=name, kind=Kind.SQL, script=script
    )


def test_submit_traces_only_what_changed_and_outside_its_transaction(engine, monkeypatch):
    parsed, real = [], tracing.tables_used

    def watched(template):
        parsed.append((template.script, connection.in_atomic_block))
        return real(template)

    monkeypatch.setattr(tracing, "tables_used", watched)
    tasks = [copy("load", "r_${bizdate}", "${schema}.orders"), shell("say", "echo from b")]
    engine.apply(flow("w", *tasks, copy("sum", "a", "b"), params=params(schema="dw")))
    parsed.clear()
    engine.apply(flow("w", *tasks, sql("sum", "from c"), params=params(schema="dw")))
    assert parsed == [("from c", False)]
    uses = Use.objects.in_production().values_list("task__name", "table", "writes")
    assert set(uses) == {("load", "r_*", False), ("load", "dw.orders", True), ("sum", "c", False)}

    engine.apply(flow("w", *tasks, params=params(schema="mart")))
    assert [table.name for table in search_tables(engine.project.pk, "", 9)] == [
        "r_*",
        "mart.orders",
    ]
    tree.delete_workflows(user=engine.user, workflows=[engine.workflow("w")])
    assert search_tables(engine.project.pk, "", 9) == []


def test_the_graph_follows_a_focus_and_needs_no_new_submit(engine, visit, monkeypatch):
    engine.apply(
        flow("first", copy("t1", "a", "b"), copy("t2", "b", "c"), copy("aside", "a", "z")),
        flow("second", copy("t3", "main.C join d using (id)", "d")),
    )
    Use.objects.all().delete()
    Trace.objects.all().delete()
    client, source = visit("viewer"), engine.project.sources.get().pk
    assert len(drawn(client)) == 8
    assert drawn(client, source=source, table="main.b", depth=1) == ["a>t1", "b>t2", "t1>b", "t2>c"]
    assert drawn(client, task=engine.task("t3").pk, depth=1) == ["b>t2", "c>t3", "t2>c", "t3>d"]
    assert drawn(client, task="x", depth="9" * 30) == drawn(client)
    assert "No submitted task" in client.get(f"/p/shop/lineage/?source={source}&table=no").text
    matches = client.get("/p/shop/lineage/search/", {"q": "SID"}).context["matches"]
    assert [card["name"] for card in matches["Tasks"]] == ["aside"]

    monkeypatch.setattr(graph, "MOST_DRAWN", 3)
    assert "Choose a table or a task" in client.get("/p/shop/lineage/").text
    assert drawn(client, task=engine.task("t2").pk) == ["b>t2", "t2>c"]


def test_a_page_does_not_wait_for_a_large_submit_and_follows_it(engine, visit, monkeypatch):
    engine.apply(flow("w", copy("t1", "a", "b"), copy("t2", "b", "c")))
    Use.objects.all().delete()
    Trace.objects.all().delete()
    monkeypatch.setattr(tracing, "BATCH", 1)
    monkeypatch.setattr(loading, "SECONDS_OF_TRACING", 0)
    client = visit("viewer")
    assert "still being read" in client.get("/p/shop/lineage/").text
    assert client.get("/p/shop/lineage/rest/")["HX-Refresh"] == "true"
    assert "still being read" not in client.get("/p/shop/lineage/").text
    assert drawn(client) == ["a>t1", "b>t2", "t1>b", "t2>c"]
    engine.apply(flow("w", copy("t1", "a", "z")))
    assert drawn(client) == ["a>t1", "t1>z"]


def test_a_late_trace_of_an_older_version_is_not_remembered(engine, visit, monkeypatch):
    versions, real = [], tracing._store
    for target in "old", "new":
        engine.apply(flow("w", copy("t", "a", target)))
        versions.append({engine.task("t").pk: engine.workflow("w").version_id})
    Use.objects.all().delete()
    Trace.objects.all().delete()

    def overtaken(*arguments):
        monkeypatch.setattr(tracing, "_store", real)
        tracing._trace(engine.project.pk, versions[0])
        return real(*arguments)

    monkeypatch.setattr(tracing, "_store", overtaken)
    client = visit("viewer")
    client.get("/p/shop/lineage/")
    assert drawn(client) == ["a>t", "t>new"]


def test_the_pages_queries_do_not_grow(engine, visit):
    client, counts = visit("viewer"), []
    for batch in range(2):
        engine.apply(*(flow(f"w{batch}{n}", copy("t", f"a{n}", f"a{n + 1}")) for n in range(4)))
        client.get("/p/shop/lineage/")
        with CaptureQueriesContext(connection) as queries:
            client.get("/p/shop/lineage/")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_an_edge_is_offered_unless_it_is_implied_or_closes_a_cycle(engine, visit):
    engine.apply(
        flow("child", copy("inner", "raw", "nested"), schedule=DAILY),
        flow("manual", copy("by_hand", "raw", "rates")),
        flow("ods", copy("pull", "raw", "orders"), schedule=DAILY),
        flow(
            "dw",
            copy("early", "late_table", "a"),
            copy("far", "raw", "b", after=["early"]),
            sub("near", "child", after=["far"]),
            copy("waiting", "fresh", "c"),
            copy("declined", "b", "d"),
            schedule=DAILY,
        ),
    )
    workflow, client = engine.workflow("dw"), visit("admin")
    script = "insert into late_table from a, b, nested, rates, orders, late_table"
    late = draft(engine, workflow, "late", script)
    drafts.add_edge(user=engine.user, task=late, edge=Edge(task_id=engine.task("near").pk))
    draft(engine, workflow, "new", "create table fresh as select 1")
    assert offers(client, workflow) == [("waiting", "fresh", "new"), ("late", "orders", "ods.pull")]

    for _ in range(2):
        dialog = client.get(url(workflow))
        mend = re.search(r'hx-post="(\S+/submit/edge/\S+)"', dialog.text)[1]
        dialog = client.post(mend, {"change": list(ticks(dialog).values())})
    assert "but does not wait" not in dialog.text
    assert client.post(url(workflow), {"change": list(ticks(dialog).values())}).status_code == 204


@pytest.fixture
def payroll(engine, people):
    """A project that only root reads. It writes to shop's warehouse and waits for shop's task."""
    engine.apply(flow("dw", copy("load", "raw", "orders"), noop("kept"), schedule=DAILY))
    project, source = Project.objects.create(name="payroll"), engine.project.sources.get()
    source.name = "shared"
    source.save()
    Share.objects.create(source=source, project=project)
    after = [{"project": "shop", "workflow": "dw", "task": "load"}]
    task = copy("bonuses", "orders", "salaries", after=after) | {"source": "shared"}
    document = {"project": "payroll", "workflows": [flow("monthly", task, schedule=DAILY)]}
    apply_document(user=people["root"], document=ProjectDocument.checked(document))
    return project


def test_only_readable_projects_are_drawn_or_offered(engine, visit, people, payroll):
    workflow = engine.workflow("dw")
    task = draft(engine, workflow, "peek", "from salaries")
    changes = {"source_id": engine.project.sources.get().pk}
    drafts.change_task_settings(user=engine.user, task=task, changes=changes)
    assert drawn(visit("admin")) == ["load>orders", "raw>load"]
    assert offers(visit("admin"), workflow) == []
    assert visit("admin").get(f"/p/shop/lineage/?task={payroll.tasks.get().pk}").status_code == 404

    payroll.members.create(user=people["admin"], role=Role.VIEWER)
    assert "orders>bonuses" in drawn(visit("admin"))
    assert offers(visit("admin"), workflow) == [("peek", "salaries", "monthly.bonuses")]


def test_a_refusal_names_a_dependant_only_to_who_may_read_it(engine, visit, payroll):
    workflow = engine.workflow("dw")
    tree.delete_task(user=engine.user, task=engine.task("load"))
    change = {"change": list(ticks(visit("admin").get(url(workflow))).values())}
    refused = visit("admin").post(url(workflow), change)
    assert refused.status_code == 422
    assert "A task in a project that you cannot read depends on load" in refused.text
    assert not re.search("payroll|monthly|bonuses", refused.text)
    assert (
        "monthly.bonuses in the project payroll" in visit("root").post(url(workflow), change).text
    )
