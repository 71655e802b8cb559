"""Definitions in drafts, versions and documents."""

import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
import time_machine
import yaml
from django.urls import reverse

from apps.errors import Refused
from apps.projects.tokens import issue_token
from apps.runs import slots
from apps.runs.models import Run
from apps.studio.changes import list_changes
from apps.studio.copies import duplicate_task, duplicate_workflow
from apps.studio.drafts import Conflict, remove_edge, save_definition
from apps.studio.library import delete_shared, save_shared, where_used
from apps.studio.plans import load_plan
from apps.tables.definition import Setting
from apps.tables.library import AtomicMetric, Library
from apps.tables.logical.table import Table
from tests.backfills import driving
from tests.engine import flow, sql, states
from tests.flows.building import dataflow, read, step
from tests.tables.warehouse import ZONE, atomic, fact, fields, metric, plan_time, summary

COUNT = [atomic("n", "count(*)")]


def test_a_document_makes_its_source_and_its_table_in_one_run(engine):
    table = {
        "kind": "fact",
        "name": "fact_orders",
        "from": "orders",
        "key": ["id"],
        "event_time": "created_at",
        "fields": fields(id="id", net="amount - discount"),
    }
    load = """create or replace table orders as
        select 1 id, 9 amount, 2 discount, date '${sys_biz_day}' created_at"""
    engine.apply(
        flow(
            "sales",
            sql("load", load),
            {
                "name": "facts",
                "kind": "table",
                "source": "warehouse",
                "table": table,
                "after": ["load"],
            },
            sql("read", "select * from fact_orders", after=["facts"]),
            timezone=ZONE,
        )
    )
    run = engine.run("sales", plan_time("2024-03-01"))
    result = run.instances.get(name="read").attempt.results.get().data
    assert (result["columns"], result["rows"]) == (["id", "net", "ds"], [[1, 7, "2024-03-01"]])
    task = engine.task("facts")
    assert load_plan(task.workflow.version_id).nodes[task.pk].tables == ("fact_orders",)


def test_the_manual_s_example_applies_and_a_drop_needs_the_option(engine, client):
    manual = (Path(__file__).parents[2] / "docs/tables.md").read_text()
    document = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.S)[1]) | {
        "project": "shop"
    }
    headers = {"Authorization": f"Bearer {issue_token(engine.user)}"}

    def status(query=""):
        return client.post(
            f"/api/v1/apply{query}", document, "application/json", headers=headers
        ).status_code

    assert status() == 200
    document["workflows"][0]["tasks"][1]["table"]["fields"].pop()
    assert (status(), status("?confirm_table_changes=true")) == (422, 200)


@pytest.mark.parametrize(
    ("table", "path"),
    [
        (fact(key=["nope"]), "key"),
        (fact(key=[]), "key"),
        (fact(source="facts"), "name"),
        (fact(name="t_${n}"), "name"),
        (fact(filter="a = 1; select 2"), "filter"),
        (fact(filter="a = 'x"), "filter"),
        (fact(kind="dimension"), "event_time"),
        (fact(fields=["id", "ID"]), "fields[1].name"),
        (fact(fields=["id", "ds"]), "fields[1].name"),
        (fact(fields=fields("id", a="1 +")), "fields[1].expression"),
        (fact(fields=fields("id", a="sum(x)")), "fields[1].expression"),
        (fact(fields=["id", {"name": "a", "type": "no such"}]), "fields[1].type"),
        (fact(fields=[{"name": "id", "paused": True}]), "fields[0]"),
        (fact(joins=[{"table": "orders", "condition": "true"}]), "joins[0].alias"),
        (fact(joins=[{"table": "people"}]), "joins[0].condition"),
        (summary(metric("a", "gone")), "metrics[0].atomic_metric"),
    ],
)
def test_a_mistake_is_marked_on_its_field(table, path):
    problems = Table.checked(table).problems(Setting("duckdb", Library()))
    assert [problem.name for problem in problems] == [path]


@pytest.mark.parametrize(
    "expression",
    [
        "(SELECT MAX(x) FROM t_${bizdate})",
        "SUM(x) OVER (PARTITION BY y)",
        "a AT TIME ZONE '${zone}'",
        "CASE WHEN a IN (${ids}) THEN '$[yyyy-MM-dd,-1d]' END",
        "a + INTERVAL (${days}) DAY",
        "a ->> '$.b'",
        "-a",
        "[1, 2][a]",
        "{'a': 1}.a",
        "a NOT LIKE 'x%'",
        "TRY_CAST(a AS INT)",
    ],
)
def test_an_expression_reaches_the_sql_as_written(expression):
    table = Table.checked(fact(fields=fields("id", a=expression)))
    script = table.script(Setting("duckdb", Library()))
    assert "".join(expression.split()) in "".join(script.split())


