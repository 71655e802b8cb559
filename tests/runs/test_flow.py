from datetime import UTC, datetime

from tests.engine import flow, instance, log, record, shell, sql, states

PLAN = datetime(2023, 9, 20, 10, tzinfo=UTC)


def test_a_variable_reaches_a_task_and_a_sub_workflow(engine):
    engine.apply(
        flow(
            "sales",
            sql("count", "select 41 + 1 as n", outputs=[{"name": "rows", "column": "n"}]),
            shell("report", "echo ${rows} ${dt} ${region}", after=["count"]),
            {
                "name": "hand over",
                "kind": "subworkflow",
                "workflow": "archive",
                "params": [{"name": "total", "value": "${rows}"}],
                "after": ["count"],
            },
            params=[{"name": "dt", "value": "sys_biz_day"}, {"name": "rows", "value": "0"}],
        ),
        flow(
            "archive",
            shell("store", "echo ${total} ${bizdate} ${kept}"),
            params=[{"name": "total", "value": "0"}, {"name": "kept", "value": "default"}],
        ),
        params=[{"name": "region", "value": "east"}],
    )
    run = engine.run("sales", PLAN)
    assert run.state == "succeeded", states(run)
    assert log(run, "report") == "42 2023-09-19 east\n"
    rows = record(run, "report")["rows"]
    assert (rows["source"], rows["set_by"]) == ("variable", "count")
    assert [(s["source"], s["value"]) for s in rows["shadowed"]] == [("workflow", "0")]
    assert log(instance(run, "hand over").child_run, "store") == "42 20230919 default\n"
