import pytest
from django.urls import reverse

from apps.errors import Refused
from apps.projects.models import AuditEvent, Secret
from apps.projects.parameters import global_scope, reveal_for
from apps.studio import drafts, plans
from apps.studio.changes import list_changes
from apps.studio.submit import submit
from apps.studio.views.parameters import pages
from tests.engine import flow, log, record, shell
from tests.pages.parameter_table import Table, words

GLOBALS = "/p/shop/parameters/"


def param(name, value, **fields):
    return {"name": name, "value": value, **fields}


@pytest.fixture
def orders(engine):
    engine.apply(
        flow(
            "orders",
            shell("reads", "echo ${region} ${size}", outputs=[{"name": "n", "default": "0"}]),
            shell("builds", "echo ${path}", params=[param("path", "in/${region}")]),
            shell("shadows", "echo ${region}", params=[param("region", "own")]),
            params=[param("size", "ten")],
        ),
        params=[param("region", "east"), param("spare", "1")],
    )
    return engine.workflow("orders")


@pytest.fixture
def globals_(orders, visit):
    return Table(visit("admin"), GLOBALS)


@pytest.fixture
def table(orders, visit):
    return Table(visit("developer"), reverse("workflow_parameters", args=["shop", orders.pk]))


def stored(engine):
    return global_scope(engine.project.pk)


def submit_all(engine, workflow):
    workflow.refresh_from_db()
    ticked = {change.key: change.digest for change in list_changes(workflow)}
    submit(user=engine.user, workflow=workflow, ticked=ticked)


def test_a_global_shows_before_and_after_and_changes_only_on_save(globals_, engine):
    run = engine.run("orders")
    globals_.edit("region", value="west")
    review = globals_.usage("region", value="west")
    assert "orders.reads east west" in review
    assert "orders.builds in path in/east in/west" in review
    assert "orders.shadows has its own value" in review
    assert stored(engine)["region"].value == "east"

    globals_.save("region", value="west")
    assert "admin changed east to west" in globals_.usage("region")
    assert record(run, "reads")["region"]["value"] == "east"
    assert "west ten" in log(engine.run("orders"), "reads")


def test_a_global_that_would_break_a_task_is_not_saved(globals_, engine):
    engine.apply(
        flow(
            "typed",
            shell(
                "n",
                "echo ${spare}",
                params=[{"name": "spare", "inherited": True, "type": "INTEGER"}],
            ),
        ),
        params=[param("region", "east"), param("spare", "1")],
    )
    assert "not of type INTEGER" in globals_.usage("spare", value="one")
    assert "This would break typed.n" in globals_.save("spare", value="one")
    assert stored(engine)["spare"].value == "1"


def test_ignoring_a_global_that_a_task_inherits_is_refused(globals_):
    assert "This would break orders.reads" in globals_.save("region", value=None, ignore=True)


def test_usage_follows_values_through_both_scopes(globals_, engine):
    engine.apply(
        flow("through", shell("a", "echo ${region}"), params=[param("region", "${region}!")]),
        flow("hides", shell("b", "echo ${region}"), params=[param("region", "own")]),
        flow("far", shell("c", "echo ${bucket}")),
        params=[param("region", "east"), param("bucket", "s3/$<region>")],
    )
    review = globals_.usage("region", value="west")
    assert "through.a east! west!" in review
    assert "far.c in bucket s3/east s3/west" in review
    assert "hides.b takes its workflow's value" in review


def test_usage_takes_a_fixed_number_of_queries(globals_, engine, django_assert_max_num_queries):
    engine.apply(*(flow(f"w{n}", shell("t", "echo ${region}")) for n in range(12)))
    plans._cached.cache_clear()
    with django_assert_max_num_queries(10):
        assert "Used by 14 submitted tasks" in globals_.usage("region")


def test_a_long_table_sends_its_top_first(globals_, monkeypatch):
    monkeypatch.setattr(pages, "FIRST_ROWS", 1)
    globals_.load()
    assert list(globals_.rows) == ["region"] and "data-partial" in globals_.page
    assert list(globals_.send()["rows"]) == ["spare"]


def test_a_name_that_no_database_holds_is_refused(globals_):
    assert globals_.post({"edits": {"a\0b": {"value": "1"}}}).status_code == 400
    assert globals_.post({"name": "a\0b"}, "usage/").status_code == 400
    assert "not a parameter name" in globals_.act("add", "a\0b")["refusal"]
    assert "not a parameter name" in globals_.act("rename", "spare", "a\0b")["refusal"]


def test_a_new_global_needs_a_value(globals_, engine):
    assert globals_.act("add", "fresh")["unsaved"]
    assert "has no value" in globals_.save("fresh")
    globals_.save("fresh", value="bizdate")
    assert stored(engine)["fresh"].value == "bizdate"


def test_a_needed_global_is_neither_deleted_nor_renamed(globals_, engine):
    refused = globals_.client.post(f"{GLOBALS}delete/?name=region")
    assert refused.status_code == 422
    assert "orders.reads, orders.builds" in refused.text
    assert "orders.reads" in globals_.act("rename", "region", "area")["refusal"]
    assert globals_.act("rename", "spare", "extra")["order"] == ["extra", "region"]
    assert globals_.client.post(f"{GLOBALS}delete/?name=extra").status_code == 204
    assert list(stored(engine)) == ["region"]


