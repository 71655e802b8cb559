import re

import pytest
from django.urls import reverse

from apps.projects.models import Project, Secret
from apps.projects.parameters import by_name
from apps.projects.secrets import reveal_secret
from apps.studio import drafts, tree
from apps.studio.specs import Kind
from tests.engine import flow, shell
from tests.pages.parameter_table import Table, words


@pytest.fixture
def make(engine, visit):
    def table_of(script, kind=Kind.SQL, workflow=None, role="developer"):
        workflow = workflow or tree.create_workflow(
            user=engine.user, project=engine.project, name="w"
        )
        task = tree.create_task(
            user=engine.user, workflow=workflow, name="job", kind=kind, script=script
        )
        return Table(visit(role), reverse("task_parameters", args=["shop", task.pk]))

    return table_of


def saved(engine):
    return by_name(engine.task("job").outline.params)


def test_rows_follow_unsaved_text_and_only_changed_ones_are_sent(make, engine):
    table = make("select '${city}'")
    table.edit("city", value="Xi'an")
    answer = table.send(script="\n\nselect '${city}', $<day> -- ${remark}")
    assert (answer["order"], list(answer["rows"])) == (["city", "day"], ["day"])
    assert table.send(script="select 1")["order"] == []
    assert 'value="Xi&#x27;an"' in table.send(script="select '${city}'")["rows"]["city"]
    assert engine.task("job").script == "select '${city}'"


def test_a_value_is_read_back_at_the_schedules_plan_times(make, engine):
    engine.apply(flow("nightly", shell("a"), schedule="30 2 * * *"))
    table = make("select '${at}'", workflow=engine.workflow("nightly"))
    row = words(table.edit("at", value="$[HH:mm, -1h]"))
    assert "expression plan time, minus 1 hour" in row
    assert row.count("02:30 01:30") == 3


def test_a_row_is_redrawn_when_a_value_that_it_refers_to_changes(make):
    table = make("select '${a}', '${b}', '${c}'")
    table.edit("b", value="x-${a}")
    answer = table.send(edits={"a": {"value": "one"}})
    assert list(answer["rows"]) == ["a", "b"]
    assert "x-one" in answer["rows"]["b"]


def test_a_bad_value_is_kept_and_its_fixes_work(make, engine):
    table = make("select '${day}'")
    assert 'aria-invalid="true"' in table.edit("day", value="bizdata")
    assert saved(engine)["day"].value == "bizdata"
    assert "built-in the business date" in words(table.press("day", "Use bizdate"))
    table.edit("day", value="bizdata")
    assert "constant as typed" in words(table.press("day", "Keep as typed"))
    assert "is not of type INTEGER" in table.edit("day", type="INTEGER")
    assert "aria-invalid" not in table.press("day", "Make it VARCHAR")


def test_an_empty_string_differs_from_no_value(make, engine):
    table = make("select '${x}'")
    assert "No value yet" in table.rows["x"]
    assert 'placeholder="Empty string"' in table.press("x", "Use an empty string")
    assert saved(engine)["x"].value == ""
    assert "No value yet" in table.edit("x", value=None)


def test_inherited_rows_show_their_origin_and_can_be_overridden_and_reset(make, engine):
    producer = shell("count", outputs=[{"name": "n"}])
    engine.apply(flow("f", producer), params=[{"name": "region", "value": "east"}])
    table = make("select '${region}', ${n}", workflow=engine.workflow("f"))
    assert "east global" in words(table.rows["region"])
    assert 'name="value"' not in table.rows["region"]
    assert "Set at run time by count" in words(table.press("n", "Add the edge"))
    assert "Shadows the global value east" in words(
        table.edit("region", inherited=False, value="w")
    )
    table.act("remove", "region")
    assert "east global" in words(table.rows["region"])


@pytest.mark.parametrize(
    ("button", "ignore", "inherited"),
    [("The shell variable", True, False), ("The parameter", False, True)],
)
def test_which_is_meant_takes_one_click(make, engine, button, ignore, inherited):
    engine.apply(params=[{"name": "dt", "value": "1"}])
    table = make("dt=2; echo ${dt}", Kind.SHELL)
    assert "Which is meant?" in table.rows["dt"]
    assert "Which is meant?" not in table.press("dt", button)
    assert (saved(engine)["dt"].ignore, saved(engine)["dt"].inherited) == (ignore, inherited)


def test_a_fix_to_the_script_comes_with_its_places(make):
    table = make("select ${sys_plan_day}, ${hiveconf:dt}")
    assert "Write ${dt}" in table.rows["${hiveconf:dt}"]
    fixes = table.act("fix-script", "sys_plan_day", "'${sys_plan_day}'")["fixes"]
    assert fixes == [{"start": 7, "end": 22, "fix": "'${sys_plan_day}'"}]
    assert "stays in the script" in table.press("${hiveconf:dt}", "Ignore")