def test_a_shared_metric_is_frozen_and_its_users_show_as_changed(warehouse):
    engine = warehouse.engine
    here = {"user": engine.user, "project": engine.project}
    tables = fact(), summary(metric("a", "n"))
    warehouse.apply(*tables, atomic_metrics=COUNT)
    assert warehouse.apply(*tables, atomic_metrics=COUNT).unchanged == ["dw"]
    assert engine.task("daily").editor_ids == []
    assert where_used(engine.project)["atomic_metrics", "n"] == [engine.task("daily")]
    with pytest.raises(Refused, match="n is used by daily"):
        delete_shared(**here, shelf="atomic_metrics", name="n")

    save_shared(**here, shared=AtomicMetric(**atomic("n", "sum(amount)")), was="n")
    assert [change.name for change in list_changes(engine.workflow("dw"))] == ["daily"]
    assert warehouse.submitted("daily").setting.library.atomic_metrics[0].expression == "count(*)"
    save_shared(**here, shared=AtomicMetric(**COUNT[0], description="Orders"), was="n")
    assert list_changes(engine.workflow("dw")) == []


def test_edges_follow_from_definitions(warehouse):
    engine = warehouse.engine
    reports = [
        warehouse.task(summary(*(metric(p, "n", p) for p in periods), name=name))
        for name, periods in {"day": ["1d"], "month": ["mtd"], "both": ["mtd", "7d"]}.items()
    ]
    engine.apply(
        flow("reports", *reports, schedule="0 3 * * *", timezone=ZONE), atomic_metrics=COUNT
    )
    warehouse.apply(fact(), summary(metric("a", "n", "30d")))
    assert len(list_changes(engine.workflow("reports"))) == 3
    engine.apply(flow("reports", *reports, schedule="0 3 * * *", timezone=ZONE))

    def awaited(name, day):
        task = engine.task(name)
        at = plan_time(day).replace(hour=2 if name == "daily" else 3)
        home = task.workflow
        run = Run(workflow=home, version_id=home.version_id, plan_time=at, trigger="backfill")
        [ticks] = slots.needed(run, task.pk, warehouse.submitted(name).node).values()
        return ticks[0].period, len(ticks)

    assert awaited("day", "2024-03-03") == ("2024-03-04", 1)
    assert awaited("month", "2024-03-03") == ("2024-03-02", 3)
    assert awaited("month", "2024-03-31") == ("2024-03-02", 31)
    assert awaited("both", "2024-03-03") == ("2024-02-27", 7)
    assert awaited("daily", "2024-03-03") == ("2024-02-04", 30)

    user, facts, daily = engine.user, engine.task("facts"), engine.task("daily")
    with pytest.raises(Refused, match="follows from what daily reads"):
        remove_edge(user=user, task=daily, upstream_id=facts.pk)
    with pytest.raises(Refused, match="cycle"):
        save_definition(user=user, task=facts, definition=Table.checked(fact(source="daily")))
    renamed = Table.checked(fact("other"))
    with pytest.raises(Conflict):
        save_definition(user=user, task=facts, definition=renamed, base_digest="old")
    save_definition(user=user, task=facts, definition=renamed)
    assert engine.task("daily").settings.after == ()
    with pytest.raises(Refused, match="defines the table facts too"):
        engine.apply(flow("again", warehouse.task(fact())))


def test_an_unchanged_document_submits_no_metric_that_it_does_not_state(warehouse):
    engine, tables = warehouse.engine, (fact(), summary(metric("a", "n")))
    warehouse.apply(*tables, atomic_metrics=COUNT)
    changed = [atomic("n", "count(amount)")]
    engine.apply(atomic_metrics=changed)
    assert warehouse.apply(*tables).drafts_kept == ["dw"]
    applied = warehouse.apply(*tables, atomic_metrics=changed)
    assert (applied.submitted, applied.drafts_kept) == (["dw"], [])


def test_restoring_names_the_shared_metrics_that_it_leaves(warehouse, visit):
    for metrics in COUNT, [atomic("n", "count(amount)")]:
        warehouse.apply(fact(), summary(metric("a", "n")), atomic_metrics=metrics)
    address = reverse("restore_version", args=["shop", warehouse.engine.workflow("dw").pk])
    assert "since this version: n." in visit("developer").get(address, {"version": 1}).text


def test_a_subquery_or_a_saved_query_gets_an_edge_too(engine):
    def table(name, after=(), **more):
        return {"name": name, "kind": "table", "table": fact(name, **more), "after": after}

    def upstream(name):
        names = dict(engine.project.tasks.values_list("pk", "name"))
        return [(names[edge.task_id], edge.previous) for edge in engine.task(name).settings.after]

    unseen = "id not in (select id from later where ds < '${sys_biz_day}')"
    kept = step("kept", "filter", "orders", condition="id in (select id from later)")
    engine.apply(
        flow(
            "w",
            table("facts", filter=unseen, after=[{"task": "later", "period": "previous"}]),
            table("later", fields=fields("id", top='(select max(id) from "Facts")')),
            {"name": "top", "kind": "dataset", "dataset": "saved"},
            dataflow("warehouse", read("orders", "id"), kept, step("out", "output", "kept")),
            schedule="0 2 * * *",
        ),
        datasets=[{"name": "saved", "query": "with later as (select 1) from facts, later"}],
    )
    assert upstream("later") == upstream("top") == [("facts", False)]
    assert upstream("mix") == [("later", False)]
    assert upstream("facts") == [("later", True)]