def test_encrypting_a_global_hides_its_past_and_unmarking_clears_it(globals_, engine):
    globals_.save("region", value="hunter22")
    globals_.received = ""
    globals_.usage("region", secret=True)
    globals_.save("region", secret=True)
    globals_.load()
    assert "added ******" in globals_.usage("region")
    assert "has no value" in globals_.save("region", secret=False)
    globals_.save("region", secret=False, value="plain")
    assert "changed ****** to plain" in globals_.usage("region")
    events = str(list(AuditEvent.objects.values("detail")))
    assert "hunter22" not in globals_.received + events
    assert not Secret.objects.exists()


def test_admins_choose_the_workflows_that_may_use_a_secret(globals_, engine, orders):
    assert "All workflows" in globals_.save("spare", secret=True, value="hunter22")
    url = f"{GLOBALS}audience/?name=spare"
    assert "orders" in globals_.client.get(url).text
    assert globals_.client.post(url, {"audience": "chosen", "workflows": 0}).status_code == 422
    globals_.client.post(url, {"audience": "chosen", "workflows": orders.pk})
    assert reveal_for(engine.project.pk, orders.pk, stored(engine)["spare"]) == "hunter22"
    globals_.client.post(url, {"audience": "chosen"})
    history = globals_.usage("spare")
    assert "admin allowed it in orders" in history
    assert "admin allowed it in no workflow" in history
    globals_.act("rename", "spare", "key")
    with pytest.raises(Refused, match="may not use"):
        reveal_for(engine.project.pk, orders.pk, stored(engine)["key"])
    globals_.client.post(f"{GLOBALS}audience/?name=key", {"audience": "all"})
    assert reveal_for(engine.project.pk, orders.pk, stored(engine)["key"]) == "hunter22"


@pytest.mark.parametrize("role", ["viewer", "developer"])
def test_members_read_globals_and_only_admins_change_them(orders, visit, role):
    table = Table(visit(role), GLOBALS)
    assert "east" in table.rows["region"]
    assert 'name="value"' not in table.page
    assert "orders.reads" in table.usage("region")
    attempts = [
        table.post(
            {"edits": {"region": {"value": "x"}}, "action": {"do": "save", "name": "region"}}
        ),
        table.post({"name": "region", "changes": {"value": "x"}}, "usage/"),
        table.post({}, "delete/?name=spare"),
        table.post({}, "audience/?name=spare"),
    ]
    assert [response.status_code for response in attempts] == [403] * 4
    assert visit("outsider").get(GLOBALS).status_code == 404


def test_the_global_page_reads_no_workflow(globals_, django_assert_max_num_queries):
    with django_assert_max_num_queries(8) as captured:
        globals_.load()
    assert not any("studio_" in query["sql"] for query in captured)


def test_html_stays_text_in_usage_and_history(globals_):
    globals_.save("region", value="<img src=x>")
    assert "<img src=x> <img src=y>" in globals_.usage("region", value="<img src=y>")
    assert "<img src=x" not in globals_.received


def test_a_workflows_edit_reaches_production_and_history_at_submit(table, engine, orders):
    assert "reach production at Submit" in table.page
    assert "n from reads" in words(table.page)
    assert "Not submitted" in table.edit("size", value="twenty")
    assert "orders.reads ten twenty" in table.usage("size")
    assert "east ten" in log(engine.run("orders"), "reads")
    submit_all(engine, orders)
    assert "changed ten to twenty" in table.usage("size")
    assert "Not submitted" not in table.send()["rows"]["size"]


def test_encrypting_a_workflow_parameter_hides_its_past_at_once(table, engine, orders):
    table.edit("size", secret=True)
    assert " ten" not in table.usage("size")
    submit_all(engine, orders)
    event = AuditEvent.objects.filter(subject=f"workflow:{orders.pk}:size").earliest("pk")
    assert event.detail["after"]["value"] == "******"


def test_a_workflow_parameter_goes_once_no_draft_needs_it(table, engine):
    assert "need it (reads)" in table.act("remove", "size")["refusal"]
    assert "cannot be renamed" in table.act("rename", "size", "width")["refusal"]
    drafts.change_spec(engine.user, engine.task("reads"), script="true")
    assert table.act("rename", "size", "width")["order"] == ["width"]
    answer = table.act("remove", "width")
    assert answer["order"] == []
    assert "The next one removes size" in answer["below"]


def test_a_workflow_parameter_may_give_way_to_a_global(table, engine, orders):
    table.act("add", "region")
    table.edit("region", value="north")
    submit_all(engine, orders)
    assert table.act("remove", "region")["order"] == ["size"]


def test_only_developers_edit_a_workflows_table(table, visit):
    visit("operator")
    assert table.post({"edits": {"size": {"value": "x"}}}).status_code == 403
    visit("outsider")
    assert table.post({"name": "size"}, "usage/").status_code == 404