def test_only_a_row_added_by_hand_can_be_renamed(make, engine):
    table = make("select '${city}'")
    assert table.act("add", " ${extra} ")["order"] == ["city", "extra"]
    table.edit("extra", value="kept")
    assert table.act("rename", "extra", "other")["order"] == ["city", "other"]
    assert saved(engine)["other"].value == "kept"
    assert "comes from the script" in table.act("rename", "city", "town")["refusal"]
    assert "already" in table.act("rename", "other", "city")["refusal"]
    assert "not a parameter name" in table.act("add", "1 st")["refusal"]
    assert table.act("remove", "other")["order"] == ["city"]


def test_a_secret_is_write_only_and_cleared_with_its_mark(make, engine):
    table = make("select '${key}', '${url}'")
    table.edit("url", value="u:${key}@host")
    assert 'type="password"' in table.edit("key", secret=True)
    assert not Secret.objects.exists()
    table.edit("key", secret=True, value="hunter22")
    assert "not of type INTEGER" in table.edit("key", secret=True, value="hunter23", type="INTEGER")
    table.edit("key", raw=True)
    assert reveal_secret(engine.project.pk, saved(engine)["key"].secret_id) == "hunter22"
    table.load()
    assert "No value yet" in table.edit("key", secret=False)
    assert saved(engine)["key"].secret_id is None
    assert "hunter2" not in table.received


def test_a_sub_workflow_offers_its_childs_parameters(make, engine):
    child = flow("child", shell("a", "echo ${day}"), params=[{"name": "day", "value": "1"}])
    engine.apply(child)
    table = make("", Kind.SUBWORKFLOW)
    changes = {"child_id": engine.workflow("child").pk}
    drafts.change_task_settings(user=engine.user, task=engine.task("job"), changes=changes)
    assert 'data-offer="day"' in table.send()["below"]
    assert "data-offer" not in table.act("add", "day")["below"]
    assert "no parameter named dya" in table.act("add", "dya")["rows"]["dya"]


def test_html_stays_text(make):
    table = make("select '${x}', ${<img src=x>}")
    table.edit("x", value='"><img src=x>${y}')
    table.edit("x", value="</textarea>\n<img src=x>")
    table.load()
    assert "<img" not in "".join(table.rows.values())


def test_what_cannot_be_stored_is_refused_on_its_row(make, engine):
    table = make("select '${x}'")
    assert "NUL" in table.edit("x", value="a\0b")
    assert "Keep it within" in table.edit("x", value="a" * 300_000)
    assert saved(engine) == {}
    assert table.post({"edits": {"x": {"type": "BLOB"}}}).status_code == 400


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_readers_follow_but_change_nothing(make, role):
    table = make("select '${x}'", role=role)
    assert table.send(script="select ${y}")["order"] == ["y"]
    assert not re.search('name="value"|<button', table.rows["y"])
    assert table.post({"edits": {"x": {"value": "1"}}}).status_code == 403
    assert table.post({"action": {"do": "add", "name": "z"}}).status_code == 403


def test_a_task_is_found_only_by_members_and_in_its_project(make, visit):
    url = make("select 1").url
    Project.objects.create(name="other")
    assert visit("outsider").get(url).status_code == 404
    assert visit("root").get(url.replace("shop", "other")).status_code == 404


def test_queries_do_not_grow_with_rows(make, django_assert_max_num_queries):
    table = make("select 1")
    with django_assert_max_num_queries(8):
        answer = table.send(script=" ".join(f"${{p{n}}}" for n in range(50)))
    assert len(answer["rows"]) == 50


def test_a_field_on_its_own_is_read_at_the_forms_plan_time(visit):
    url = reverse("read_values", args=["shop"])
    values = ["add_days('yyyy-MM-dd', -1)", "$[YYYY-MM-DD]", "<b>${other}", ""]
    fields = [
        {"value": v, "zone": "Asia/Shanghai", "plan_time": "2024-03-01 00:30"} for v in values
    ]
    answer = visit("viewer").post(url, {"fields": fields}, content_type="application/json")
    date, slip, text, empty = answer.json()["readings"]
    assert "Plan time 2024-02-29 Mar 02 00:00 2024-03-01" in words(date)
    assert "Use $[yyyy-MM-dd]" in slip
    assert "&lt;b&gt;&lt;other&gt;" in text
    assert empty == ""
    offers = visit("viewer").get(url, {"zone": "nowhere"}).json()
    assert "Last month's last day" in [date["name"] for date in offers["dates"]]
    assert visit("outsider").get(url).status_code == 404