def test_a_duplicate_has_a_table_of_its_own(warehouse):
    engine = warehouse.engine
    warehouse.apply(fact("dw.facts"))
    copies = [duplicate_task(user=engine.user, task=engine.task("dw.facts")) for _ in range(2)]
    assert len({"dw.facts", *(copy.made.settings.table.name for copy in copies)}) == 3
    assert copies[0].made.settings.table.name == "dw.facts_copy"


def test_the_tables_of_a_duplicated_workflow_read_one_another(warehouse):
    engine = warehouse.engine
    joins = [{"table": "facts", "condition": "facts.id = orders.id"}]
    wide = fact("wide", joins=joins, filter="orders.id in (select facts.id from facts)")
    metrics = [atomic("n", "count(facts.id)")]
    warehouse.apply(fact(), wide, summary(metric("a", "n")), atomic_metrics=metrics)
    made = duplicate_workflow(user=engine.user, workflow=engine.task("facts").workflow).made
    facts, wide, daily = (made.tasks.get(name=name) for name in ("facts", "wide", "daily"))
    for task in facts, wide, daily:
        assert task.settings.table.name == f"{task.name}_copy"
    assert wide.settings.table.sources == (("orders", "orders"), ("facts_copy", "facts"))
    assert 'FROM "facts_copy" AS facts' in wide.settings.table.filter
    [count] = daily.settings.library.atomic_metrics
    assert (count.table, count.expression) == ("facts_copy", 'COUNT("facts_copy".id)')
    assert [edge.task_id for edge in wide.settings.after + daily.settings.after] == [facts.pk] * 2


def test_a_summary_is_held_by_an_earlier_date_of_its_period(warehouse):
    engine = warehouse.engine
    with time_machine.travel(datetime(2024, 3, 1, tzinfo=UTC), tick=False) as clock:
        warehouse.apply(fact(), summary(metric("a", "n", "7d")), atomic_metrics=COUNT)
        for failing in (), ["facts"], ():
            clock.shift(24 * 3600)
            engine.schedule()
            engine.pretend(failing)
        first, second, third = engine.scheduled("dw")
        assert states(first)["daily"] == "succeeded"
        assert states(third) == {"facts": "succeeded", "daily": "blocked"}
        engine.rerun(second, only_failed=True)
        engine.pretend()
        assert states(third)["daily"] == "succeeded"


@pytest.mark.parametrize(
    ("table", "refusal"),
    [
        (fact(event_time=""), "Only an event fact table"),
        (fact(fields=fields("id", a="'${dt}'")), "a uses dt"),
        (
            fact(event_time="day", fields=["id", {**fields(day="'${dt}'")[0], "paused": True}]),
            "day uses dt",
        ),
        (fact(filter="city = '$[HH]'"), r"Filter uses \$\[HH\]"),
    ],
)
def test_one_instance_is_refused_where_dates_would_differ(warehouse, table, refusal):
    warehouse.apply(table, params=[{"name": "dt", "value": "d${bizdate}"}])
    with pytest.raises(Refused, match=refusal):
        warehouse.submitted("facts").check_one_instance({})
    assert warehouse.attempt("facts", "2024-03-01", "2024-03-02").state == "failed"


def test_a_backfill_of_a_fact_adds_the_later_dates_of_its_summary(warehouse):
    warehouse.apply(fact(), summary(metric("a", "n", "7d")), atomic_metrics=COUNT)
    backfill = driving.start(warehouse.engine, "facts", 11, 12, groups=2, order="desc")
    order = driving.drain(warehouse.engine)
    assert sorted(order) == [*(f"daily {day}" for day in range(11, 19)), "facts 11", "facts 12"]
    assert order.index("facts 11") < order.index("daily 12")
    assert driving.state_of(backfill) == "succeeded"


def test_overwriting_history_from_an_undated_source_is_noticed(warehouse):
    days = [date(2024, 3, n) for n in (1, 2, 3)]
    for condition, risky in [("city = '${city}'", days[:1]), ("day = '${bizdate}'", [])]:
        table = fact(kind="dimension", event_time="", filter=condition)
        warehouse.apply(table, params=[{"name": "city", "value": "Oslo"}])
        for day in days[::2]:
            warehouse.start("facts", day)
        warehouse.engine.pretend()
        assert warehouse.submitted("facts").overwrites_history(days, date(2024, 3, 4), {}) == risky


def test_the_latest_partition_of_a_logical_table_is_an_undated_source(warehouse):
    day, base = date(2024, 3, 1), fact("base", kind="dimension", event_time="")
    for condition, risky in [("", []), ("ds = (select max(ds) from base)", [day])]:
        warehouse.apply(base, fact(source="base", event_time="", filter=condition))
        warehouse.start("facts", day)
        warehouse.engine.pretend()
        assert warehouse.submitted("facts").overwrites_history([day], date(2024, 4, 1), {}) == risky
